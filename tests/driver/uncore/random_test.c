/* SPDX-License-Identifier: MIT */
/*
 * Seeded runs of opens, closes, wraps, rotations and hot-plugs on four packages of every part. The
 * test keeps its own books of what each event is owed, and the driver must match them exactly.
 * PMUKIT_SEEDS makes it run longer.
 */
#include "random_menu.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define PACKAGES	 4
#define MENUS		 2
#define GROUPS		 40
#define MEMBERS		 3
#define STEPS		 400
#define MAX_POLLS_A_WRAP 48 /* slower counters are left to bursts */
#define ROTATION_NS	 UINT64_C(4000000)

struct member {
	struct pmukit_uncore_event event;
	const struct dish *dish;
	uint64_t owed;
};

struct group {
	const struct menu *menu;
	uint32_t package;
	size_t nr_members; /* 0 if it is closed */
	bool added;
	bool running;
	uint64_t enabled_ns;
	uint64_t running_ns;
	struct member members[MEMBERS];
};

/* Shows that the runs reach what they are meant to. */
struct reached {
	uint64_t wraps, waits, turns, migrations, orphans;
};

struct run {
	struct rig *rig;
	const char *part;
	uint64_t seed, random;
	uint64_t credited; /* to the events on general and fixed counters that were closed */
	uint64_t work[PACKAGES][PMUKIT_WORK_KINDS];
	struct menu menus[MENUS];
	struct group groups[GROUPS];
	struct reached *reached;
};

static struct group *end_of_groups(struct run *run)
{
	return run->groups + GROUPS;
}

static struct member *end_of(struct group *group)
{
	return group->members + group->nr_members;
}

static uint64_t below(struct run *run, uint64_t limit)
{
	uint64_t mixed = run->random += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return (mixed ^ mixed >> 31) % limit;
}

static struct pmukit_uncore_event *leader_of(struct group *group)
{
	return &group->members[0].event;
}

static bool has_owner(const struct run *run, uint32_t package)
{
	return run->rig->owner[package] != RIG_NOBODY;
}

static bool box_is_busy(struct run *run, const struct group *waiter)
{
	for (struct group *group = run->groups; group < end_of_groups(run); group++)
		if (group->running && group->menu == waiter->menu &&
		    group->package == waiter->package)
			return true;
	return false;
}

/* Asks without reading, since a read would make up for a poll that is missing. */
static void learn_who_runs(struct run *run)
{
	for (struct group *group = run->groups; group < end_of_groups(run); group++) {
		struct pmukit_uncore_refusal why = { .size = sizeof(why) };

		group->running = group->added && has_owner(run, group->package);
		if (group->running) {
			assert_int_equal(pmukit_uncore_group_why(leader_of(group), &why), 0);
			group->running = !why.error;
		}
	}
	for (struct group *group = run->groups; group < end_of_groups(run); group++)
		if (group->added && !group->running && has_owner(run, group->package))
			assert_true(group->menu->info.counters && box_is_busy(run, group));
}

static void occur(struct run *run, uint32_t package, const struct dish *dish, uint64_t count)
{
	assert_int_equal(
		pmukit_uncore_model_inject(run->rig->board.model, package, &dish->event, count), 0);
	for (struct group *group = run->groups; group < end_of_groups(run); group++)
		if (group->running && group->package == package)
			for (struct member *member = group->members; member < end_of(group);
			     member++)
				member->owed += member->dish == dish ? count : 0;
}

static uint64_t true_total(const struct run *run, const struct dish *dish, const uint64_t *work,
			   uint64_t nanoseconds)
{
	return pmukit_uncore_model_total(run->rig->board.model, &dish->event, work,
					 PMUKIT_WORK_KINDS, nanoseconds);
}

static void book_stretch(struct rig *rig, uint64_t nanoseconds)
{
	static const uint64_t no_work[PMUKIT_WORK_KINDS];
	struct run *run = rig->user;
	uint64_t now = pmukit_uncore_model_time(rig->board.model);
	bool made[PACKAGES][MENUS][MENU_SIZE] = { 0 };

	learn_who_runs(run);
	for (struct group *group = run->groups; group < end_of_groups(run); group++) {
		group->enabled_ns += group->added ? nanoseconds : 0;
		group->running_ns += group->running ? nanoseconds : 0;
		run->reached->waits += group->added && !group->running;
		for (struct member *member = group->members; member < end_of(group); member++) {
			const struct dish *dish = member->dish;
			bool *done = &made[group->package][group->menu - run->menus]
					  [dish - group->menu->dishes];

			if (group->running)
				member->owed += true_total(run, dish, no_work, now) -
						true_total(run, dish, no_work, now - nanoseconds);
			if (!*done)
				occur(run, group->package, dish,
				      nanoseconds / 1000 * dish->per_microsecond);
			*done = true;
		}
	}
}

