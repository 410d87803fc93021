/* SPDX-License-Identifier: MIT */
/* Turns event lists into a request's evsels, and evsels back into an event list. */
#include "plan/request.h"

struct evsel *request_add(struct plan_request *request, const struct evsel *evsel)
{
	request->evsels = pool_grow(request->machine->pool, request->evsels, request->count,
				    &request->nr_allocated, sizeof(*evsel));
	request->evsels[request->count] = *evsel;
	return &request->evsels[request->count++];
}

void request_add_list(struct plan_request *request, const struct event_list *list, bool may_sample)
{
	unsigned int option = request->count ? request->evsels[request->count - 1].option + 1 : 0;

	for (const struct event *event = list->events; event < list->events + list->count;
	     event++) {
		unsigned int modifiers = event->modifiers;

		/* Of a group's modifiers, these two are for its leader alone. */
		if (event->joins_group)
			modifiers &=
				~(event->group_modifiers & (MODIFIER_PINNED | MODIFIER_EXCLUSIVE));
		request_add(request, &(struct evsel){
					     .constraints = constraints_of(request->machine, event,
									   may_sample),
					     .option = option,
					     .joins_group = event->joins_group,
					     .weak = modifiers & MODIFIER_WEAK,
					     .pinned = modifiers & MODIFIER_PINNED,
					     .exclusive = modifiers & MODIFIER_EXCLUSIVE,
				     });
	}
}

struct plan_request request_emptied(const struct plan_request *request)
{
	return (struct plan_request){
		.machine = request->machine,
		.watchdog = request->watchdog,
		.cpu_wide = request->cpu_wide,
	};
}

size_t request_group_end(const struct plan_request *request, size_t first)
{
	size_t end = first + 1;

	while (end < request->count && request->evsels[end].joins_group)
		end++;
	return end;
}

bool request_is_lone_topdown(const struct plan_request *request, size_t index)
{
	const struct evsel *evsel = &request->evsels[index];

	return evsel->constraints->rank != RANK_OTHER && !evsel->joins_group &&
	       request_group_end(request, index) == index + 1;
}

static const char *leader_modifiers(const struct evsel *evsel)
{
	static const char *const letters[] = { "", "D", "e", "De" };

	return letters[evsel->pinned + 2 * evsel->exclusive];
}

static void spell_group(FILE *file, const struct evsel *first, const struct evsel *end,
			struct pool *pool)
{
	if (end - first == 1) {
		fputs(spelling_with(first->constraints->spelling, leader_modifiers(first), pool),
		      file);
		return;
	}
	fprintf(file, "{%s", first->constraints->spelling);
	for (const struct evsel *evsel = first + 1; evsel < end; evsel++)
		fprintf(file, ",%s",
			spelling_with(evsel->constraints->spelling, leader_modifiers(evsel), pool));
	fprintf(file, "}%s%s%s", *leader_modifiers(first) || first->weak ? ":" : "",
		leader_modifiers(first), first->weak ? "W" : "");
}

const char *request_spell(const struct plan_request *request, size_t first, size_t end)
{
	const char *separator = "";
	struct text text;
	FILE *file = text_begin(&text);

	for (size_t next; first < end; first = next) {
		next = request_group_end(request, first);
		if (request->evsels[first].of_others)
			continue;
		fputs(separator, file);
		spell_group(file, &request->evsels[first], &request->evsels[next],
			    request->machine->pool);
		separator = ",";
	}
	return text_end(&text, request->machine->pool);
}
