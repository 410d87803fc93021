/* SPDX-License-Identifier: MIT */
/* Regroups events for --pack: each PMU's groups become a bin packing, and each bin a new group. */
#include "plan/pack.h"

#include "plan/capacity.h"

#include <limits.h>
#include <string.h>

#define NO_SET SIZE_MAX

/* The work on one PMU. */
struct packer {
	const struct plan_request *request;
	struct packing *packing;
	struct pool *pool;
	struct capacity capacity;
	const struct constraints *slots; /* the request's own if it has any */
	struct item_set *sets;
	size_t nr_sets;
	size_t *set_of; /* for each evsel, or NO_SET */
	uint32_t *item_of;
};

/* A sum of boxes is packed as the first of them is. */
static unsigned int pmu_of(const struct constraints *constraints)
{
	return constraints->targets->encoding.pmu;
}

/* Return: the first of the group's events that takes a counter, or NULL. */
static const struct constraints *host_of(const struct plan_request *request, size_t first,
					 size_t end)
{
	for (size_t i = first; i < end; i++)
		if (can_open(request->evsels[i].constraints))
			return request->evsels[i].constraints;
	return NULL;
}

static bool is_for_pmu(const struct packer *packer, size_t index, const struct constraints *host)
{
	const struct evsel *evsel = &packer->request->evsels[index];

	if (packer->packing->evsels[index].as == PACKED_AS_GIVEN)
		return false;
	if (evsel->constraints->software)
		return host && pmu_of(host) == packer->capacity.pmu;
	return can_open(evsel->constraints) && pmu_of(evsel->constraints) == packer->capacity.pmu;
}

static bool needs_slots(const struct packer *packer, size_t index)
{
	const struct constraints *constraints = packer->request->evsels[index].constraints;

	return constraints->nr_targets && constraints->targets->needs_slots;
}

/* Return: false if the evsels at @indexes fit in no group together. */
static bool add_set(struct packer *packer, const size_t *indexes, size_t count, enum packed_as as)
{
	struct item_set set = { pool_array(packer->pool, 2 * count + 1, sizeof(uint32_t)), 0 };
	bool has_metrics = false, has_slots = false;

	for (size_t i = 0; i < count; i++) {
		const struct constraints *constraints =
			packer->request->evsels[indexes[i]].constraints;

		packer->item_of[indexes[i]] = capacity_add(&packer->capacity, &set, constraints);
		has_metrics |= needs_slots(packer, indexes[i]);
		has_slots |= constraints->nr_targets && constraints->targets->is_slots;
	}
	if (has_metrics && !has_slots)
		capacity_add(&packer->capacity, &set, packer->slots);
	if (!capacity_accepts(&packer->capacity, &set))
		return false;
	for (size_t i = 0; i < count; i++) {
		packer->set_of[indexes[i]] = packer->nr_sets;
		packer->packing->evsels[indexes[i]].as = as;
	}
	packer->sets[packer->nr_sets++] = set;
	return true;
}

/* Single events are the easiest to pack. Topdown metrics, which are free, stay together. */
static void split_set(struct packer *packer, size_t *indexes, size_t count)
{
	size_t nr_metrics = 0;

	for (size_t i = 0; i < count; i++) {
		if (needs_slots(packer, indexes[i]))
			indexes[nr_metrics++] = indexes[i];
		else if (!packer->request->evsels[indexes[i]].constraints->software)
			add_set(packer, &indexes[i], 1, PACKED_APART);
	}
	if (nr_metrics && !add_set(packer, indexes, nr_metrics, PACKED_APART))
		for (size_t i = 0; i < nr_metrics; i++)
			add_set(packer, &indexes[i], 1, PACKED_APART);
}

static void find_sets(struct packer *packer)
{
	const struct plan_request *request = packer->request;
	size_t *indexes = pool_array(packer->pool, request->count, sizeof(*indexes));

	for (size_t i = request->count; i--;) {
		const struct constraints *constraints = request->evsels[i].constraints;

		packer->set_of[i] = NO_SET;
		if (can_open(constraints) && constraints->targets->is_slots)
			packer->slots = constraints;
	}
	for_each_evsel_group(first, end, request) {
		const struct constraints *host;
		size_t count = 0;

		host = host_of(request, first, end);
		for (size_t i = first; i < end; i++)
			if (is_for_pmu(packer, i, host))
				indexes[count++] = i;
		if (count && !add_set(packer, indexes, count, PACKED_WITH_SET))
			split_set(packer, indexes, count);
	}
}

/* perf would merge a lone topdown event with other groups, so such an event gets company. */
static void fill_last_group(struct packer *packer)
{
	struct plan_request *packed = &packer->packing->request;
	const struct constraints *lone = packed->evsels[packed->count - 1].constraints;

	if (!request_is_lone_topdown(packed, packed->count - 1))
		return;
	for (size_t i = 0; i < packer->request->count; i++) {
		const struct constraints *constraints = packer->request->evsels[i].constraints;

		if (constraints == lone || constraints->rank == RANK_OTHER)
			continue;
		request_add(packed,
			    &(struct evsel){ .constraints = constraints_of_dummy(packed->machine),
					     .joins_group = true,
					     .is_filler = true });
		return;
	}
}

static void add_group(struct packer *packer, const size_t *bin_of, size_t bin, size_t *copy_of,
		      struct item_set *group)
{
	struct packing *packing = packer->packing;

