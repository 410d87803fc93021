/* SPDX-License-Identifier: MIT */
/*
 * The counters, which every instrument set has. A fragment's path is cut into segments at its
 * frequent exits, and each segment has one counter that charges all of it. A rare exit has a
 * counter out of line that makes up the difference, so a likely path through many branches costs
 * one increment. engine/counters.c reads them.
 */
#include "engine/instrument/counters.h"

#include "engine/overhead.h"
#include "engine/thread.h"
#include "engine/translate/builder.h"
#include "engine/translate/operand.h"

#define GUESS_BITS	  11
#define RECENT_FP_VECTORS 256
#define MAX_EXTRA_RUNS	  24000
#define FOLLOWERS	  15
#define IMAGE_FOLLOWERS	  255

/* What an image's maker left a block is seldom hot, and to replace it would copy several pages. */
#define IMAGE_THRESHOLD_FACTOR 4

/* Work from the path's start. It is laid out as a counter's vector, and added a word at a time. */
struct path_work {
	uint64_t words[2];
};

/* Within the second word. */
#define COST_SHIFT (8 * offsetof(struct counter_vector, cost) - 64)
#define FP_SHIFT   (8 * offsetof(struct counter_vector, fp) - 64)

_Static_assert(offsetof(struct shape, cost) == offsetof(struct counter_vector, cost), "alike");

#define SHAPE_FREES_FLAGS (SHAPE_SETS_FLAGS | SHAPE_COMPARES_MEMORY)

/* The ways to count before an instruction, dearest first. */
enum site_quality {
	SITE_ANY,
	SITE_BRANCH_SCRATCH,
	SITE_DEAD_REGISTER,
	SITE_AFTER_COMPARE,
	SITE_REPEATED_COMPARE,
	SITE_DEAD_FLAGS,
};

/* Of the fragment that is being translated. */
static struct {
	const struct step *next;   /* after the segment whose counter comes next */
	enum site_quality quality; /* of that counter's site, builder->counted_step */
	struct path_work on_path;  /* before the next step */
	struct path_work charged;  /* by the counters passed so far */
	struct path_work leaving[PATH_MAX_STEPS]; /* by each step that is a branch */
} plan;

static uint64_t one_branch(bool taken)
{
	return 1UL << 8 * (taken ? PMUKIT_WORK_COND_TAKEN : PMUKIT_WORK_COND_NOT_TAKEN);
}

static bool closes_segment(const struct step *step)
{
	return shape_is_conditional(step->shape) & !step->rare_exit;
}

/* No entry of either is negative, so each one's sign bit can take its borrow. */
static struct path_work subtract(struct path_work left, struct path_work right)
{
	const uint64_t signs[2] = { 0x8080808080808080, 0x80808080 | 0x8000UL << COST_SHIFT };

	return (struct path_work){ { ((left.words[0] | signs[0]) - right.words[0]) ^ signs[0],
				     ((left.words[1] | signs[1]) - right.words[1]) ^ signs[1] } };
}

static uint8_t steps_of(struct path_work work)
{
	return (uint8_t)(work.words[0] >> 8 * PMUKIT_WORK_INSTRUCTIONS);
}

/* Few vectors differ, so a small table of guesses finds nearly every repeat. */
static inline uint32_t intern_vector(struct path_work vector)
{
	/* With a copy of its own, a guess costs one miss in the CPU's cache and not two. */
	static struct guess {
		struct path_work vector;
		uint32_t index, generation; /* one more than the cache's */
	} guesses[1U << GUESS_BITS];
	const uint64_t mix = 0x9e3779b97f4a7c15;
	struct guess *guess =
		&guesses[(vector.words[0] * mix + vector.words[1]) * mix >> (64 - GUESS_BITS)];

	if (guess->vector.words[0] != vector.words[0] ||
	    guess->vector.words[1] != vector.words[1] ||
	    guess->generation != cache.generation + 1) {
		*guess = (struct guess){ vector, engine.table->nr_vectors++, cache.generation + 1 };
		memcpy(&engine.table->vectors[guess->index], &vector, sizeof(vector));
	}
	return guess->index;
}

