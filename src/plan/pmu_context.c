/* SPDX-License-Identifier: MIT */
/*
 * Predicts what perf stat does before Linux schedules anything: it splits groups by PMU, sorts
 * topdown events, opens each group, and reopens the events of a refused weak group one by one.
 */
#include "plan/pmu_context.h"

#define NO_HOST SIZE_MAX

static void append(struct pmu_context *context, const struct evsel *evsel)
{
	context->members[context->nr_members++] = (struct group_member){
		.evsel = evsel,
		.target = constraints_target(evsel->constraints, context->pmu),
		.group = NO_GROUP,
	};
}

static void form_group(struct pmu_context *context, size_t first, size_t end)
{
	for (size_t i = first + 1; i < end; i++) {
		struct group_member member = context->members[i];
		size_t position = i;

		for (; position > first && context->members[position - 1].evsel->constraints->rank >
						   member.evsel->constraints->rank;
		     position--)
			context->members[position] = context->members[position - 1];
		context->members[position] = member;
	}
	for (size_t i = first; i < end; i++)
		context->members[i].leads = i == first;
}

/* Software events stay with the first hardware event of their group. */
static void gather_group(struct pmu_context *context, const struct evsel *first,
			 const struct evsel *end)
{
	const struct evsel *host = first;
	bool hosts;

	while (host + 1 < end && !host->constraints->nr_targets)
		host++;
	hosts = host->constraints->nr_targets &&
		host->constraints->targets->encoding.pmu == context->pmu;
	for (const struct evsel *evsel = first; evsel < end; evsel++)
		if (evsel->constraints->software
			    ? hosts
			    : constraints_target(evsel->constraints, context->pmu) != NULL)
			append(context, evsel);
}

static bool is_lone_topdown(const struct pmu_context *context, size_t index)
{
	const struct evsel *evsel = &context->request->evsels[index];

	return request_is_lone_topdown(context->request, index) &&
	       evsel->constraints->targets->encoding.pmu == context->pmu;
}

/* Return: the end of the option, all of whose lone topdown events now follow the one at @first. */
static size_t gather_topdown(struct pmu_context *context, size_t first)
{
	const struct evsel *evsels = context->request->evsels;
	size_t i;

	for (i = first; i < context->request->count && evsels[i].option == evsels[first].option;
	     i++)
		if (is_lone_topdown(context, i))
			append(context, &evsels[i]);
	return i;
}

static bool has_lone_topdown(const struct pmu_context *context, unsigned int option)
{
	for (size_t i = 0; i < context->request->count; i++)
		if (context->request->evsels[i].option == option && is_lone_topdown(context, i))
			return true;
	return false;
}

/*
 * A quirk of perf's sorting: in a list with a lone topdown event, a group that topdown events lead
 * also takes those of the next group. @first leads the newest group, and @host the one before it,
 * or is NO_HOST. Return: the host for the next group.
 */
static size_t hand_over_topdown(struct pmu_context *context, size_t host, size_t first)
{
	const struct group_member *members = context->members;
	size_t end = first;

	while (end < context->nr_members && members[end].evsel->constraints->rank != RANK_OTHER)
		end++;
	if (end == first)
		return NO_HOST;
	if (host == NO_HOST || members[host].evsel->option != members[first].evsel->option ||
	    !has_lone_topdown(context, members[first].evsel->option))
		return first;
	form_group(context, host, end);
	form_group(context, end, context->nr_members);
	return end == context->nr_members ? host : NO_HOST;
}

/* A hybrid's other cores matter only to events that name them. */
static bool is_wanted(const struct plan_request *request, unsigned int pmu)
{
	for (size_t i = 0; i < request->count; i++) {
		const struct constraints *constraints = request->evsels[i].constraints;

		if (constraints_target(constraints, pmu) &&
		    (pmu != PMU_OTHER_CORE || constraints->nr_targets == 1))
			return true;
	}
	return false;
}

bool pmu_context_gather(struct pmu_context *context, const struct plan_request *request,
			unsigned int pmu, struct pool *pool)
{
	size_t gathered_until = 0, host = NO_HOST;

	*context =
		(struct pmu_context){ .request = request, .pool = pool, .pmu = pmu, .nr_alike = 1 };
	if (!is_wanted(request, pmu) || !machine_pmu(request->machine, pmu, &context->info))
		return false;
	context->members = pool_array(pool, request->count + 1, sizeof(*context->members));
	if (request->watchdog && constraints_target(request->watchdog, pmu)) {
		struct evsel watchdog = { .constraints = request->watchdog,
					  .pinned = true,
					  .of_others = true };

		append(context, pool_copy(pool, &watchdog, 1, sizeof(watchdog)));
		form_group(context, 0, 1);
	}
	for_each_evsel_group(first, end, request) {
		size_t leader = context->nr_members;

		if (!is_lone_topdown(context, first))
			gather_group(context, &request->evsels[first], &request->evsels[end]);
		else if (first >= gathered_until)
			gathered_until = gather_topdown(context, first);
		else
			continue;
		form_group(context, leader, context->nr_members);
		host = hand_over_topdown(context, host, leader);
	}
	return true;
}

