/* SPDX-License-Identifier: MIT */
/* Builds each candidate remedy as a request of its own, and scores Linux's shares for it. */
#include "plan/remedies.h"

#include "base/minmax.h"
#include "plan/pack.h"

#define NOTICEABLE 0.005

/* Another order is looked for among so many groups, by playing so many of them in all. */
#define MAX_REORDERED 64
#define ORDER_EFFORT  40000

const char *remedy_kind_name(enum remedy_kind kind)
{
	static const char *const names[] = { "order",	 "pin", "apart", "groups",
					     "watchdog", "smt", "runs" };

	return names[kind];
}

static bool is_scored(const struct evsel *evsel)
{
	return !evsel->of_others && can_open(evsel->constraints);
}

/* With @packing, @prediction is of its request, and the score of the evsels that it came from. */
static struct score score_of(const struct prediction *prediction,
			     const struct plan_request *request, const struct packing *packing)
{
	struct score score = { .least = ALL_THE_TIME };
	size_t scored = 0;

	for (size_t i = 0; i < request->count; i++) {
		double percent = 0;

		if (!is_scored(&request->evsels[i]))
			continue;
		if (!packing || packing->evsels[i].as != PACKED_NOWHERE)
			percent =
				prediction->outcomes[packing ? packing->evsels[i].copy : i].percent;
		scored++;
		score.mean += percent;
		score.uncounted += percent == 0;
		if (percent > 0 && percent < score.least)
			score.least = percent;
	}
	if (scored > score.uncounted)
		score.mean /= (double)(scored - score.uncounted);
	else
		score.least = score.mean = scored ? 0 : ALL_THE_TIME;
	return score;
}

/* Predicts @request, or else its @packing if that is not NULL. */
static struct score try_request(const struct plan_request *request, const struct packing *packing)
{
	struct pool pool = { 0 };
	struct prediction prediction = predict(packing ? &packing->request : request, false, &pool);
	struct score score = score_of(&prediction, request, packing);

	pool_free(&pool);
	return score;
}

/* The worst event decides, since a ratio is as poor as its poorer count. */
static bool is_better(struct score score, struct score other)
{
	if (score.uncounted != other.uncounted)
		return score.uncounted < other.uncounted;
	if (score.least > other.least + NOTICEABLE || score.least < other.least - NOTICEABLE)
		return score.least > other.least;
	return score.mean > other.mean + NOTICEABLE;
}

static bool is_perfect(struct score score)
{
	return !score.uncounted && score.least > ALL_THE_TIME - NOTICEABLE;
}

/* @changed is the new list, or NULL if it stays. */
static void offer(struct remedies *remedies, struct remedy remedy,
		  const struct plan_request *changed)
{
	size_t position = remedies->count;

	if (!is_better(remedy.score, remedies->before))
		return;
	if (changed)
		words_add(&remedy.lists, request_spell(changed, 0, changed->count),
			  changed->machine->pool);
	for (; position && is_better(remedy.score, remedies->list[position - 1].score); position--)
		remedies->list[position] = remedies->list[position - 1];
	remedies->list[position] = remedy;
	remedies->count++;
}

/* A copy in one -e, as it will be printed. */
static struct plan_request copy_of(const struct plan_request *request)
{
	struct plan_request copy = *request;

	copy.evsels = pool_copy(request->machine->pool, request->evsels, request->count,
				sizeof(*copy.evsels));
	copy.nr_allocated = copy.count;
	for (size_t i = 0; i < copy.count; i++)
		copy.evsels[i].option = copy.evsels[i].of_others;
	return copy;
}

/* Counts the groups that are scored. Return: the leader of that at @position, or the end. */
static size_t group_at(const struct plan_request *request, size_t position, size_t *nr_groups)
{
	size_t found = request->count;

	*nr_groups = 0;
	for_each_evsel_group(first, end, request) {
		bool matters = false;

		for (size_t i = first; i < end; i++)
			matters |= is_scored(&request->evsels[i]);
		if (matters && (*nr_groups)++ == position)
			found = first;
	}
	return found;
}

static void add_evsels(struct plan_request *run, const struct plan_request *from, size_t first,
		       size_t end)
{
	for (size_t i = first; i < end; i++)
		request_add(run, &from->evsels[i]);
}

