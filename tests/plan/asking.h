/* SPDX-License-Identifier: MIT */
/* Requests from event lists, and random lists. */
#ifndef TESTS_PLAN_ASKING_H
#define TESTS_PLAN_ASKING_H

#include "plan/predict.h"
#include "support/testing.h"

enum setting {
	WATCHDOG = 1 << 0,
	NO_SMT = 1 << 1,
};

struct asker {
	struct pool pool;
	struct machine machine;
	bool watchdog;
};

static inline void asker_start(struct asker *asker, const char *part, unsigned int settings)
{
	*asker = (struct asker){ .watchdog = settings & WATCHDOG };
	assert_true(machine_start(&asker->machine, pmukit_model_part_named(part), 0,
				  !(settings & NO_SMT), &asker->pool));
}

static inline void asker_stop(struct asker *asker)
{
	pool_free(&asker->pool);
}

static inline struct plan_request *ask(struct asker *asker, const char *text)
{
	struct plan_request *request = pool_array(&asker->pool, 1, sizeof(*request));
	struct event_list list = { .is_lenient = true }, kept;
	struct event_error error;

	if (!event_list_parse(&list, text, asker->machine.part->name, &error))
		fail_msg("%s: %s", text, error.why.message);
	kept = list;
	kept.events = pool_copy(&asker->pool, list.events, list.count, sizeof(*list.events));
	event_list_free(&list);
	request->machine = &asker->machine;
	request->watchdog = asker->watchdog ? constraints_of_watchdog(&asker->machine) : NULL;
	request_add_list(request, &kept, true);
	return request;
}

#define MENU_SIZE 10

/* For each kind of constraint, a part and events that meet it. */
static const struct menu {
	const char *part;
	const char *events[MENU_SIZE];
} menus[] = {
	{ "haswell",
	  { "cycles", "instructions", "r148", "r8a3", "r81d0", "r82d0", "r1c4", "r2c4", "LLC-loads",
	    "ref-cycles" } },
	{ "skylake",
	  { "cycles", "cycles:k", "instructions", "r1c0", "r1c4", "r2c4", "LLC-loads", "LLC-stores",
	    "LLC-load-misses", "node-loads" } },
	{ "zen3",
	  { "cycles", "r103", "r203", "r403", "rff03", "rc0", "rc1", "rc2", "rc3", "rc4" } },
	{ "fam15h", { "r2e", "r76", "r80", "r81", "r8f", "r3", "r10", "r11", "rc0", "rc2" } },
};

/* Return: @count groups, each of up to @largest different events. */
static inline const char *random_list(const struct menu *menu, size_t count, size_t largest,
				      uint64_t *seed, struct pool *pool)
{
	const char *list = "";

	while (count--) {
		unsigned int chosen = 0;

		list = pool_printf(pool, "%s{", list);
		for (size_t size = 1 + draw(seed, largest); size; size--)
			chosen |= 1U << draw(seed, MENU_SIZE);
		for (size_t i = 0; i < MENU_SIZE; i++)
			if (chosen >> i & 1)
				list = pool_printf(pool, "%s%s,", list, menu->events[i]);
		list = pool_printf(pool, "%s},", list);
	}
	return list;
}

#endif
