/* SPDX-License-Identifier: MIT */
/* Opens each event in the driver, and finds its registers and filters by what it clashes with. */
#include "plan/constraints.h"

#include "events/refusal.h"

#include <ctype.h>
#include <string.h>

#define ANY_PERIOD 2000003

/* Linux drops the other bits of a raw event without a word. */
#define INTEL_RAW_BITS UINT64_C(0xFF84FFFF)
#define AMD_RAW_BITS   UINT64_C(0xFFF84FFFF)

#define SLOTS_CONFIG	 0x0400
#define OVERLAPPING_MASK 0x09
#define PAIR_MASK	 0x15

static const char *words_for(struct machine *machine, enum refusal_cause cause, int status)
{
	const struct refusal refusal = { .cause = cause, .driver.error = (uint32_t)-status };
	struct error text;

	return pool_printf(machine->pool, "%s", refusal_text(&refusal, &text));
}

static bool is_sampling(const struct encoding *encoding)
{
	return encoding->attr.period || encoding->attr.frequency;
}

/* The encodings that name the second offcore response register. */
static bool names_second_register(uint64_t config)
{
	uint64_t event = config & UINT16_MAX;

	return event == 0x01BB || event == 0x012B || event == 0x02B7;
}

/* Adds copies with other values to @leader's group, until the registers run out. */
static void find_register(struct machine *machine, struct pmu_target *target,
			  union driver_event *leader)
{
	struct event_constraint *constraint = &target->constraint;
	struct encoding other = target->encoding;
	union driver_event copies[2];
	uint8_t held = 1;

	other.attr.config1 = UINT64_MAX;
	if (machine_open(machine, &other, copies, NULL, NULL) != -PMUKIT_EEXTRA)
		return;
	for (unsigned int bit = 0; bit < NR_COUNTER_BITS && !constraint->msr && held <= 2; bit++) {
		other.attr.config1 = constraint->value ^ counter_bit(bit);
		if (!machine_open(machine, &other, &copies[held - 1], leader, &constraint->msr))
			held++;
	}
	constraint->nr_registers = held;
	constraint->first_choice = held > 1 && names_second_register(other.attr.config);
}

static void find_filter(struct machine *machine, struct pmu_target *target,
			union driver_event *leader)
{
	struct encoding other = target->encoding;
	union driver_event copy;

	for (unsigned int bit = 0; bit < NR_COUNTER_BITS; bit++) {
		int status;

		other.attr.config1 = target->constraint.value ^ counter_bit(bit);
		status = machine_open(machine, &other, &copy, leader, NULL);
		if (status == -PMUKIT_EREGISTER)
			target->constraint.filter |= counter_bit(bit);
		if (!status)
			pmukit_uncore_event_close(&copy.box);
	}
}

static void find_core_traits(const struct pmukit_cpu_info *cpu, bool smt, struct pmu_target *target)
{
	struct event_constraint *constraint = &target->constraint;
	uint64_t code = target->encoding.attr.config & UINT8_MAX;

	constraint->pair = (cpu->features & PMUKIT_HAS_PAIRS) && constraint->counters == PAIR_MASK;
	constraint->overlaps =
		cpu->vendor == PMUKIT_VENDOR_AMD && constraint->counters == OVERLAPPING_MASK;
	constraint->corrupts = smt && (cpu->workarounds & PMUKIT_FIX_SMT_CORRUPTION) &&
			       code >= 0xD0 && code <= 0xD3;
	target->is_slots = (cpu->features & PMUKIT_HAS_TOPDOWN) &&
			   !is_sampling(&target->encoding) &&
			   target->encoding.attr.config == SLOTS_CONFIG;
	/* On AMD, precise events are IBS's. */
	if (constraint->counters == counter_bit(PMUKIT_COUNTER_IBS_OP))
		target->encoding.pmu = PMU_IBS_OP;
}

/*
 * With Intel's code 0, the unit mask names a fixed counter or a metric. Where Linux knows no such
 * name, it takes the event for an ordinary one, which the driver would refuse or reinterpret.
 */
