/* SPDX-License-Identifier: MIT */
/* The machine code for hits in the caches and TLBs: pmodel_hits() of model/simulator/state.h. */
#include "engine/instrument/batch_code.h"

static uint8_t *emit_tick_if(uint8_t *code, bool ticks)
{
	return ticks ? on_register(code, 0, INDIRECT, DO_INCREMENT, CLOCK) : code;
}

static uint64_t sets_in(const struct pmukit_simulator_cache *level)
{
	return level->bytes / level->ways / PMUKIT_SIMULATOR_LINE;
}

static uint64_t set_of_fetch(const struct reference *fetch)
{
	const uint64_t sets = sets_in(&engine.options.simulator.l1i);

	return 1UL << ((uint64_t)fetch->offset >> LINE_BITS & (sets - 1)) % 64;
}

/* Notes that @fetch stamps its line. Return: whether the clock must tick first. */
static bool stamp_code(struct stamped *stamped, const struct reference *fetch)
{
	const bool ticks = stamped->code_sets & set_of_fetch(fetch);

	if (ticks)
		*stamped = (struct stamped){ 0 };
	stamped->code_sets |= set_of_fetch(fetch);
	return ticks;
}

static uint8_t *emit_stamp(uint8_t *code)
{
	return on_memory(code, 0, STORE, CLOCK,
			 line_field(offsetof(struct cached_line, use.stamp)));
}

/* It ends with the jump for a failure. If @address does not fit 32 bits, ADDRESS has its line's. */
static uint8_t *emit_find_constant_line(uint8_t *code, enum side side, uint64_t address)
{
	const uint64_t line = address >> LINE_BITS;
	const uint64_t hint = side == SIDE_CODE ? offsetof(struct pmukit_simulator, code_hints) +
							  line % CODE_HINTS * sizeof(uint16_t)
						: offsetof(struct pmukit_simulator, data_hints) +
							  line % DATA_HINTS * sizeof(uint16_t);

	code = on_memory(code, 0, LOAD_WORD, HINT, sum(STATE, NO_INDEX, 0, (int64_t)hint));
	if (fits_32(address))
		code = emit_32(on_memory(code, REX_W, GROUP_32, DO_CMP, line_field(0)),
			       (uint32_t)(line << LINE_BITS));
	else
		code = on_memory(set_register(code, ADDRESS, line << LINE_BITS), REX_W, CMP,
				 ADDRESS, line_field(0));
	return emit_jump(code, CONDITION_NOT_EQUAL, 0);
}

static uint8_t *emit_fetch(uint8_t *code, struct batch_progress *progress,
			   const struct reference *fetch)
{
	struct stub *stub;

	code = emit_find_constant_line(code, SIDE_CODE, (uint64_t)fetch->offset);
	stub = add_stub(STUB_CONSTANT, code, fetch, 1, false);
	code = emit_stamp(emit_tick_if(code, stamp_code(&progress->stamped, fetch)));
	stub->resume = cache_offset(code);
	return code;
}

/* Return: the register that has @source's value once *@code has run, which may be @spare. */
static unsigned int reach(uint8_t **code, uint8_t source, enum gpr spare)
{
	if (source == RAX && batching.rax_is_spilled)
		*code = on_memory(*code, REX_W, LOAD, spare, AREA(rax));
	else if (source >= R8 && source <= R11)
		*code = emit_load(*code, spare, home_slot(source));
	else if (source >= SOURCE_SAVED && source != SOURCE_NONE)
		*code = emit_load(*code, spare, saved_slot(source - SOURCE_SAVED));
	else
		return source;
	return spare;
}

bool has_registers(const struct reference *access)
{
	return access->base != SOURCE_NONE || access->index != SOURCE_NONE;
}

static uint32_t segment_slot(const struct reference *access)
{
	return access->segment == SEGMENT_FS ? SLOT_GUEST_FS : SLOT_GUEST_GS;
}

