/* SPDX-License-Identifier: MIT */
/* perf's side: it splits groups by PMU, sorts topdown events, and reopens weak groups. */
#include "plan/pmu_context.h"

#define NO_HOST SIZE_MAX

static const struct demand no_demand;

static void append(struct lane *lane, const struct entry *entry)
{
	lane->members[lane->nr_members++] = (struct member){
		.entry = entry,
		.target = needs_target(entry->needs, lane->pmu),
		.group = NO_GROUP,
	};
}

static void form_group(struct lane *lane, size_t first, size_t end)
{
	for (size_t i = first + 1; i < end; i++) {
		struct member member = lane->members[i];
		size_t place = i;

		for (; place > first &&
		       lane->members[place - 1].entry->needs->rank > member.entry->needs->rank;
		     place--)
			lane->members[place] = lane->members[place - 1];
		lane->members[place] = member;
	}
	for (size_t i = first; i < end; i++)
		lane->members[i].leads = i == first;
}

/* Software events stay with the first hardware event of their group. */
static void gather_group(struct lane *lane, const struct entry *first, const struct entry *end)
{
	const struct entry *host = first;
	bool hosts;

	while (host + 1 < end && !host->needs->nr_targets)
		host++;
	hosts = host->needs->nr_targets && host->needs->targets->encoding.pmu == lane->pmu;
	for (const struct entry *entry = first; entry < end; entry++)
		if (entry->needs->software ? hosts : needs_target(entry->needs, lane->pmu) != NULL)
			append(lane, entry);
}

static bool is_lone_topdown(const struct lane *lane, size_t index)
{
	const struct entry *entry = &lane->request->entries[index];

	return request_is_lone_topdown(lane->request, index) &&
	       entry->needs->targets->encoding.pmu == lane->pmu;
}

/* Return: the end of the option, all of whose lone topdown events now follow the one at @first. */
static size_t gather_topdown(struct lane *lane, size_t first)
{
	const struct entry *entries = lane->request->entries;
	size_t i;

	for (i = first; i < lane->request->count && entries[i].option == entries[first].option; i++)
		if (is_lone_topdown(lane, i))
			append(lane, &entries[i]);
	return i;
}

static bool has_lone_topdown(const struct lane *lane, unsigned int option)
{
	for (size_t i = 0; i < lane->request->count; i++)
		if (lane->request->entries[i].option == option && is_lone_topdown(lane, i))
			return true;
	return false;
}

/*
 * In a list with a lone topdown event, a group that topdown events lead also gets those of the next
 * group. @host leads the group before the newest, which @first leads, or is NO_HOST.
 * Return: the host for the group after that.
 */
static size_t hand_over_topdown(struct lane *lane, size_t host, size_t first)
{
	const struct member *members = lane->members;
	size_t end = first;

	while (end < lane->nr_members && members[end].entry->needs->rank != RANK_OTHER)
		end++;
	if (end == first)
		return NO_HOST;
	if (host == NO_HOST || members[host].entry->option != members[first].entry->option ||
	    !has_lone_topdown(lane, members[first].entry->option))
		return first;
	form_group(lane, host, end);
	form_group(lane, end, lane->nr_members);
	return end == lane->nr_members ? host : NO_HOST;
}

/* A hybrid's other cores matter only to events that name them. */
static bool is_wanted(const struct request *request, unsigned int pmu)
{
	for (size_t i = 0; i < request->count; i++) {
		const struct needs *needs = request->entries[i].needs;

		if (needs_target(needs, pmu) && (pmu != PMU_OTHER_CORE || needs->nr_targets == 1))
			return true;
	}
	return false;
}

bool lane_gather(struct lane *lane, const struct request *request, unsigned int pmu,
		 struct pool *pool)
{
	size_t gathered_until = 0, host = NO_HOST;

	*lane = (struct lane){ .request = request, .pool = pool, .pmu = pmu, .nr_alike = 1 };
	if (!is_wanted(request, pmu) || !machine_pmu(request->machine, pmu, &lane->info))
		return false;
	lane->members = pool_array(pool, request->count + 1, sizeof(*lane->members));
	if (request->watchdog && needs_target(request->watchdog, pmu)) {
		struct entry watchdog = { .needs = request->watchdog,
					  .pinned = true,
					  .of_others = true };

		append(lane, pool_copy(pool, &watchdog, 1, sizeof(watchdog)));
		form_group(lane, 0, 1);
	}
	for (size_t first = 0, end; first < request->count; first = end) {
		size_t leader = lane->nr_members;

		end = request_group_end(request, first);
		if (!is_lone_topdown(lane, first))
			gather_group(lane, &request->entries[first], &request->entries[end]);
		else if (first >= gathered_until)
			gathered_until = gather_topdown(lane, first);
		else
			continue;
		form_group(lane, leader, lane->nr_members);
		host = hand_over_topdown(lane, host, leader);
	}
	return true;
}

static struct seat seat_of(const struct member *member, size_t id)
{
	return seat_for(member->target ? &member->target->demand : &no_demand, id);
}