/* The same for their floating-point kinds. */
static uint16_t intern_fp(const int8_t *kinds)
{
	static uint16_t guesses[RECENT_FP_VECTORS];
	struct counter_table *table = engine.table;
	uint32_t hash = 0, any = 0;
	uint16_t *guess;

	for (int kind = 0; kind < COUNTERS_FP_KINDS; kind++) {
		hash = hash * 31 + (uint8_t)kinds[kind];
		any |= (uint8_t)kinds[kind];
	}
	if (!any)
		return 0;
	guess = &guesses[hash % RECENT_FP_VECTORS];
	if (!*guess || *guess >= table->nr_fp ||
	    memcmp(table->fp[*guess], kinds, COUNTERS_FP_KINDS) != 0) {
		*guess = (uint16_t)table->nr_fp++;
		memcpy(table->fp[*guess], kinds, COUNTERS_FP_KINDS);
	}
	return *guess;
}

static __attribute__((noinline)) uint16_t fp_between(const struct path *path, unsigned int from,
						     unsigned int to)
{
	int8_t kinds[COUNTERS_FP_KINDS] = { 0 };

	for (unsigned int i = MIN(from, to); i < MAX(from, to); i++) {
		unsigned int kind = path->steps[i].shape->fp_kind;

		if (kind) {
			int8_t *entry = &kinds[kind - PMUKIT_WORK_FP_FIRST];

			*entry = (int8_t)(*entry + (from < to ? 1 : -1));
		}
	}
	return intern_fp(kinds);
}

/* A new counter that takes the charge up, or down, to @work. */
static inline __attribute__((always_inline)) struct counting_site new_site(struct builder *builder,
									   struct path_work work)
{
	struct fragment *fragment = builder->fragment;
	enum counter_range range =
		fragment->kind == FRAGMENT_TRACE ? COUNTERS_TRACES : COUNTERS_BLOCKS;
	uint32_t counter = counter_range_start(range) + engine.table->used[range];
	struct path_work added = subtract(work, plan.charged);

	if (builder->path->has_fp)
		added.words[1] |=
			(uint64_t)fp_between(builder->path, steps_of(plan.charged), steps_of(work))
			<< FP_SHIFT;
	engine.table->descriptions[counter] =
		2 * intern_vector(added) +
		(range == COUNTERS_BLOCKS && !fragment->nr_counters ? COUNTERS_HAS_THRESHOLD : 0);
	engine.table->used[range]++;
	if (!fragment->nr_counters++)
		fragment->first_counter = counter;
	return (struct counting_site){ counter, steps_of(work), NO_REGISTER };
}

static inline uint8_t *emit_increment(const struct builder *builder, uint8_t *code,
				      const struct counting_site *site)
{
	if (builder->instrumentation->set.countdowns_only && site->counter < COUNTERS_FIRST_BLOCK)
		return code;
	return site->free_register == NO_REGISTER
		       ? emit_on_slot(code, REX_W, 0xff, 0, counters_slot_of(site->counter))
		       : emit_add_through(code, counters_slot_of(site->counter), 1,
					  site->free_register);
}

/* Clobbers @free_register, or the flags if that is NO_REGISTER. */
static inline uint8_t *emit_site(const struct builder *builder, uint8_t *code,
				 struct counting_site site, uint8_t free_register)
{
	site.free_register = free_register;
	for_each_hook(each, builder->instrumentation, site)
		code = each->site(builder, code, &site);
	return emit_increment(builder, code, &site);
}

/* Return: the compare whose flags @branch has just used, if running it again restores them. */
static const struct step *compare_before(const struct builder *builder, const struct step *branch)
{
	const unsigned int taken = builder->instrumentation->taken_registers;

	if (branch->shape->operation != OP_COND || branch == builder->path->steps ||
	    !(branch[-1].shape->flags & SHAPE_COMPARES_REGISTERS) ||
	    (taken && (step_registers(branch - 1) & taken)))
		return NULL;
	return branch - 1;
}