static bool is_unknown_name(const struct pmukit_cpu_info *cpu, uint64_t config, int status)
{
	if (cpu->vendor != PMUKIT_VENDOR_INTEL || (config & UINT8_MAX))
		return false;
	return status == -PMUKIT_ENOEVENT || config == 0x0200 ||
	       (config == 0x0100 && !(cpu->features & PMUKIT_HAS_TOPDOWN));
}

static int open_in_core(struct machine *machine, struct pmu_target *target,
			union driver_event *event, union driver_event *leader)
{
	struct encoding *encoding = &target->encoding;
	struct encoding slots = { encoding->pmu,
				  { .size = sizeof(slots.attr), .config = SLOTS_CONFIG },
				  0 };
	const struct pmukit_cpu_info *cpu = machine_cpu(machine, encoding->pmu);
	int status = machine_open(machine, encoding, event, NULL, NULL);

	if (status == -PMUKIT_ECONFIG && encoding->attr.unit == PMUKIT_UNIT_CORE) {
		encoding->attr.config &=
			cpu->vendor == PMUKIT_VENDOR_AMD ? AMD_RAW_BITS : INTEL_RAW_BITS;
		status = machine_open(machine, encoding, event, NULL, NULL);
	}
	if (is_unknown_name(cpu, encoding->attr.config, status)) {
		encoding->attr.config = 0;
		status = machine_open(machine, encoding, event, NULL, NULL);
	}
	if (status != -PMUKIT_ETOPDOWN || machine_open(machine, &slots, leader, NULL, NULL))
		return status;
	target->needs_slots = true;
	return machine_open(machine, encoding, event, leader, NULL);
}

static void find_constraint(struct machine *machine, struct pmu_target *target)
{
	unsigned int pmu = target->encoding.pmu;
	union driver_event event, leader;
	int status = pmu >= PMU_FIRST_BOX
			     ? machine_open(machine, &target->encoding, &event, NULL, NULL)
			     : open_in_core(machine, target, &event, &leader);
	bool on;

	if (status) {
		target->refusal = words_for(machine, REFUSAL_DRIVER, status);
		return;
	}
	target->constraint.counters = machine_read(machine, pmu, &event, &on);
	target->constraint.value = target->encoding.attr.config1;
	target->constraint.second_value = target->encoding.config2;
	if (pmu >= PMU_FIRST_BOX) {
		find_filter(machine, target, &event);
		return;
	}
	find_register(machine, target, &event);
	find_core_traits(machine_cpu(machine, pmu), machine->smt, target);
}

static struct pmu_target *add_target(struct constraints *constraints, unsigned int pmu)
{
	struct pmu_target *target = &constraints->targets[constraints->nr_targets++];
	const struct event *event = constraints->event;

	target->encoding = (struct encoding){
		.pmu = pmu,
		.attr = { .size = sizeof(target->encoding.attr),
			  .config = event->code.config,
			  .config1 = event->config1,
			  .period = constraints->may_sample ? event->period : 0,
			  .frequency = constraints->may_sample ? event->frequency : 0 },
		.config2 = event->config2,
	};
	return target;
}

/* Whether Linux refuses a cache event that the part lacks as invalid, rather than as absent. */
static bool is_invalid_access(const struct pmukit_cpu_info *cpu, uint64_t config)
{
	uint64_t cache = config & UINT8_MAX;
	bool has_every_offcore = strncmp(cpu->part, "sandybridge", strlen("sandybridge")) == 0 ||
				 strncmp(cpu->part, "ivybridge", strlen("ivybridge")) == 0;

	/* There it has values for all, but a client's register cannot hold each. */
	if (cache == PERF_COUNT_HW_CACHE_LL || cache == PERF_COUNT_HW_CACHE_NODE)
		return has_every_offcore;
	return config == PERF_COUNT_HW_CACHE_ITLB; /* its loads */
}