struct linux_obstacle pmu_context_obstacle(const struct pmu_context *context,
					   struct group_member *const *members, size_t nr_on,
					   size_t count, bool at_open)
{
	struct hw_event group[NR_COUNTER_BITS];
	struct assignment assignment;
	size_t size = 0;

	assignment_start(&assignment, context->info.counters, !at_open);
	for (size_t i = 0; i < count && size < NR_COUNTER_BITS; i++) {
		group[size] = hw_event_for(target_constraint(members[i]->target), i);
		if (i < nr_on)
			assignment_add(&assignment, group, 1);
		else if (group[size].constraint->counters)
			size++;
	}
	return size ? assignment_obstacle(&assignment, group, size) : (struct linux_obstacle){ 0 };
}

bool linux_accepts(const struct pmu_context *context, struct group_member *const *group,
		   size_t count)
{
	return !group[count - 1]->target ||
	       !pmu_context_obstacle(context, group, 0, count, true).kind;
}

static enum opening try_member(const struct pmu_context *context, struct group_member *const *group,
			       size_t count, group_check *fits)
{
	const struct group_member *member = group[count - 1];
	const struct pmu_target *target = member->target;

	if (count > 1 && (member->evsel->pinned || member->evsel->exclusive))
		return REFUSED_NOT_LEADER;
	if (target && target->refusal)
		return REFUSED_ALWAYS;
	if (target && target->needs_slots && !(group[0]->target && group[0]->target->is_slots))
		return REFUSED_NO_SLOTS;
	return fits(context, group, count) ? OPENED : REFUSED_NO_ROOM;
}

static bool breaks_up_group(const struct group_member *member)
{
	return member->evsel->weak && !member->leads &&
	       !(member->opening == REFUSED_ALWAYS && member->target->absent);
}

static void enter_group(struct pmu_context *context, size_t count)
{
	struct rotation *rotation = &context->rotation;
	const struct evsel *leader = context->member_of[rotation->nr_hw_events]->evsel;
	bool cpu_wide =
		leader->of_others || context->request->cpu_wide || context->pmu >= PMU_FIRST_BOX;
	enum group_list pinned = cpu_wide ? CPU_PINNED : TASK_PINNED;
	enum group_list flexible = cpu_wide ? CPU_FLEXIBLE : TASK_FLEXIBLE;
	size_t first = rotation->nr_hw_events;
	bool takes_counters = false;

	for (size_t id = first; id < first + count; id++) {
		rotation->hw_events[id] =
			hw_event_for(target_constraint(context->member_of[id]->target), id);
		takes_counters |= context->member_of[id]->target != NULL;
	}
	if (!takes_counters)
		return;
	for (size_t id = first; id < first + count; id++)
		context->member_of[id]->group = rotation->nr_groups;
	rotation->nr_hw_events += count;
	rotation->groups[rotation->nr_groups++] = (struct rotating_group){
		.first = first,
		.count = count,
		.list = leader->pinned ? pinned : flexible,
		.exclusive = leader->exclusive,
	};
}

/* Return: false if it is a weak group that perf closes again. */
static bool open_group(struct pmu_context *context, struct group_member *first,
		       struct group_member *end, group_check *fits)
{
	struct group_member **group = &context->member_of[context->rotation.nr_hw_events];
	const struct group_member *refused_sibling = NULL;
	size_t count = 0;

	for (struct group_member *member = first; member < end; member++) {
		group[count] = member;
		member->opening = try_member(context, group, count + 1, fits);
		if (member->opening == OPENED) {
			count++;
			continue;
		}
		if (!member->fell_apart && breaks_up_group(member))
			return false;
		refused_sibling = refused_sibling ? refused_sibling : member;
		if (member == first)
			break;
	}
	if (refused_sibling == first && end - first > 1 && !first->evsel->of_others &&
	    !context->fatal)
		context->fatal = first;
	for (struct group_member *member = first; member < end; member++)
		member->refused_sibling = refused_sibling;
	if (count)
		enter_group(context, count);
	return true;
}

/* Topdown events, which come first, stay with their leader. */
static void break_up(struct group_member *first, struct group_member *end)
{
	for (struct group_member *member = first; member < end; member++) {
		member->fell_apart = true;
		member->leads |= member->evsel->constraints->rank == RANK_OTHER;
	}
}

static void open_groups(struct pmu_context *context, bool fallen_apart, bool of_others,
			group_check *fits)
{
	struct group_member *last = context->members + context->nr_members;

	for (struct group_member *first = context->members, *end; first < last; first = end) {
		for (end = first + 1; end < last && !end->leads; end++)
			;
		if (first->fell_apart == fallen_apart && first->evsel->of_others == of_others &&
		    !open_group(context, first, end, fits))
			break_up(first, end);
	}
}

void pmu_context_open(struct pmu_context *context, group_check *fits)
{
	struct rotation *rotation = &context->rotation;

	rotation->counters = context->info.counters;
	rotation->hw_events =
		pool_array(context->pool, context->nr_members, sizeof(*rotation->hw_events));
	rotation->groups =
		pool_array(context->pool, context->nr_members, sizeof(*rotation->groups));
	context->member_of =
		pool_array(context->pool, context->nr_members, sizeof(struct group_member *));
	open_groups(context, false, true, fits);
	open_groups(context, true, true, fits);
	open_groups(context, false, false, fits);
	open_groups(context, true, false, fits);
}
