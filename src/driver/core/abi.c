/* SPDX-License-Identifier: MIT */
/* What keeps callers working: the version, structs that carry their size, errors in words. */
#include "core.h"

#define MIN_STRUCT_SIZE 8
#define MAX_STRUCT_SIZE 4096

static uint32_t size_of(const void *theirs)
{
	return *(const uint32_t *)theirs;
}

/* Every release's structs are whole words, so any other size would cut a field in two. */
int pk_check_size(const void *theirs)
{
	uint32_t size = size_of(theirs);

	if (size < MIN_STRUCT_SIZE || size > MAX_STRUCT_SIZE || size % sizeof(uint64_t))
		return -PMUKIT_ESIZE;
	return 0;
}

int pk_copy_in(void *ours, size_t size, const void *theirs)
{
	if (pk_check_size(theirs))
		return -PMUKIT_ESIZE;
	for (size_t i = size; i < size_of(theirs); i++)
		if (((const uint8_t *)theirs)[i])
			return -PMUKIT_ESIZE;
	__builtin_memset(ours, 0, size);
	__builtin_memcpy(ours, theirs, min_u64(size, size_of(theirs)));
	return 0;
}

int pk_copy_out(void *theirs, const void *ours, size_t size)
{
	uint32_t room = size_of(theirs);

	if (pk_check_size(theirs))
		return -PMUKIT_ESIZE;
	__builtin_memcpy(theirs, ours, min_u64(size, room));
	if (room > size)
		__builtin_memset((uint8_t *)theirs + size, 0, room - size);
	*(uint32_t *)theirs = room;
	return 0;
}

int pk_report(struct pmukit_refusal *why, const struct obstacle *obstacle)
{
	struct pmukit_refusal refusal = {
		.error = obstacle->error,
		.event = (const struct pmukit_event *)obstacle->event,
		.rival = (const struct pmukit_event *)obstacle->rival,
		.counters = obstacle->counters,
		.msr = obstacle->msr,
	};

	if (why)
		pk_copy_out(why, &refusal, sizeof(refusal));
	return -(int)obstacle->error;
}

const char *pmukit_version(void)
{
	return PMUKIT_VERSION;
}

const char *pmukit_strerror(int error)
{
	static const char *const texts[] = {
		[0] = "no error",
		[PMUKIT_ESIZE] = "a struct has an impossible size, or a field from a later release",
		[PMUKIT_EINVAL] =
			"a flag is unknown, fields conflict, or the host lacks an operation",
		[PMUKIT_ESTATE] = "the call is not allowed in this state",
		[PMUKIT_ENOPMU] = "this CPU has no PMU that the driver can program",
		[PMUKIT_ENOEVENT] = "this part has no such event",
		[PMUKIT_ECONFIG] = "the encoding has bits that this event cannot have on this part",
		[PMUKIT_EEXTRA] = "the extra value has bits that its register lacks",
		[PMUKIT_EPERIOD] =
			"the period or frequency is missing, or not one this event takes",
		[PMUKIT_EPRECISE] = "this event cannot be sampled at that precise level",
		[PMUKIT_EMICROCODE] = "precise sampling needs a microcode update",
		[PMUKIT_ENOMEMORY] = "precise sampling needs memory for its records",
		[PMUKIT_ENOBRANCHES] = "this part or unit has no branch records",
		[PMUKIT_EBRANCHTYPE] = "the branch records cannot be filtered that way",
		[PMUKIT_EFILTER] = "this event cannot exclude a privilege level, guest or host",
		[PMUKIT_ETOPDOWN] = "a topdown metric needs a counting slots event as its leader",
		[PMUKIT_EAUXILIARY] = "load latency needs event 0x8203 earlier in its group",
		[PMUKIT_ECORETYPE] = "the event was opened for another type of core",
		[PMUKIT_EOFFLINE] = "no CPU that can reach this box is online",
		[PMUKIT_EHIDDEN] = "the hypervisor hides the extra register that this event needs",
		[PMUKIT_ECOUNTERS] = "too few of the counters that it can use are free",
		[PMUKIT_EREGISTER] = "a register that it shares holds another value",
		[PMUKIT_EBRS] = "branch sampling holds the NMI, which would spoil another sampler",
		[PMUKIT_EEXCLUSIVE] = "an exclusive group runs with no other",
		[PMUKIT_ESIBLING] = "the workaround for SMT corruption leaves it no counter",
		[PMUKIT_ERESERVED] = "its counters are reserved for someone else",
	};
	unsigned int code = error < 0 ? 0U - (unsigned int)error : (unsigned int)error;

	return code < ARRAY_SIZE(texts) && texts[code] ? texts[code] : "unknown error";
}
