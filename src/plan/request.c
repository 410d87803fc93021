/* SPDX-License-Identifier: MIT */
/* Turns event lists into a request's entries, and entries back into an event list. */
#include "plan/request.h"

#include <string.h>

struct entry *request_add(struct request *request, const struct entry *entry)
{
	if (request->count >= request->capacity) {
		struct entry *old = request->entries;

		request->capacity = 2 * request->count + 1;
		request->entries =
			pool_array(request->machine->pool, request->capacity, sizeof(*old));
		if (old)
			memcpy(request->entries, old, request->count * sizeof(*old));
	}
	request->entries[request->count] = *entry;
	return &request->entries[request->count++];
}

void request_add_list(struct request *request, const struct event_list *list, bool may_sample)
{
	unsigned int option = request->count ? request->entries[request->count - 1].option + 1 : 0;

	for (const struct event *event = list->events; event < list->events + list->count;
	     event++) {
		unsigned int modifiers = event->modifiers;

		/* Of a group's modifiers, these two are for its leader alone. */
		if (event->joins_group)
			modifiers &=
				~(event->group_modifiers & (MODIFIER_PINNED | MODIFIER_EXCLUSIVE));
		request_add(request, &(struct entry){
					     .needs = needs_of(request->machine, event, may_sample),
					     .option = option,
					     .joins_group = event->joins_group,
					     .weak = modifiers & MODIFIER_WEAK,
					     .pinned = modifiers & MODIFIER_PINNED,
					     .exclusive = modifiers & MODIFIER_EXCLUSIVE,
				     });
	}
}

struct request request_emptied(const struct request *request)
{
	return (struct request){
		.machine = request->machine,
		.watchdog = request->watchdog,
		.cpu_wide = request->cpu_wide,
	};
}

size_t request_group_end(const struct request *request, size_t first)
{
	size_t end = first + 1;

	while (end < request->count && request->entries[end].joins_group)
		end++;
	return end;
}

bool request_is_lone_topdown(const struct request *request, size_t index)
{
	const struct entry *entry = &request->entries[index];

	return entry->needs->rank != RANK_OTHER && !entry->joins_group &&
	       request_group_end(request, index) == index + 1;
}

static const char *leader_modifiers(const struct entry *entry)
{
	static const char *const letters[] = { "", "D", "e", "De" };

	return letters[entry->pinned + 2 * entry->exclusive];
}

static void spell_group(FILE *file, const struct entry *first, const struct entry *end,
			struct pool *pool)
{
	if (end - first == 1) {
		fputs(spelling_with(first->needs->spelling, leader_modifiers(first), pool), file);
		return;
	}
	fprintf(file, "{%s", first->needs->spelling);
	for (const struct entry *entry = first + 1; entry < end; entry++)
		fprintf(file, ",%s",
			spelling_with(entry->needs->spelling, leader_modifiers(entry), pool));
	fprintf(file, "}%s%s%s", *leader_modifiers(first) || first->weak ? ":" : "",
		leader_modifiers(first), first->weak ? "W" : "");
}

const char *request_spell(const struct request *request, size_t first, size_t end)
{
	const char *separator = "";
	struct text text;
	FILE *file = text_begin(&text);

	for (size_t next; first < end; first = next) {
		next = request_group_end(request, first);
		if (request->entries[first].of_others)
			continue;
		fputs(separator, file);
		spell_group(file, &request->entries[first], &request->entries[next],
			    request->machine->pool);
		separator = ",";
	}
	return text_end(&text, request->machine->pool);
}