uint8_t *emit_address_from_sources(uint8_t *code, const struct reference *access)
{
	if (access->segment && !has_registers(access) && !access->narrow &&
	    fits_32((uint64_t)access->offset))
		return on_memory(emit_load(code, ADDRESS, segment_slot(access)), REX_W, LEA,
				 ADDRESS, sum(ADDRESS, NO_INDEX, 0, access->offset));
	if (has_registers(access)) {
		const unsigned int base = reach(&code, access->base, ADDRESS);
		const unsigned int index =
			access->index == SOURCE_NONE ? NO_INDEX : reach(&code, access->index, HINT);

		if (base != ADDRESS || index != NO_INDEX || access->offset || access->narrow)
			code = on_memory(code, access->narrow ? 0 : REX_W, LEA, ADDRESS,
					 sum(base, index, access->scale, access->offset));
	} else {
		code = set_register(code, ADDRESS,
				    access->narrow ? (uint32_t)access->offset
						   : (uint64_t)access->offset);
	}
	if (!access->segment)
		return code;
	code = emit_load(code, HINT, segment_slot(access));
	return on_memory(code, REX_W, LEA, ADDRESS, sum(ADDRESS, HINT, 0, 0));
}

uint8_t *emit_address(uint8_t *code, const struct reference *access)
{
	const int64_t from_rsp = access->offset - batching.stack.moved;

	if (access->base == SOURCE_NONE || access->base != batching.stack.source ||
	    access->index != SOURCE_NONE || access->narrow || access->segment ||
	    !fits_32((uint64_t)from_rsp))
		return emit_address_from_sources(code, access);
	return on_memory(code, REX_W, LEA, ADDRESS, sum(RSP, NO_INDEX, 0, from_rsp));
}

static int64_t end_of(const struct reference *access)
{
	return access->offset + pmodel_record_size(access->record);
}

static bool is_logged(const struct reference *access)
{
	return batching.logged >> access->step & 1;
}

static bool are_related(const struct reference *one, const struct reference *other)
{
	return other->kind == REFERENCE_ACCESS && !one->narrow && one->base == other->base &&
	       one->index == other->index && one->scale == other->scale &&
	       one->segment == other->segment && !other->narrow;
}

/* As stamp_code(). Lines that are near each other are in different sets. */
static bool stamp_data(struct stamped *stamped, const struct reference *access,
		       const struct reference *bytes)
{
	const int64_t low = MIN(stamped->low, bytes->offset),
		      high = MAX(stamped->high, end_of(bytes));
	const bool ticks = stamped->has_data;

	if (stamped->data && are_related(stamped->data, bytes) &&
	    (uint64_t)(high - low) / PMUKIT_SIMULATOR_LINE + 2 <=
		    sets_in(&engine.options.simulator.l1d)) {
		stamped->low = low;
		stamped->high = high;
		return false;
	}
	*stamped = (struct stamped){ ticks ? 0 : stamped->code_sets, true, access, bytes->offset,
				     end_of(bytes) };
	return ticks;
}

static bool is_constant_line(const struct reference *access)
{
	return !has_registers(access) && !access->segment && !access->narrow &&
	       !is_logged(access) && (access->offset ^ (end_of(access) - 1)) >> LINE_BITS == 0;
}

/* Puts the low bits of the line's number in HINT. A rotation is quicker than a product. */
static uint8_t *emit_hint_index(uint8_t *code)
{
	const uint8_t bits = (uint8_t)__builtin_ctz(DATA_HINTS);

	if (engine.has_quick_pext)
		return EMIT(code, 0xc4, 0x42, 0x22, 0xf5, modrm(1, HINT, STATE),
			    (uint8_t)AREA_OFFSET(hint_mask));
	if (engine.has_bmi2) /* rorx */
		code = EMIT(code, 0xc4, 0x43, 0x7b, 0xf0, modrm(3, HINT, ADDRESS),
			    (uint8_t)(bits + LINE_BITS));
	else
		code = emit_32(on_register(code, 0, IMUL_32, HINT, ADDRESS),
			       1U << (32 - bits - LINE_BITS));
	return shift(code, 0, DO_SHIFT_RIGHT, HINT, (uint8_t)(32 - bits));
}