static void expect(const struct run *run, const struct group *group, const struct member *member,
		   const char *what, uint64_t found, uint64_t owed)
{
	if (found != owed)
		fail_msg("%s, seed %" PRIu64 ": %s config %#" PRIx64
			 " in package %u has %s %#" PRIx64 ", not %#" PRIx64,
			 run->part, run->seed, group->menu->info.name, member->dish->event.config,
			 group->package, what, found, owed);
}

static void audit(struct run *run, struct group *group)
{
	for (struct member *member = group->members; member < end_of(group); member++) {
		struct pmukit_uncore_reading reading = rig_read(&member->event);

		expect(run, group, member, "count", reading.count, member->owed);
		expect(run, group, member, "enabled time", reading.enabled_ns, group->enabled_ns);
		expect(run, group, member, "running time", reading.running_ns, group->running_ns);
		expect(run, group, member, "flags", reading.flags, 0);
		expect(run, group, member, "owner", (uint32_t)reading.cpu,
		       run->rig->owner[group->package]);
	}
}

static void add_group(struct run *run, struct group *group)
{
	int error = pmukit_uncore_group_add(leader_of(group), NULL);

	if (!has_owner(run, group->package))
		assert_int_equal(error, -PMUKIT_EOFFLINE);
	else if (error) /* it is pinned */
		assert_true((error == -PMUKIT_ECOUNTERS || error == -PMUKIT_EREGISTER) &&
			    box_is_busy(run, group));
	group->added = !error;
}

static void remove_group(struct group *group)
{
	if (group->added)
		assert_int_equal(pmukit_uncore_group_remove(leader_of(group)), 0);
	group->added = false;
}

static void close_group(struct run *run, struct group *group)
{
	remove_group(group);
	audit(run, group);
	while (group->nr_members) {
		struct member *member = &group->members[--group->nr_members];

		run->credited += group->menu->info.counters ? member->owed : 0;
		assert_int_equal(pmukit_uncore_event_close(&member->event), 0);
	}
	memset(group, 0, sizeof(*group));
}

static void open_group(struct run *run, struct group *group)
{
	/* One box gets the most, so that it is crowded. */
	const struct menu *menu = &run->menus[run->menus[1].nr_dishes && !below(run, 4)];
	uint32_t package = (uint32_t)(below(run, 2) ? run->seed % PACKAGES : below(run, PACKAGES));
	struct pmukit_uncore_attr attr = {
		.size = sizeof(attr),
		.pmu = rig_pmu(run->rig, menu->info.name),
		.flags = below(run, 12) ? 0 : PMUKIT_PINNED,
	};

	if (!has_owner(run, package))
		return;
	group->menu = menu;
	group->package = package;
	for (uint64_t tries = 1 + below(run, MEMBERS); tries; tries--) {
		struct member *member = &group->members[group->nr_members];
		int error;

		member->dish = &menu->dishes[below(run, menu->nr_dishes)];
		attr.cpu = RIG_CPU(package, (uint32_t)below(run, RIG_CPUS_A_PACKAGE));
		if (!run->rig->online[attr.cpu])
			attr.cpu = run->rig->owner[package];
		attr.config = member->dish->event.config;
		attr.config1 = member->dish->event.config1;
		attr.config2 = member->dish->event.config2;
		error = pmukit_uncore_event_open(run->rig->board.driver, &member->event, &attr,
						 group->nr_members ? leader_of(group) : NULL, NULL);
		if (!group->nr_members ||
		    (error != -PMUKIT_ECOUNTERS && error != -PMUKIT_EREGISTER))
			expect(run, group, member, "error", (uint32_t)-error, 0);
		group->nr_members += !error;
		attr.flags = 0;
	}
	add_group(run, group);
}

/*
 * Events between two of the driver's accesses, enough to carry into a counter's upper half. A
 * counter that saturates is left out: nothing can save what it counts just before it is set back.
 */
static void interfere(struct rig *rig, const struct rig_access *access)
{
	struct run *run = rig->user;

	if (below(run, 2))
		return;
	for (struct group *group = run->groups; group < end_of_groups(run); group++)
		if (group->running && (int)group->package == access->package &&
		    group->members[0].dish->width > 40 &&
		    strcmp(group->menu->info.type, "amd_umc") != 0 && !below(run, 3))
			occur(run, group->package, group->members[0].dish, below(run, 1U << 31));
}