struct obstacle lane_obstacle(const struct lane *lane, struct member *const *members, size_t nr_on,
			      size_t count, bool at_open)
{
	struct seat group[NR_COUNTER_BITS];
	struct seating seating;
	size_t size = 0;

	seating_start(&seating, lane->info.counters, !at_open);
	for (size_t i = 0; i < count && size < NR_COUNTER_BITS; i++) {
		group[size] = seat_of(members[i], i);
		if (i < nr_on)
			seating_add(&seating, group, 1);
		else if (group[size].demand->counters)
			size++;
	}
	return size ? seating_obstacle(&seating, group, size) : (struct obstacle){ 0 };
}

bool linux_accepts(const struct lane *lane, struct member *const *group, size_t count)
{
	return !group[count - 1]->target || !lane_obstacle(lane, group, 0, count, true).kind;
}

static enum opening try_member(const struct lane *lane, struct member *const *group, size_t count,
			       group_check *fits)
{
	const struct member *member = group[count - 1];
	const struct target *target = member->target;

	if (count > 1 && (member->entry->pinned || member->entry->exclusive))
		return REFUSED_NOT_LEADER;
	if (target && target->refusal)
		return REFUSED_ALWAYS;
	if (target && target->needs_slots && !(group[0]->target && group[0]->target->is_slots))
		return REFUSED_NO_SLOTS;
	return fits(lane, group, count) ? OPENED : REFUSED_NO_ROOM;
}

static bool breaks_up_group(const struct member *member)
{
	return member->entry->weak && !member->leads &&
	       !(member->opening == REFUSED_ALWAYS && member->target->absent);
}

static void enter_group(struct lane *lane, size_t count)
{
	struct rotation *rotation = &lane->rotation;
	const struct entry *leader = lane->seated[rotation->nr_seats]->entry;
	bool cpu_wide = leader->of_others || lane->request->cpu_wide || lane->pmu >= PMU_FIRST_BOX;
	enum group_list pinned = cpu_wide ? CPU_PINNED : TASK_PINNED;
	enum group_list flexible = cpu_wide ? CPU_FLEXIBLE : TASK_FLEXIBLE;
	size_t first = rotation->nr_seats;
	bool takes_counters = false;

	for (size_t id = first; id < first + count; id++) {
		rotation->seats[id] = seat_of(lane->seated[id], id);
		takes_counters |= lane->seated[id]->target != NULL;
	}
	if (!takes_counters)
		return;
	for (size_t id = first; id < first + count; id++)
		lane->seated[id]->group = rotation->nr_groups;
	rotation->nr_seats += count;
	rotation->groups[rotation->nr_groups++] = (struct rotating_group){
		.first = first,
		.count = count,
		.list = leader->pinned ? pinned : flexible,
		.exclusive = leader->exclusive,
	};
}

/* Return: false if it is a weak group that perf closes again. */
static bool open_group(struct lane *lane, struct member *first, struct member *end,
		       group_check *fits)
{
	struct member **group = &lane->seated[lane->rotation.nr_seats];
	const struct member *spoiler = NULL;
	size_t count = 0;

	for (struct member *member = first; member < end; member++) {
		group[count] = member;
		member->opening = try_member(lane, group, count + 1, fits);
		if (member->opening == OPENED) {
			count++;
			continue;
		}
		if (!member->fell_apart && breaks_up_group(member))
			return false;
		spoiler = spoiler ? spoiler : member;
		if (member == first)
			break;
	}
	if (spoiler == first && end - first > 1 && !first->entry->of_others && !lane->fatal)
		lane->fatal = first;
	for (struct member *member = first; member < end; member++)
		member->spoiler = spoiler;
	if (count)
		enter_group(lane, count);
	return true;
}

/* Topdown events, which come first, stay with their leader. */
static void break_up(struct member *first, struct member *end)
{
	for (struct member *member = first; member < end; member++) {
		member->fell_apart = true;
		member->leads |= member->entry->needs->rank == RANK_OTHER;
	}
}

static void open_groups(struct lane *lane, bool fallen_apart, bool of_others, group_check *fits)
{
	struct member *last = lane->members + lane->nr_members;

	for (struct member *first = lane->members, *end; first < last; first = end) {
		for (end = first + 1; end < last && !end->leads; end++)
			;
		if (first->fell_apart == fallen_apart && first->entry->of_others == of_others &&
		    !open_group(lane, first, end, fits))
			break_up(first, end);
	}
}

void lane_open(struct lane *lane, group_check *fits)
{
	struct rotation *rotation = &lane->rotation;

	rotation->counters = lane->info.counters;
	rotation->seats = pool_array(lane->pool, lane->nr_members, sizeof(*rotation->seats));
	rotation->groups = pool_array(lane->pool, lane->nr_members, sizeof(*rotation->groups));
	lane->seated = pool_array(lane->pool, lane->nr_members, sizeof(struct member *));
	open_groups(lane, false, true, fits);
	open_groups(lane, true, true, fits);
	open_groups(lane, false, false, fits);
	open_groups(lane, true, false, fits);
}