/* Fills @moved with @request, but with the group at @first before the evsel at @before. */
static void move_group(struct plan_request *moved, const struct plan_request *request, size_t first,
		       size_t before)
{
	size_t end = request_group_end(request, first);

	moved->count = 0;
	add_evsels(moved, request, 0, MIN(first, before));
	add_evsels(moved, request, end, before);
	add_evsels(moved, request, first, end);
	add_evsels(moved, request, before, first);
	add_evsels(moved, request, MAX(end, before), request->count);
}

/* Moves one group at a time, for as long as some move helps. */
static void try_orders(struct remedies *remedies, const struct plan_request *request)
{
	struct plan_request best = copy_of(request), moved = copy_of(request);
	struct score score = try_request(&best, NULL);
	size_t count, moves, since_gain = 0;

	group_at(&best, 0, &count);
	if (count < 2 || count > MAX_REORDERED)
		return;
	moves = count * (count + 1);
	for (size_t move = 0; move < ORDER_EFFORT / count && since_gain++ < moves; move++) {
		size_t from = move % count, to = (from + 2 + move / count) % (count + 1);
		struct plan_request swap = best;
		struct score found;

		move_group(&moved, &best, group_at(&best, from, &count),
			   group_at(&best, to, &count));
		found = try_request(&moved, NULL);
		if (!is_better(found, score))
			continue;
		best = moved;
		moved = swap;
		score = found;
		since_gain = 0;
	}
	offer(remedies, (struct remedy){ REMEDY_ORDER, "Change the order", .score = score }, &best);
}

/* Pins each group whose events get at least @percent under the driver's scheduler. */
static struct plan_request with_pins(const struct prediction *prediction, double percent)
{
	struct plan_request pinned = copy_of(prediction->request);

	for_each_evsel_group(first, end, &pinned) {
		struct evsel *leader = &pinned.evsels[first];
		bool pins = is_scored(leader) && !leader->exclusive &&
			    !request_is_lone_topdown(&pinned, first);

		for (size_t i = first; i < end; i++)
			pins &= prediction->outcomes[i].best_percent >= percent;
		leader->pinned |= pins;
	}
	return pinned;
}

/* Pins what the driver runs all the time, since that has no rival; or against other tools, all. */
static void try_pinning(struct remedies *remedies, const struct prediction *prediction)
{
	struct plan_request pinned = with_pins(prediction, ALL_THE_TIME),
			    all = with_pins(prediction, 0);
	struct remedy remedy = { REMEDY_PIN, "Pin the events that compete with no other",
				 .score = try_request(&pinned, NULL) };

	if (all.evsels->of_others && is_better(try_request(&all, NULL), remedy.score)) {
		pinned = all;
		remedy.advice = "Pin the events, so that they go before other tools'";
		remedy.score = try_request(&all, NULL);
	}
	offer(remedies, remedy, &pinned);
}

static bool is_dead(const struct prediction *prediction, size_t first, size_t end)
{
	for (size_t i = first; i < end && !prediction->request->evsels[i].of_others; i++)
		if (prediction->outcomes[i].state != STATE_COUNTED)
			return true;
	return false;
}

/* The groups that are not counted become ordinary ones, or with @apart single events. */
static struct plan_request with_dead_groups_freed(const struct prediction *prediction, bool apart)
{
	const struct plan_request *request = prediction->request;
	struct plan_request freed = copy_of(request);

	for_each_evsel_group(first, end, request) {
		if (!is_dead(prediction, first, end))
			continue;
		for (struct evsel *evsel = &freed.evsels[first]; evsel < &freed.evsels[end];
		     evsel++) {
			evsel->pinned = evsel->exclusive = false;
			evsel->joins_group &= !apart;
		}
	}
	return freed;
}

static void try_apart(struct remedies *remedies, const struct prediction *prediction)
{
	struct plan_request apart = with_dead_groups_freed(prediction, true);

	offer(remedies,
	      (struct remedy){ REMEDY_APART, "Let the uncounted events take turns one by one",
			       .score = try_request(&apart, NULL) },
	      &apart);
}

static const char *regrouping_advice(const struct plan_request *request,
				     const struct packing *packing)
{
	bool splits = false, drops = false;

	for (size_t i = 0; i < request->count; i++) {
		splits |= packing->evsels[i].as == PACKED_APART;
		drops |= packing->evsels[i].as == PACKED_NOWHERE;
	}
	return pool_printf(request->machine->pool, "%s%s",
			   splits ? "Split the groups that are too big" : "Use other groups",
			   drops ? ", without the events that cannot be counted" : "");
}