static void plug(struct run *run)
{
	struct rig *rig = run->rig;
	uint32_t package = (uint32_t)below(run, PACKAGES), elsewhere = 0;
	uint32_t cpu = RIG_CPU(package, (uint32_t)below(run, RIG_CPUS_A_PACKAGE)), beside = 0;

	if (has_owner(run, package) && below(run, 2))
		cpu = rig->owner[package];
	if (!rig->online[cpu]) {
		rig_online(rig, cpu);
		return;
	}
	for (uint32_t other = 0; other < rig->board.nr_cpus; other++) {
		elsewhere += rig->online[other] && other != cpu;
		beside +=
			rig->online[other] && other != cpu && other / RIG_CPUS_A_PACKAGE == package;
	}
	if (!elsewhere)
		return;
	for (struct group *group = run->groups; group < end_of_groups(run); group++) {
		bool moves = group->running && rig->owner[group->package] == cpu;

		run->reached->migrations += moves && beside;
		run->reached->orphans += moves && !beside;
	}
	rig->before_access = beside ? interfere : NULL;
	rig_offline(rig, cpu);
	rig->before_access = NULL;
}

static void retire(struct run *run)
{
	uint32_t package = (uint32_t)below(run, PACKAGES);
	uint64_t *before = run->work[package];
	uint64_t work[PMUKIT_WORK_KINDS] = { 0 }, after[PMUKIT_WORK_KINDS];

	for (size_t kind = PMUKIT_WORK_L1_FETCH_MISSES; kind <= PMUKIT_WORK_LLC_WRITEBACKS; kind++)
		work[kind] =
			below(run, (kind - PMUKIT_WORK_L1_FETCH_MISSES) % 3 ? work[kind - 1] + 1
									    : 1 << 20);
	for (size_t kind = 0; kind < PMUKIT_WORK_KINDS; kind++)
		after[kind] = before[kind] + work[kind];
	pmukit_uncore_model_retire(run->rig->board.model, package, work, PMUKIT_WORK_KINDS);
	for (struct group *group = run->groups; group < end_of_groups(run); group++)
		if (group->running && group->package == package)
			for (struct member *member = group->members; member < end_of(group);
			     member++)
				member->owed += true_total(run, member->dish, after, 0) -
						true_total(run, member->dish, before, 0);
	memcpy(before, after, sizeof(after));
}

/* Rotations are too short for a wrap at any real rate, so events also come in bursts. */
static void burst(struct run *run, struct group *chosen)
{
	const struct dish *dish = chosen->members[0].dish;

	for (uint64_t left = below(run, 8) ? 1 : 12; left; left--) {
		for (struct group *group = run->groups; group < end_of_groups(run); group++)
			if (group->package == chosen->package)
				audit(run, group);
		occur(run, chosen->package, dish, below(run, UINT64_C(1) << (dish->width - 2)));
	}
}

/* Long enough for the quickest counter to wrap twice, with only the timer to see it. */
static void sleep_through_wraps(struct run *run)
{
	uint64_t shortest = UINT64_MAX;

	for (struct group *group = run->groups; group < end_of_groups(run); group++) {
		if (!group->running && has_owner(run, group->package)) {
			remove_group(group);
			learn_who_runs(run);
		}
	}
	for (struct group *group = run->groups; group < end_of_groups(run); group++) {
		if (group->added && !group->running && has_owner(run, group->package))
			return;
		for (struct member *member = group->members; member < end_of(group); member++) {
			uint64_t wrap = (UINT64_C(1) << member->dish->width) /
					member->dish->per_microsecond * 1000;

			if (wrap > MAX_POLLS_A_WRAP * group->menu->info.poll_ns)
				wrap = MAX_POLLS_A_WRAP * group->menu->info.poll_ns;
			if (group->running && wrap < shortest)
				shortest = wrap;
		}
	}
	if (shortest != UINT64_MAX)
		rig_elapse(run->rig, 2 * shortest + below(run, shortest));
}

static void take_turns(struct run *run)
{
	bool waited[GROUPS];

	for (struct group *group = run->groups; group < end_of_groups(run); group++)
		waited[group - run->groups] = group->added && !group->running;
	rig_elapse(run->rig, below(run, 3 * ROTATION_NS));
	learn_who_runs(run);
	for (struct group *group = run->groups; group < end_of_groups(run); group++)
		run->reached->turns += waited[group - run->groups] && group->running;
}