static bool encode(struct machine *machine, const struct event *event, struct pmu_target *target)
{
	const struct event_code *code = &event->code;
	unsigned int pmu = target->encoding.pmu;
	bool of_cache = code->type == PERF_TYPE_HW_CACHE;
	int status = encode_event(machine_driver(machine, pmu), code->type, code->config,
				  event->config1, &target->encoding.attr);

	target->absent = status == -PMUKIT_ENOEVENT &&
			 !(of_cache && is_invalid_access(machine_cpu(machine, pmu), code->config));
	target->refusal = status ? words_for(machine, REFUSAL_NO_SUCH_EVENT, 0) : NULL;
	return !status;
}

static void add_core_target(struct machine *machine, struct constraints *constraints,
			    unsigned int pmu)
{
	struct pmu_target *target = add_target(constraints, pmu);
	struct pmukit_event_attr *attr = &target->encoding.attr;
	const struct event *event = constraints->event;

	if (!encode(machine, event, target))
		return;
	if (constraints->may_sample && (machine_cpu(machine, pmu)->features & PMUKIT_HAS_BRS) &&
	    strcasestr(event->spelling, "branch-brs")) {
		attr->branches = PMUKIT_BRANCHES_ANY;
		attr->period = is_sampling(&target->encoding) ? attr->period : ANY_PERIOD;
	}
	attr->precise = is_sampling(&target->encoding) ? event->precise : 0;
	find_constraint(machine, target);
	/* An event that is refused without :p too keeps that reason. */
	if (event->precise && !attr->precise && !target->refusal)
		*target = (struct pmu_target){
			target->encoding,
			.refusal = "only a sampling event can be precise; leave out :p"
		};
}

static void add_core_targets(struct machine *machine, struct constraints *constraints)
{
	const char *named = constraints->event->pmu;
	struct pmu_info other;
	bool hybrid = machine_pmu(machine, PMU_OTHER_CORE, &other);

	if (!hybrid || !named || strcmp(named, other.name) != 0)
		add_core_target(machine, constraints, PMU_CORE);
	if (hybrid && (!named || strcmp(named, other.name) == 0))
		add_core_target(machine, constraints, PMU_OTHER_CORE);
}

static void add_box_targets(struct machine *machine, struct constraints *constraints)
{
	const struct event *event = constraints->event;
	unsigned int end = PMU_FIRST_BOX;
	struct pmu_info box;

	while (machine_pmu(machine, end, &box))
		end++;
	constraints->targets = pool_array(machine->pool, end, sizeof(*constraints->targets));
	for (unsigned int pmu = PMU_FIRST_BOX; machine_pmu(machine, pmu, &box); pmu++) {
		struct pmu_target *target;

		if (strcmp(event->pmu, box.name) != 0 && strcmp(event->pmu, box.type) != 0)
			continue;
		target = add_target(constraints, pmu);
		if (event->modifiers & MODIFIER_PRIVILEGES)
			target->refusal = words_for(machine, REFUSAL_UNCORE_FILTER, 0);
		else
			find_constraint(machine, target);
	}
}

static enum topdown_rank rank_of(const struct machine *machine,
				 const struct constraints *constraints)
{
	const char *name = constraints->event->label;

	if (constraints->event->code.type != PERF_TYPE_RAW ||
	    strcasestr(name, "uops_retired.slots") ||
	    !(machine_cpu(machine, constraints->targets->encoding.pmu)->features &
	      PMUKIT_HAS_TOPDOWN))
		return RANK_OTHER;
	if (strcasestr(name, "slots"))
		return RANK_SLOTS;
	return strcasestr(name, "topdown") ? RANK_TOPDOWN : RANK_OTHER;
}

/* Return: the end of @spelling, or the modifiers that it ends with. */
static const char *find_modifiers(const char *spelling)
{
	const char *end = strchr(spelling, '\0'), *letters = end;

	while (letters > spelling && strchr("ukhgipsdweb", tolower((unsigned char)letters[-1])))
		letters--;
	return letters > spelling && strchr(":/", letters[-1]) ? letters : end;
}

const char *spelling_with(const char *spelling, const char *modifiers, struct pool *pool)
{
	bool needs_colon = !*find_modifiers(spelling) && strchr(spelling, '\0')[-1] != '/';

	if (!*modifiers)
		return spelling;
	return pool_printf(pool, "%s%s%s", spelling, needs_colon ? ":" : "", modifiers);
}