/* For just before @step, where everything is live. @compare may be NULL. */
static uint8_t *emit_careful_site(struct builder *builder, uint8_t *code, struct counting_site site,
				  const struct step *step, const struct step *compare)
{
	if (compare)
		return emit_bytes(emit_site(builder, code, site, NO_REGISTER), compare->bytes,
				  compare->shape->length);
	code = emit_spill_before(builder, code, R11, step);
	return emit_unspill(emit_site(builder, code, site, R11), R11);
}

/* As emit_save_flags() and emit_restore_flags(), but RAX waits in R11. */
static uint8_t *emit_save_to_r11(struct builder *builder)
{
	uint8_t *code = emit_spill_before(builder, builder->code, R11, builder->counted_step);

	return emit_flags_to_rax(EMIT(code, 0x49, 0x89, 0xc3)); /* mov %rax, %r11 */
}

static uint8_t *emit_restore_from_r11(uint8_t *code)
{
	code = EMIT(emit_flags_from_rax(code), 0x4c, 0x89, 0xd8); /* mov %r11, %rax */
	return emit_unspill(code, R11);
}

static void emit_entry_check(struct builder *builder, struct counting_site site, bool flags_dead)
{
	struct fragment *fragment = builder->fragment;
	const uint32_t exit = exit_code(EXIT_ENTRY_CHECK, cache.nr_fragments - 1);
	/* A return value would be slow to come back from memory. */
	const bool rax_in_r11 = !flags_dead && fragment->kind == FRAGMENT_TRACE &&
				!builder->instrumentation->taken_registers;

	if (rax_in_r11)
		builder->code = emit_save_to_r11(builder);
	else if (!flags_dead)
		builder->code = emit_save_flags(builder->code);
	for_each_hook(each, builder->instrumentation, first_site)
		builder->code = each->first_site(builder, builder->code, &site);
	if (fragment->kind == FRAGMENT_TRACE)
		builder->code = emit_increment(builder, builder->code, &site);
	else /* decl */
		builder->code = emit_jump(
			emit_on_slot(builder->code, 0, 0xff, 1, counters_slot_of(site.counter)),
			CONDITION_SIGN, cache_offset(builder->cold));
	CALL_HOOKS(builder->instrumentation, entry_check, builder, &site);
	if (fragment->kind == FRAGMENT_BLOCK)
		CALL_HOOKS(builder->instrumentation, block_check, builder);
	if (rax_in_r11) {
		builder->code = emit_restore_from_r11(builder->code);
		builder->cold = emit_restore_from_r11(builder->cold);
	} else if (!flags_dead) {
		builder->code = emit_restore_flags(builder->code);
		if (!builder->keeps_r11)
			builder->cold = emit_restore_flags(builder->cold);
	}
	builder->cold = builder->keeps_r11 ? emit_short_leave(builder->cold, exit, !flags_dead)
					   : emit_leave(builder->cold, exit);
	fragment->after_entry_check = (uint16_t)(cache_offset(builder->code) - fragment->entry);
	fragment->first_counting_point =
		(uint16_t)(builder->point - &cache.points[fragment->first_point]);
}

/* Whether the next site is the entry check. A trace has one only if another instrument wants it. */
static bool is_entry_check(const struct builder *builder)
{
	return !builder->fragment->nr_counters && (builder->fragment->kind != FRAGMENT_TRACE ||
						   builder->instrumentation->hooks->entry_check);
}

static const struct step *compare_before_site(const struct builder *builder, const struct step *at)
{
	return at == builder->path->steps ? NULL : compare_before(builder, at - 1);
}