/* Return: the tag of one record that does what an access and its repeats do, within one line. */
uint64_t joint_tag(const struct reference *first, size_t count)
{
	uint64_t tag = first->record & ~RECORD_MASK;

	for (size_t i = 1; i < count; i++)
		tag |= first[i].record & PMUKIT_TOUCH_STORE;
	return tag;
}

/* The access lies @distance from ADDRESS. */
static uint8_t *emit_log(uint8_t *code, const struct reference *access, int64_t distance)
{
	if (!access->is_first_access || !is_logged(access))
		return code;
	if (distance)
		code = on_memory(code, REX_W, LEA, HINT, sum(ADDRESS, NO_INDEX, 0, distance));
	return on_memory(code, REX_W, STORE, distance ? HINT : ADDRESS,
			 sum(STATE, NO_INDEX, 0, AREA_OFFSET(accesses) + 8L * access->step));
}

/* A test that some bytes are all in one enabled line, which stands for one access or more. */
struct line_check {
	struct reference bytes;
	const struct reference *first;
	uint8_t count; /* of the accesses from that one on, which it takes in one go */
	bool stores;
};

static struct line_check check_of(const struct reference *checked, const struct reference *first,
				  const struct reference *end)
{
	const size_t count = (size_t)(end - first);

	return (struct line_check){ *checked, first, (uint8_t)count,
				    joint_tag(first, count) & PMUKIT_TOUCH_STORE };
}

static uint8_t *emit_logs(uint8_t *code, const struct line_check *check, int64_t offset)
{
	for (size_t i = 0; i < check->count; i++)
		code = emit_log(code, &check->first[i], check->first[i].offset - offset);
	return code;
}

/* Unless the line is constant, ADDRESS has the address. It ends with the jump for a failure. */
static uint8_t *emit_find_line(uint8_t *code, const struct reference *bytes)
{
	if (is_constant_line(bytes))
		return emit_find_constant_line(code, SIDE_DATA, (uint64_t)bytes->offset);
	code = emit_hint_index(code);
	code = on_memory(code, 0, LOAD_WORD, HINT, sum(STATE, HINT, 1, OFFSET(data_hints)));
	/* An access that goes past the line's end fails too. */
	code = on_memory(code, REX_W, SUB, ADDRESS, line_field(0));
	code = with_number(code, REX_W, DO_CMP, ADDRESS,
			   PMUKIT_SIMULATOR_LINE - (int)pmodel_record_size(bytes->record));
	return emit_jump(code, CONDITION_ABOVE, 0);
}

static uint8_t *emit_use(uint8_t *code, bool stores)
{
	code = emit_stamp(code);
	if (!stores)
		return code;
	return EMIT(on_memory(code, 0, SET_BYTE, 0,
			      line_field(offsetof(struct cached_line, use.dirty))),
		    true);
}

static uint8_t *emit_hit(uint8_t *code, struct batch_progress *progress,
			 const struct line_check *check)
{
	const bool is_constant = is_constant_line(&check->bytes);
	struct stub *stub;

	if (!is_constant)
		code = emit_logs(emit_address(code, &check->bytes), check, check->bytes.offset);
	code = emit_find_line(code, &check->bytes);
	stub = add_stub(is_constant ? STUB_CONSTANT : STUB_ACCESS, code, check->first, check->count,
			false);
	code = emit_tick_if(code, stamp_data(&progress->stamped, check->first, &check->bytes));
	code = emit_use(code, check->stores);
	stub->resume = cache_offset(code);
	return code;
}