static const char *spell_alone(const struct event *event, struct pool *pool)
{
	static const char inheritable[] = "ukhGHIpPS"; /* in the order of their bits */
	const char *own = find_modifiers(event->spelling);
	char letters[sizeof(event->spelling) + 2 * sizeof(inheritable)] = "", *end = letters;
	int stem = (int)(own - event->spelling) - (*own && own[-1] == ':');

	if (!event->group_modifiers && !strpbrk(own, "DdWweE"))
		return event->spelling;
	for (const char *letter = own; *letter; letter++)
		if (!strchr("DdWweE", *letter))
			*end++ = *letter;
	for (unsigned int bit = 0; inheritable[bit]; bit++) {
		size_t times = inheritable[bit] == 'p' ? event->precise : 1;

		if ((event->group_modifiers >> bit & 1) && !strchr(own, inheritable[bit]))
			end = (char *)memset(end, inheritable[bit], times) + times;
	}
	return spelling_with(pool_printf(pool, "%.*s", stem, event->spelling), letters, pool);
}

const struct constraints *constraints_of(struct machine *machine, const struct event *event,
					 bool may_sample)
{
	struct constraints *constraints = pool_array(machine->pool, 1, sizeof(*constraints));

	constraints->event = event;
	constraints->spelling = spell_alone(event, machine->pool);
	constraints->may_sample = may_sample;
	constraints->rank = RANK_OTHER;
	if (event_is_uncore(event)) {
		add_box_targets(machine, constraints);
		return constraints;
	}
	constraints->targets =
		pool_array(machine->pool, PMU_OTHER_CORE + 1, sizeof(*constraints->targets));
	if (event_is_ibs(event)) {
		add_core_target(machine, constraints,
				event->code.type == EVENT_TYPE_IBS_OP ? PMU_IBS_OP : PMU_IBS_FETCH);
	} else if (event_is_hardware(event)) {
		add_core_targets(machine, constraints);
		constraints->rank = rank_of(machine, constraints);
	} else {
		/* Other PMUs' events, such as power's, get a group of their own and always run. */
		constraints->software =
			event->code.type != EVENT_TYPE_TOOL &&
			(!strchr(event->spelling, '/') || event->code.type == PERF_TYPE_SOFTWARE ||
			 strncasecmp(event->spelling, "msr/", strlen("msr/")) == 0);
	}
	return constraints;
}

const struct constraints *constraints_of_watchdog(struct machine *machine)
{
	static const struct event watchdog = {
		.spelling = "the watchdog",
		.code = { PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES },
		.period = ANY_PERIOD,
	};
	const struct constraints *constraints = constraints_of(machine, &watchdog, true);

	for (size_t i = 0; i < constraints->nr_targets; i++)
		constraints->targets[i].encoding.attr.flags = PMUKIT_TOLERATES_DELAY;
	return constraints;
}

const struct constraints *constraints_of_slots(struct machine *machine, unsigned int pmu)
{
	static const struct event slots = {
		.label = "slots",
		.spelling = "slots",
		.code = { PERF_TYPE_RAW, SLOTS_CONFIG },
	};
	static const struct event of_other_core = {
		.label = "slots",
		.spelling = "cpu_core/slots/",
		.code = { PERF_TYPE_RAW, SLOTS_CONFIG },
		.pmu = "cpu_core",
	};

	return constraints_of(machine, pmu == PMU_OTHER_CORE ? &of_other_core : &slots, false);
}

const struct constraints *constraints_of_dummy(struct machine *machine)
{
	static const struct event dummy = {
		.spelling = "dummy",
		.code = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY },
	};

	return constraints_of(machine, &dummy, false);
}

const struct pmu_target *constraints_target(const struct constraints *constraints, unsigned int pmu)
{
	for (size_t i = 0; i < constraints->nr_targets; i++)
		if (constraints->targets[i].encoding.pmu == pmu)
			return &constraints->targets[i];
	return NULL;
}