/* Return: its quality; or SITE_ANY, if that is less than @wanted and costs time to find out. */
static inline enum site_quality site_quality(const struct builder *builder, const struct step *step,
					     bool checks, enum site_quality wanted)
{
	/* Our own inc and dec leave the carry flag alone. Other instruments' code need not. */
	const struct instrument *others = builder->instrumentation->hooks;
	const struct shape *shape = step->shape;

	if ((shape->flags & SHAPE_SETS_FLAGS) &&
	    !((shape->flags & SHAPE_NEEDS_CARRY) &&
	      (others->site || (checks && (others->entry_check || others->block_check)))))
		return SITE_DEAD_FLAGS;
	if ((shape->flags & SHAPE_COMPARES_MEMORY) &&
	    ((shape->flags & SHAPE_VERBATIM) || copies_simply(step)))
		return SITE_REPEATED_COMPARE;
	if (checks || wanted > SITE_AFTER_COMPARE)
		return SITE_ANY;
	if (compare_before_site(builder, step))
		return SITE_AFTER_COMPARE;
	if (wanted > SITE_DEAD_REGISTER)
		return SITE_ANY;
	if ((shape->flags & SHAPE_OVERWRITES) && step_dead_register(step) != NO_REGISTER &&
	    !(builder->instrumentation->taken_registers & 1U << step_dead_register(step)))
		return SITE_DEAD_REGISTER;
	return shape_is_indirect(shape) && !(step_registers(step) & 1U << RCX) ? SITE_BRANCH_SCRATCH
									       : SITE_ANY;
}

/* Return: the first step from @first to @last that can leave the path, or else @last. */
static const struct step *first_exit(const struct step *first, const struct step *last)
{
	while (first < last && !shape_is_conditional(first->shape) &&
	       first->shape->operation < OP_INDIRECT_JUMP)
		first++;
	return first;
}

/* Takes the first of the best sites from @first to @last. */
static __attribute__((noinline)) void search_for_site(struct builder *builder,
						      const struct step *first,
						      const struct step *last, bool checks)
{
	/* No way through a fragment may avoid its entry check. */
	if (checks)
		last = first_exit(first, MIN(last, first + BLOCK_MAX_STEPS - 1));
	plan.quality = SITE_ANY;
	builder->counted_step = first;
	for (const struct step *step = first; step <= last && plan.quality < SITE_DEAD_FLAGS;
	     step++) {
		enum site_quality quality = site_quality(builder, step, checks, plan.quality + 1);

		if (quality > plan.quality) {
			plan.quality = quality;
			builder->counted_step = step;
		}
	}
}

/*
 * Adds up the next segment, which goes to an exit that has no counter of its own, and chooses its
 * site. For a block the last step that frees the flags will do: mostly, its branch's compare.
 */
static inline __attribute__((always_inline)) void plan_segment(struct builder *builder, bool checks)
{
	const struct path *path = builder->path;
	const struct step *first = plan.next, *last = &path->steps[path->length - 1];
	const struct step *step = first, *site = NULL;
	struct path_work work = plan.on_path;

	for (;; step++) {
		const struct shape *shape = step->shape;

		work.words[0] += shape->work.words[0];
		work.words[1] += shape->work.words[1];
		site = shape->flags & SHAPE_FREES_FLAGS ? step : site;
		if (shape->operation < OP_COND && step < last)
			continue;
		plan.leaving[step - path->steps] = work;
		if (shape_is_conditional(shape)) {
			plan.leaving[step - path->steps].words[0] += one_branch(!step->taken);
			work.words[0] += one_branch(step->taken);
		}
		if (closes_segment(step) || step == last)
			break;
	}
	plan.on_path = work;
	plan.next = step + 1;
	if (path->kind != FRAGMENT_TRACE && (site || checks)) {
		builder->counted_step = site ? site : first;
		plan.quality = site ? site_quality(builder, site, checks, SITE_REPEATED_COMPARE)
				    : SITE_ANY;
		if (plan.quality != SITE_ANY || !site)
			return;
	}
	search_for_site(builder, first, step, checks);
}

static void begin_fragment(struct builder *builder)
{
	plan.next = builder->path->steps;
	plan.on_path = plan.charged = (struct path_work){ 0 };
	plan_segment(builder, is_entry_check(builder));
}