/* Return: the end of the accesses from @first that stay within its bytes. */
const struct reference *end_of_repeats(const struct reference *first, const struct reference *end)
{
	const struct reference *next = first + 1;

	while (next < end && next - first < REQUEST_MAX_COUNT && are_related(first, next) &&
	       next->offset >= first->offset && end_of(next) <= end_of(first))
		next++;
	return next;
}

/* Return: the end of the loads, or the stores, that go one way from @first, no more than a line. */
static const struct reference *end_of_run(const struct reference *first,
					  const struct reference *end)
{
	const struct reference *next = first + 1;

	for (; next < end && next - first < REQUEST_MAX_COUNT && are_related(first, next) &&
	       !((first->record ^ next->record) & PMUKIT_TOUCH_STORE);
	     next++) {
		const bool rises = first[1].offset > first->offset;
		const int64_t gap =
			rises ? next->offset - end_of(next - 1) : next[-1].offset - end_of(next);
		const int64_t span =
			rises ? end_of(next) - first->offset : end_of(first) - next->offset;

		if (gap < 0 || span > PMUKIT_SIMULATOR_LINE)
			break;
	}
	return next;
}

/*
 * Makes one check or two for the accesses from *@next on, and moves that past them. Return: how
 * many. A run has two lines at most. If its last access hits, so have all those after its first.
 */
static size_t plan_checks(struct line_check *checks, const struct reference **next,
			  const struct reference *end)
{
	const struct reference *first = *next, *run = end_of_run(first, end);

	if (run - first > 2) {
		*next = run;
		checks[0] = check_of(first, first, first + 1);
		checks[1] = check_of(run - 1, first + 1, run);
		return 2;
	}
	*next = end_of_repeats(first, end);
	checks[0] = check_of(first, first, *next);
	return 1;
}

static bool is_access(const struct reference *reference)
{
	return reference->kind == REFERENCE_ACCESS || reference->kind == REFERENCE_PREFETCH;
}

/* Takes the reference at *@next, and any that share its checks, and moves that past them. */
static uint8_t *emit_next(uint8_t *code, struct batch_progress *progress,
			  const struct reference **next, const struct reference *end)
{
	const struct reference *first = *next;
	struct line_check checks[2];

	if (!is_access(first)) {
		++*next;
		return first->kind == REFERENCE_FETCH ? emit_fetch(code, progress, first) : code;
	}
	for (size_t i = 0, count = plan_checks(checks, next, end); i < count; i++)
		code = emit_hit(code, progress, &checks[i]);
	return code;
}

/*
 * A *group* is of accesses from one base that follow each other, within 64 bytes. It has two lines
 * at most, in different sets, so hits on its first and last byte stand for all of it, in any order.
 * So do the ends of its stores, for the dirty marks. If a check fails, a stub takes the group
 * again, apart: what has been stamped or marked by then cannot have been made to leave.
 */
struct group {
	const struct reference *first, *end; /* it begins and ends with an access */
	int64_t low, high;
	int64_t stores_low, stores_high; /* equal if there is none */
	bool has_one_store;		 /* or one that covers the others */
};

static void take_in(struct group *group, const struct reference *access)
{
	const bool is_first_store = group->stores_low == group->stores_high;
	const int64_t low =
		is_first_store ? access->offset : MIN(group->stores_low, access->offset);
	const int64_t high =
		is_first_store ? end_of(access) : MAX(group->stores_high, end_of(access));

	group->end = access + 1;
	group->low = MIN(group->low, access->offset);
	group->high = MAX(group->high, end_of(access));
	if (!(access->record & PMUKIT_TOUCH_STORE) ||
	    (low == group->stores_low && high == group->stores_high))
		return;
	group->has_one_store = low == access->offset && high == end_of(access);
	group->stores_low = low;
	group->stores_high = high;
}