static void step(struct run *run)
{
	struct group *group = &run->groups[below(run, GROUPS)];
	uint32_t cpu = (uint32_t)below(run, run->rig->board.nr_cpus);
	uint64_t choice = below(run, 100);

	if (run->rig->online[cpu])
		run->rig->board.cpu = cpu;
	learn_who_runs(run);
	if (choice < 1) {
		sleep_through_wraps(run);
	} else if (choice < 15) {
		take_turns(run);
	} else if (choice < 35) {
		plug(run);
	} else if (choice < 42) {
		retire(run);
	} else if (!group->nr_members) {
		open_group(run, group);
	} else if (choice < 52) {
		close_group(run, group);
	} else if (!group->added) {
		add_group(run, group);
	} else if (choice < 58) {
		remove_group(group);
	} else if (choice < 80) {
		burst(run, group);
	} else {
		run->rig->before_access = interfere;
		rig_read(leader_of(group));
		run->rig->before_access = NULL;
		audit(run, group);
	}
}

static uint32_t some_pmu(struct run *run, const char *type)
{
	struct pmukit_uncore_info info = { .size = sizeof(info) };
	uint32_t chosen = 0, seen = 0;

	for (uint32_t pmu = 0; !pmukit_uncore_describe(run->rig->board.driver, pmu, &info); pmu++)
		if ((!type || !strcmp(info.type, type)) && !below(run, ++seen))
			chosen = pmu;
	if (type)
		assert_int_equal(seen, pmukit_uncore_model_boxes(run->rig->board.model, type));
	return chosen;
}

static void set_up(struct run *run, const char *type)
{
	struct rig_options options = { .model.packages = PACKAGES };
	uint32_t first, second;

	/* Without a node map, only the order of the buses tells the packages. */
	if (fnmatch("@(sandybridge|graniterapids|sierraforest)", run->part, FNM_EXTMATCH) &&
	    below(run, 2))
		options.model.flags = PMUKIT_UNCORE_MODEL_REVERSED_NODES;
	if (!fnmatch("zen[45]", run->part, 0) || !strcmp(run->part, "skylake-sp"))
		options.model.present = (uint32_t)below(run, 1 << 12);
	options.model.cores = 2 + (uint32_t)below(run, 7);
	run->rig = rig_open(run->part, &options);
	run->rig->no_log = true;
	run->rig->after_stretch = book_stretch;
	run->rig->user = run;

	first = some_pmu(run, type);
	second = some_pmu(run, NULL);
	menu_write(&run->menus[0], run->rig, run->part, first);
	if (second != first)
		menu_write(&run->menus[1], run->rig, run->part, second);
}

static void run_once(struct run *run, const char *type)
{
	struct pmukit_uncore_model *model;

	set_up(run, type);
	model = run->rig->board.model;
	for (unsigned int i = 0; i < STEPS; i++)
		step(run);
	learn_who_runs(run);
	sleep_through_wraps(run);
	for (struct group *group = run->groups; group < end_of_groups(run); group++)
		close_group(run, group);

	/* Every count that any counter made went to exactly one event. */
	assert_int_equal(run->credited,
			 pmukit_uncore_model_statistic(model, PMUKIT_UNCORE_MODEL_COUNTED));
	run->reached->wraps += pmukit_uncore_model_statistic(model, PMUKIT_UNCORE_MODEL_WRAPS);
	rig_close(run->rig);
}

static void no_count_is_lost(void **state)
{
	const struct pmukit_uncore_model_part *part = *state;
	const struct pmukit_uncore_model_type *type;
	const char *asked = getenv("PMUKIT_SEEDS");
	uint64_t seeds = asked ? strtoull(asked, NULL, 10) : 2;
	struct reached reached = { 0 };
	static struct run run;

	for (size_t i = 0; (type = pmukit_uncore_model_type_at(part, i)); i++) {
		for (uint64_t seed = 0; seed < seeds; seed++) {
			memset(&run, 0, sizeof(run));
			run.part = part->name;
			run.seed = seed;
			run.random = seed << 32 | part->family << 24 | part->model << 8 | i;
			run.reached = &reached;
			run_once(&run, type->name);
		}
	}
	assert_true(reached.wraps && reached.waits && reached.turns);
	assert_true(reached.migrations && reached.orphans);
}

int main(void)
{
	const struct pmukit_uncore_model_part *part;
	int failures = 0;

	for (size_t i = 0; (part = pmukit_uncore_model_part_at(i)); i++) {
		const struct CMUnitTest tests[] = {
			{ "no_count_is_lost", no_count_is_lost, NULL, NULL, (void *)part },
		};

		failures += cmocka_run_group_tests_name(part->name, tests, NULL, NULL);
	}
	return failures != 0;
}