static inline void emit_segment_counter(struct builder *builder, const struct step *step)
{
	const struct step *last = plan.next - 1;
	const struct path_work work =
		closes_segment(last) ? plan.leaving[last - builder->path->steps] : plan.on_path;
	bool checks = is_entry_check(builder);
	enum site_quality quality = plan.quality;
	struct counting_site site = new_site(builder, work);

	plan.charged = work;
	builder->point->flags |= POINT_COUNTS;
	/* If the compare is going to fault, this copy does so while the flags are still right. */
	if (quality == SITE_REPEATED_COMPARE)
		emit_copy(builder, step);
	if (checks) {
		emit_entry_check(builder, site, quality != SITE_ANY);
	} else if (quality >= SITE_REPEATED_COMPARE) {
		builder->code = emit_site(builder, builder->code, site, NO_REGISTER);
	} else if (quality == SITE_DEAD_REGISTER) {
		builder->code =
			emit_site(builder, builder->code, site, (uint8_t)step_dead_register(step));
	} else if (quality == SITE_BRANCH_SCRATCH) {
		builder->point->spilled |= 1U << RCX;
		builder->code = emit_site(
			builder, emit_spill_before(builder, builder->code, RCX, step), site, RCX);
	} else {
		builder->code = emit_careful_site(builder, builder->code, site, step,
						  compare_before_site(builder, step));
	}
}

static void count(struct builder *builder, const struct step *step)
{
	emit_segment_counter(builder, step);
	builder->counted_step = plan.next;
	if (plan.next < &builder->path->steps[builder->path->length])
		plan_segment(builder, false);
}

static __attribute__((noinline)) void count_rare_exit(struct builder *builder,
						      const struct step *step)
{
	bool conditional = shape_is_conditional(step->shape);
	struct counting_site site = new_site(builder, plan.leaving[step - builder->path->steps]);

	builder->point->flags |= POINT_REFUNDS;
	builder->cold = conditional ? emit_careful_site(builder, builder->cold, site, step,
							compare_before(builder, step))
				    : emit_site(builder, builder->cold, site, RCX);
}

static void side_exit(struct builder *builder, const struct step *step)
{
	if (!closes_segment(step))
		count_rare_exit(builder, step);
}

/* If the last segment was charged as leaving by its branch, an empty one puts that right. */
static void end_path(struct builder *builder)
{
	const struct path *path = builder->path;
	const struct step *last = &path->steps[path->length - 1];

	if (!closes_segment(last))
		return;
	builder->point->flags |= POINT_COUNTS;
	builder->code = emit_careful_site(builder, builder->code, new_site(builder, plan.on_path),
					  last + 1, compare_before(builder, last));
}

const struct instrument counters_instrument = {
	.begin_fragment = begin_fragment,
	.count = count,
	.side_exit = side_exit,
	.end_path = end_path,
};

/*
 * The more code a program has, the less a trace gains: it costs more to make, and what runs only
 * now and then waits for the CPU's caches either way.
 */
static uint32_t hot_threshold(void)
{
	const uint32_t fragments = *(volatile uint32_t *)&cache.nr_fragments;

	return engine.options.hot_threshold +
	       (engine.fragments_per_run ? MIN(fragments / engine.fragments_per_run, MAX_EXTRA_RUNS)
					 : 0);
}

void counters_activate(struct thread *thread, const struct fragment *fragment)
{
	uint32_t end = fragment->first_counter + fragment->nr_counters;

	if (fragment->kind == FRAGMENT_TRACE)
		return;
	for (uint32_t chunk = fragment->first_counter / COUNTERS_CHUNK;
	     chunk * COUNTERS_CHUNK < end; chunk++)
		thread->counters->active[chunk / 64] |= 1UL << chunk % 64;
}

uint64_t counters_runs(const struct thread *thread, uint32_t counter)
{
	return cache.past_runs[counter] + counters_count(engine.table, thread->counters, counter);
}

static uint64_t image_threshold(void)
{
	return IMAGE_THRESHOLD_FACTOR * ((uint64_t)engine.options.hot_threshold + hot_threshold());
}

/* Does what counters_arm_all() would have, from @block up to a page that is yet to be fetched. */
static void arm_in_image(struct thread *thread, const struct fragment *block)
{
	const struct fragment *end =
		MIN(block + 1 + IMAGE_FOLLOWERS, &cache.fragments[thread->unarmed_fragments]);
	const uint64_t armed = image_threshold() << 32 | image_threshold();
	uint64_t *values = thread->counters->values;

	counters_activate(thread, block);
	values[block->first_counter] = armed + (1UL << 32); /* it has run once */
	for (const struct fragment *next = block + 1; next < end; next++) {
		if (next->kind != FRAGMENT_BLOCK || values[next->first_counter])
			continue;
		if (!overhead_has_fetched(thread, next->pc))
			return;
		counters_activate(thread, next);
		values[next->first_counter] = armed;
	}
}