static struct group group_from(const struct reference *first, const struct reference *end)
{
	struct group group = { first, first + 1, .low = first->offset, .high = end_of(first) };

	for (const struct reference *next = first; next < end && next - first < UINT8_MAX; next++) {
		if (!is_access(next))
			continue;
		if (!are_related(first, next) || is_logged(next) ||
		    (has_registers(next) && !fits_32((uint64_t)end_of(next))) ||
		    MAX(group.high, end_of(next)) - MIN(group.low, next->offset) >
			    PMUKIT_SIMULATOR_LINE)
			break;
		take_in(&group, next);
	}
	return group;
}

static struct line_check check_within(const struct group *group, int64_t offset, int64_t size,
				      bool stores)
{
	struct line_check check = { *group->first, group->first, .stores = stores };

	check.bytes.offset = offset;
	check.bytes.record = PMUKIT_TOUCH_SIZE((uint64_t)size);
	return check;
}

#define MAX_GROUP_CHECKS 4

/* Return: how many. */
static size_t plan_group(struct line_check *checks, const struct group *group)
{
	const int64_t low = group->stores_low, high = group->stores_high;
	size_t count = 0;

	if (low == high || group->low < low)
		checks[count++] = check_within(group, group->low, 1, false);
	if (low < high)
		checks[count++] =
			check_within(group, low, group->has_one_store ? high - low : 1, true);
	if (low < high && !group->has_one_store)
		checks[count++] = check_within(group, high - 1, 1, true);
	if (low == high || group->high > high)
		checks[count++] = check_within(group, group->high - 1, 1, false);
	return count;
}

static size_t checks_apart(const struct group *group)
{
	struct line_check checks[2];
	size_t count = 0;

	for (const struct reference *next = group->first; next < group->end;)
		if (is_access(next))
			count += plan_checks(checks, &next, group->end);
		else
			next++;
	return count;
}

static uint8_t *emit_group(uint8_t *code, struct batch_progress *progress,
			   const struct group *group, const struct line_check *checks, size_t count)
{
	struct stub *apart = &batching.stubs[batching.nr_stubs];

	for (const struct line_check *check = checks; check < checks + count; check++) {
		if (!is_constant_line(&check->bytes))
			code = emit_address(code, &check->bytes);
		code = emit_find_line(code, &check->bytes);
		add_stub(check == checks ? STUB_APART : STUB_ALSO, code, group->first,
			 (size_t)(group->end - group->first), false);
		code = emit_tick_if(code,
				    stamp_data(&progress->stamped, group->first, &check->bytes));
		code = emit_use(code, check->stores);
	}
	/* The accesses have all hit, so a miss of a fetch has nothing to come before. */
	for (const struct reference *next = group->first; next < group->end; next++)
		if (next->kind == REFERENCE_FETCH)
			code = emit_fetch(code, progress, next);
	apart->resume = cache_offset(code);
	return code;
}

/* No line keeps the clock's time, of which the code that follows would know nothing. */
uint8_t *emit_group_stub(uint8_t *code, const struct reference *first, size_t count)
{
	struct batch_progress progress = { .stamped = ANY_STAMPED };

	for (const struct reference *next = first; next < first + count;)
		code = emit_next(code, &progress, &next, first + count);
	return emit_tick_if(code, true);
}

/* Takes the fetches and accesses among the references from @next to @end. */
uint8_t *emit_memory(uint8_t *code, struct batch_progress *progress, const struct reference *next,
		     const struct reference *end)
{
	while (next < end) {
		const struct group group = group_from(next, is_access(next) ? end : next);
		struct line_check checks[MAX_GROUP_CHECKS];
		size_t count;

		if (group.end > next + 2 &&
		    (count = plan_group(checks, &group)) < checks_apart(&group)) {
			code = emit_group(code, progress, &group, checks, count);
			next = group.end;
		} else {
			code = emit_next(code, progress, &next, end);
		}
	}
	return code;
}