static void try_watchdog(struct remedies *remedies, const struct plan_request *request)
{
	struct plan_request without = *request;

	without.watchdog = NULL;
	offer(remedies,
	      (struct remedy){ REMEDY_WATCHDOG,
			       "Turn the watchdog off: sudo sysctl kernel.nmi_watchdog=0",
			       .score = try_request(&without, NULL) },
	      NULL);
}

static void try_smt(struct remedies *remedies, const struct plan_request *request)
{
	struct plan_request without = copy_of(request);
	struct machine machine;

	if (!machine_start(&machine, request->machine->part, request->machine->signature, false,
			   request->machine->pool))
		return;
	without.machine = &machine;
	without.watchdog = request->watchdog ? constraints_of_watchdog(&machine) : NULL;
	for (size_t i = 0; i < without.count; i++) {
		const struct constraints *constraints = without.evsels[i].constraints;

		without.evsels[i].option = request->evsels[i].option;
		without.evsels[i].constraints =
			constraints_of(&machine, constraints->event, constraints->may_sample);
	}
	offer(remedies,
	      (struct remedy){ REMEDY_SMT, "Turn SMT off in the firmware",
			       .score = try_request(&without, NULL) },
	      NULL);
}

/* Each group joins the first run in which everything still gets all the time. */
static bool join_run(struct plan_request *run, const struct plan_request *packed, size_t first,
		     size_t end)
{
	size_t before = run->count;

	add_evsels(run, packed, first, end);
	if (is_perfect(try_request(run, NULL)))
		return true;
	run->count = before;
	return false;
}

static void try_runs(struct remedies *remedies, const struct plan_request *request,
		     const struct packing *packing)
{
	const struct plan_request *packed = &packing->request;
	struct pool *pool = request->machine->pool;
	struct plan_request *runs = pool_array(pool, packing->nr_groups, sizeof(*runs));
	struct remedy remedy = { REMEDY_RUNS, .score = { 0, ALL_THE_TIME, ALL_THE_TIME } };
	size_t nr_runs = 0;

	if (packing->nr_groups > MAX_REORDERED)
		return;
	for (size_t i = 0; i < request->count; i++)
		if (is_scored(&request->evsels[i]) && packing->evsels[i].as == PACKED_NOWHERE)
			return;
	for (size_t first = packing->first_packed, end; first < packing->end_packed; first = end) {
		size_t run = 0;

		end = request_group_end(packed, first);
		while (run < nr_runs && !join_run(&runs[run], packed, first, end))
			run++;
		if (run < nr_runs)
			continue;
		runs[nr_runs++] = request_emptied(packed);
		add_evsels(&runs[run], packed, 0, packing->first_packed);
		add_evsels(&runs[run], packed, packing->end_packed, packed->count);
		if (!join_run(&runs[run], packed, first, end))
			return;
	}
	if (nr_runs < 2)
		return;
	for (size_t i = 0; i < nr_runs; i++)
		words_add(&remedy.lists, request_spell(&runs[i], 0, runs[i].count), pool);
	remedy.advice = pool_printf(pool, "Count in %zu runs", nr_runs);
	remedies->list[remedies->count++] = remedy;
}

struct remedies remedies_for(const struct prediction *prediction)
{
	const struct plan_request *request = prediction->request;
	struct remedies remedies = { .before = score_of(prediction, request, NULL) };
	struct packing packing;
	struct plan_request unpinned;

	if (is_perfect(remedies.before))
		return remedies;
	unpinned = with_dead_groups_freed(prediction, false);
	packing = pack(&unpinned);
	try_orders(&remedies, request);
	try_pinning(&remedies, prediction);
	try_apart(&remedies, prediction);
	offer(&remedies,
	      (struct remedy){ REMEDY_GROUPS, regrouping_advice(&unpinned, &packing),
			       .score = try_request(&unpinned, &packing) },
	      &packing.request);
	if (request->watchdog)
		try_watchdog(&remedies, request);
	if (request->machine->smt)
		try_smt(&remedies, request);
	try_runs(&remedies, &unpinned, &packing);
	return remedies;
}