	group->count = 0;
	for (size_t i = 0; i < packer->nr_sets; i++) {
		for (size_t j = 0; bin_of[i] == bin && j < packer->sets[i].count; j++) {
			const struct constraints *constraints =
				packer->capacity.items[packer->sets[i].items[j]].constraints;

			if (constraints)
				capacity_add(&packer->capacity, group, constraints);
		}
	}
	capacity_sort(&packer->capacity, group);
	for (size_t i = 0; i < group->count && packer->capacity.items[group->items[i]].constraints;
	     i++) {
		copy_of[group->items[i]] = packing->request.count;
		request_add(
			&packing->request,
			&(struct evsel){
				.constraints = packer->capacity.items[group->items[i]].constraints,
				.joins_group = i > 0 });
	}
	fill_last_group(packer);
	for (size_t i = 0; i < packer->request->count; i++)
		if (packer->set_of[i] != NO_SET && bin_of[packer->set_of[i]] == bin)
			packing->evsels[i].copy = copy_of[packer->item_of[i]];
}

static void pack_pmu(const struct plan_request *request, struct packing *packing, unsigned int pmu)
{
	struct pool pool = { 0 };
	struct packer packer = {
		.request = request,
		.packing = packing,
		.pool = &pool,
		.slots = constraints_of_slots(request->machine, pmu),
		.sets = pool_array(&pool, request->count, sizeof(struct item_set)),
		.set_of = pool_array(&pool, request->count, sizeof(size_t)),
		.item_of = pool_array(&pool, request->count, sizeof(uint32_t)),
	};
	size_t *bin_of = pool_array(&pool, request->count, sizeof(*bin_of)), *copy_of;
	struct bin_problem problem;
	size_t bound, nr_bins;
	struct item_set group;

	capacity_start(&packer.capacity, request, pmu, &pool);
	find_sets(&packer);
	capacity_describe(&packer.capacity, &problem, &pool);
	problem.sets = packer.sets;
	problem.nr_sets = packer.nr_sets;
	bound = bins_lower_bound(&problem, &pool);
	nr_bins = bins_pack(&problem, bound, bin_of, &pool);

	copy_of = pool_array(&pool, problem.nr_items, sizeof(*copy_of));
	group.items = pool_array(&pool, problem.nr_items, sizeof(*group.items));
	for (size_t bin = 0; bin < nr_bins; bin++)
		add_group(&packer, bin_of, bin, copy_of, &group);
	packing->nr_groups += nr_bins;
	packing->lower_bound += bound;
	pool_free(&pool);
}

static void keep(const struct plan_request *request, struct packing *packing, size_t index,
		 bool alone)
{
	struct evsel *copy = request_add(&packing->request, &request->evsels[index]);

	copy->joins_group &= !alone;
	copy->option = copy->of_others;
	packing->evsels[index] =
		(struct packed_evsel){ PACKED_AS_GIVEN, packing->request.count - 1 };
}

static void keep_whole_groups(const struct plan_request *request, struct packing *packing)
{
	for_each_evsel_group(first, end, request) {
		const struct evsel *leader = &request->evsels[first];

		for (size_t i = first; i < end; i++) {
			packing->evsels[i].as = PACKED_NOWHERE;
			if (leader->of_others || leader->pinned || leader->exclusive)
				keep(request, packing, i, false);
		}
	}
}

/* What takes no counter and is in no group follows alone, once. */
static void keep_loners(const struct plan_request *request, struct packing *packing)
{
	size_t first_loner = packing->request.count;

	for (size_t i = 0; i < request->count; i++) {
		const struct constraints *constraints = request->evsels[i].constraints;
		size_t copy = first_loner;

		if (packing->evsels[i].as != PACKED_NOWHERE || constraints->nr_targets ||
		    event_is_uncore(constraints->event))
			continue;
		while (copy < packing->request.count &&
		       strcmp(packing->request.evsels[copy].constraints->spelling,
			      constraints->spelling) != 0)
			copy++;
		if (copy == packing->request.count)
			keep(request, packing, i, true);
		packing->evsels[i] = (struct packed_evsel){ PACKED_AS_GIVEN, copy };
	}
}

/* Return: the lowest PMU from @from up that has something to pack, or UINT_MAX. */
static unsigned int next_pmu(const struct plan_request *request, unsigned int from)
{
	unsigned int next = UINT_MAX;

	for (size_t i = 0; i < request->count; i++) {
		const struct constraints *constraints = request->evsels[i].constraints;

		if (can_open(constraints) && pmu_of(constraints) >= from &&
		    pmu_of(constraints) < next)
			next = pmu_of(constraints);
	}
	return next;
}

struct packing pack(const struct plan_request *request)
{
	struct packing packing = {
		.request = request_emptied(request),
		.evsels = pool_array(request->machine->pool, request->count,
				     sizeof(struct packed_evsel)),
	};

	keep_whole_groups(request, &packing);
	packing.first_packed = packing.request.count;
	for (unsigned int pmu = next_pmu(request, 0); pmu != UINT_MAX;
	     pmu = next_pmu(request, pmu + 1))
		pack_pmu(request, &packing, pmu);
	packing.end_packed = packing.request.count;
	keep_loners(request, &packing);
	return packing;
}
