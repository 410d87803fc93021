/* SPDX-License-Identifier: MIT */
/* What the opaque uncore structs hold, and what the uncore's files offer to each other. */
#ifndef DRIVER_UNCORE_STATE_H
#define DRIVER_UNCORE_STATE_H

#include "../core/abi.h"
#include "../core/assign.h"
#include "../core/cpuid.h"
#include "../core/queue.h"
#include "types.h"

#define AMD_PERFMON_LEAF 0x80000022

#define NO_CPU	     (-1)
#define FIXED	     PMUKIT_COUNTER_FIXED(0)
#define FREE_RUNNING (NR_COUNTERS - 1) /* stands for a counter, but any number can share it */

struct obstacle {
	const struct event *event;
	const struct event *rival;
	uint64_t counters;
	uint64_t bits;
	uint32_t error;
};

struct event {
	struct turn turn;	  /* leaders only; it is first, so that a turn is its event */
	struct obstacle obstacle; /* leaders only */
	bool added;		  /* leaders only */
	bool pinned;

	struct box *box;
	struct event *leader;
	struct event *next_member;

	uint64_t config;
	uint64_t counters;
	uint64_t filter_mask; /* the fields that it obeys, but for a band, which never clashes */
	uint64_t filter[FILTER_WORDS];
	uint32_t free_running_offset;

	bool running;
	bool may_be_short;
	uint8_t counter; /* where it is or last was */
	uint8_t target;	 /* where the schedule wants it, or NO_COUNTER */
	uint64_t count;
	uint64_t previous; /* the counter, as last read or written */
	uint64_t folded_at;
	uint64_t running_ns;
	uint64_t enabled_ns; /* while it is added, the time so far less the clock */
};

/* A package or an L3 cache: the boxes that have one owner. */
struct domain {
	struct pmukit_uncore *uncore;
	struct box *boxes;
	struct box *end;
	int32_t owner;
	bool surveyed; /* one of its own CPUs has been asked for CPUID */
	bool enabled;  /* by the part's global control */
	uint8_t nr_tables;
	uint16_t global_freezes[MAX_TABLES]; /* each table's MSR that stops all its boxes, or 0 */
};

struct box {
	const struct box_type *type; /* NULL if this package lacks it */
	struct domain *domain;
	uint64_t base;	      /* an MSR offset, a PCI function or a physical address */
	uint64_t listed_at;   /* a discovery table's address for it, even if it is hidden; or 0 */
	uint16_t id;	      /* in that table */
	uint16_t pci_offset;  /* of its registers in its function, where a table gives that */
	uint32_t filter_site; /* where the filter is a PCI function of its own */
	bool has_filter_site;
	bool taken; /* its registers are in a state of the driver's making */
	uint8_t number;
	uint64_t counters;
	uint64_t filter[FILTER_WORDS]; /* as last written */
	struct turn *pinned;
	struct turn *flexible;
	uint64_t turn_began;
	uint64_t poll_at;
	uint64_t rotate_at;
};

enum {
	PACKAGE,
	L3,
	NR_DOMAINS
};

struct cpu {
	struct domain *domains[NR_DOMAINS];
	uint64_t deadline; /* of its timer */
	bool online;
};

struct pmu {
	const struct box *example; /* the box of some package */
	uint8_t domain;
	uint16_t slot;
};

/* What the discovery tables have said. */
struct discovery {
	struct box_type types[MAX_TYPES];
	uint64_t refused_types; /* a mask of those */
	bool refused;
	char problem[120];
};

/* The arrays follow it in the caller's storage. */
struct pmukit_uncore {
	struct pmukit_uncore_host host;
	void *context;
	struct part part;
	struct discovery tables;
	uint32_t nr_cpus;
	uint32_t nr_cores;
	uint32_t nr_packages;
	uint32_t nr_domains; /* the packages, then the L3 caches */
	uint32_t nr_pmus;
	uint32_t rotation_ns;
	uint64_t pci_segments; /* a mask */
	bool reserves_busy;
	struct cpu *cpus;
	struct domain *domains;
	struct pmu pmus[MAX_BOXES + 1];
};