void counters_arm_followers(struct thread *thread, const struct fragment *block)
{
	/* Another thread may still be writing the newest. */
	const struct fragment *newest =
		&cache.fragments[*(volatile uint32_t *)&cache.nr_fragments - 1];
	const struct fragment *end = MIN(block + 1 + FOLLOWERS, newest);

	if (block < &cache.fragments[thread->unarmed_fragments]) {
		arm_in_image(thread, block);
		return;
	}
	for (const struct fragment *next = block + 1; next < end; next++) {
		const uint32_t counter = next->first_counter;

		/* One that other threads have made hot must come by the dispatcher. */
		if (next->kind == FRAGMENT_BLOCK && !next->tallies &&
		    !thread->counters->values[counter] && overhead_has_fetched(thread, next->pc) &&
		    cache.past_runs[counter] <= hot_threshold())
			counters_arm(thread, next, true);
	}
}

bool counters_arm(struct thread *thread, const struct fragment *fragment, bool always)
{
	uint32_t counter = fragment->first_counter;
	volatile uint64_t *value = &thread->counters->values[counter];
	uint64_t threshold = hot_threshold(), count;
	bool hot = false;

	if (fragment->kind != FRAGMENT_TRACE && (always || (int32_t)*value < 0)) {
		count = counters_count(engine.table, thread->counters, counter);
		/* The translator reads it too, so that the page's first fault is overhead. */
		hot = *(volatile uint32_t *)&cache.past_runs[counter] + count > threshold &&
		      !always;
		if (count > INT32_MAX) {
			totals_accumulate(thread);
			count = 0;
		}
		/* One store, which leaves the count as it is. */
		*value = (count + threshold) << 32 | threshold;
	}
	counters_activate(thread, fragment); /* accumulating may have undone it */
	return hot;
}

void counters_arm_all(struct thread *thread)
{
	const uint64_t threshold = image_threshold();
	const uint32_t *descriptions = &engine.table->descriptions[COUNTERS_FIRST_BLOCK];
	uint64_t *values = &thread->counted->values[COUNTERS_FIRST_BLOCK];
	uint64_t *active = &thread->counted->active[COUNTERS_FIRST_BLOCK / COUNTERS_CHUNK / 64];
	const uint32_t used = engine.table->used[COUNTERS_BLOCKS];

	/* Each page of code must come by an entry check, for its fault to count. */
	if (engine.options.marks_overhead) {
		thread->unarmed_fragments = cache.nr_fragments;
		return;
	}
	/* First, or a kill would leave values that nobody wipes. */
	for (uint32_t chunk = 0; chunk * COUNTERS_CHUNK < used; chunk++)
		active[chunk / 64] |= 1UL << chunk % 64;
	sys_map_ahead(values, used * sizeof(*values));
	for (uint32_t i = 0; i < used; i++)
		values[i] =
			descriptions[i] & COUNTERS_HAS_THRESHOLD ? threshold << 32 | threshold : 0;
}

/* The instructions before the position, less what the fragment has charged. */
void counters_correct(struct thread *thread, const struct code_position *position, uint64_t *work)
{
	uint32_t counter = position->fragment->first_counter;
	const struct restore_point *point = &cache.points[position->fragment->first_point];

	for (; point < position->point; point++) {
		const struct shape *shape = &shapes[point->shape];

		position_add_work(position, point, work);
		if (shape_is_conditional(shape))
			work[point->flags & POINT_TAKEN ? PMUKIT_WORK_COND_TAKEN
							: PMUKIT_WORK_COND_NOT_TAKEN]++;
		if (point->flags & POINT_COUNTS)
			counters_multiply(engine.table, counter++, -1UL, work);
		if (point->flags & POINT_REFUNDS)
			counter++;
	}
	position_add_work(position, point, work);
	if ((point->flags & POINT_COUNTS) && !position->at_start)
		counters_multiply(engine.table, counter, -1UL, work);
	counters_adjust(thread->counters, work);
}