#define for_each_member(member, leader) \
	for (struct event * (member) = (leader); (member); (member) = (member)->next_member)

#define for_each_group(leader, box) \
	for (struct event * (leader) = first_group(box); (leader); (leader) = next_group(leader))

#define for_each_box(box, domain) \
	for (struct box * (box) = (domain)->boxes; (box) != (domain)->end; (box)++)

/* Groups come in the order in which they get counters. */
static inline struct event *first_group(const struct box *box)
{
	return (struct event *)(box->pinned ? box->pinned : box->flexible);
}

static inline struct event *next_group(const struct event *leader)
{
	return (struct event *)(leader->pinned && !leader->turn.next ? leader->box->flexible
								     : leader->turn.next);
}

static inline uint64_t now_ns(const struct pmukit_uncore *uncore)
{
	return uncore->host.now_ns(uncore->context);
}

/* Half the time in which a counter of this type could wrap. */
static inline uint64_t poll_interval(const struct box_type *type)
{
	return BIT(type->width - 1) * 1000 / type->top_rate;
}

/* access.c. All of these run on the box's owner. */
uint64_t pk_box_read_control(const struct box *box, uint32_t offset);
uint64_t pk_box_read_counter(const struct box *box, uint32_t offset);
void pk_box_write(const struct box *box, uint32_t offset, uint64_t value);
void pk_box_write_filter(const struct box *box, uint32_t offset, uint32_t value);
void pk_domain_enable(struct domain *domain, bool on);

/* discover.c */
void pk_uncore_discover(struct pmukit_uncore *uncore, uint32_t cpu);
void pk_uncore_survey(struct pmukit_uncore *uncore, uint32_t cpu);

/* pmu.c */
void pk_uncore_publish(struct pmukit_uncore *uncore);
/* Returns 0, or the error for a box that does not exist or has no owner. */
int pk_uncore_locate(const struct pmukit_uncore *uncore, uint32_t pmu, uint32_t cpu,
		     struct box **box);

/* filter.c */
bool pk_filter_prepare(struct event *event, const struct pmukit_uncore_attr *attr,
		       struct obstacle *obstacle);
/* Returns the bits on which the two disagree. */
uint64_t pk_filter_clash(const struct event *event, const struct event *other);
/* Serves the events that have a target. With @force, unchanged registers are written too. */
void pk_filter_commit(struct box *box, bool force);

/* counter.c */
void pk_event_fold(struct event *event, uint64_t now);
/* Whether the box is to be left to someone else. */
bool pk_box_is_reserved(const struct box *box);
/* Brings every event of the box to its target. */
void pk_box_commit(struct box *box, uint64_t now);
void pk_box_give_back(struct box *box);

/* schedule.c */
bool pk_group_fits_alone(struct event *leader, struct obstacle *obstacle);
void pk_box_add(struct event *leader, struct obstacle *obstacle);
void pk_box_remove(struct event *leader);
void pk_box_resume(struct box *box, uint64_t now);
/* Stops every group, which then waits for an owner. */
void pk_box_suspend(struct box *box, uint64_t now);
void pk_box_serve_timer(struct box *box, uint64_t now);

/* owner.c */
enum cross_call_kind {
	CROSS_CALL_ADD,
	CROSS_CALL_REMOVE,
	CROSS_CALL_READ,
	CROSS_CALL_WHY,
	CROSS_CALL_ARRIVE,
	CROSS_CALL_LEAVE,
	CROSS_CALL_RELEASE,
	CROSS_CALL_SET_TIMER,
};

/* Work that only one CPU may do. */
struct cross_call {
	enum cross_call_kind kind;
	int32_t cpu; /* with NO_CPU it is done on the spot, and touches no register */
	struct pmukit_uncore *uncore;
	struct domain *domain;
	struct event *event;
	struct obstacle obstacle;
	struct pmukit_uncore_reading reading;
};

void pk_run_cross_call(struct cross_call *call);

#endif
