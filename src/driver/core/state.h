/* SPDX-License-Identifier: MIT */
/* What the opaque public structs hold, and what the core asks of a vendor. */
#ifndef DRIVER_CORE_STATE_H
#define DRIVER_CORE_STATE_H

#include "assign.h"
#include "queue.h"

#include <pmukit/pmukit.h>

#define MAX_BRANCHES 32

struct cpu;
struct swap;

enum trait {
	TRAIT_PAIR = 1 << 0,
	TRAIT_BRS = 1 << 1,
	TRAIT_IBS = 1 << 2,
	TRAIT_PEBS = 1 << 3,
	TRAIT_METRIC = 1 << 4,
	TRAIT_CORRUPTS_SIBLING = 1 << 5,
};

/* Registers, or sets of like registers, that events can share if they want the same value. */
enum shared_kind {
	SHARED_NONE,
	SHARED_OFFCORE,
	SHARED_LOAD_LATENCY,
	SHARED_FRONT_END,
	SHARED_SNOOP_0,
	SHARED_SNOOP_1,
	SHARED_BRANCH_FILTER,
	SHARED_KINDS
};

enum claim_slot {
	CLAIM_EXTRA,
	CLAIM_BRANCHES,
	CLAIM_SLOTS
};

struct claim {
	uint64_t value;
	enum shared_kind kind;
	bool needs_first; /* only the first register of the kind has all the value's bits */
};

struct obstacle {
	const struct event *event;
	const struct event *rival;
	uint64_t counters;
	uint32_t msr;
	uint32_t error;
};

/* The groups of a CPU or of a task. */
struct context {
	struct turn *pinned;
	struct turn *flexible; /* in the order that they get counters */
	struct cpu *cpu;       /* NULL while a task is switched out */
	uint64_t clock;	       /* stands still while it is */
};

struct group {
	struct context *context; /* NULL unless added */
	struct turn turn;
	uint64_t charged; /* the running time up to which the queue knows its service */
	struct obstacle obstacle;
};

/* An event's count and running time at some moment. */
struct mark {
	uint64_t count;
	uint64_t ns;
};

struct event {
	struct event *leader;
	struct event *next_member;
	const struct event *auxiliary; /* an earlier member that it cannot do without */

	uint64_t cpu_type;
	uint64_t config; /* its own bits of the control register */
	uint64_t counters;
	struct claim claims[CLAIM_SLOTS];
	uint32_t flags;
	uint32_t traits;
	uint32_t sample_fields;
	uint32_t branches;
	uint32_t min_period;
	uint32_t period_step; /* loads are multiples of this power of two */

	uint8_t counter; /* where it is or last was */
	bool running;
	bool throttled;
	uint64_t count;
	uint64_t previous; /* the counter, as last read or written */
	uint64_t period;
	uint64_t this_period; /* the one under way, which in frequency mode may be an older one */
	int64_t left;
	uint64_t
		reload; /* the period that PEBS loads after a record; 0 leaves that to the driver */

	/* While one of these runs it holds the time so far, less the context's clock. */
	uint64_t enabled_ns;
	uint64_t running_ns;

	uint64_t samples;
	uint64_t lost_samples;
	uint64_t window_start; /* of the tick in which samples are counted for throttling */
	uint32_t window_samples;
	uint64_t frequency;
	struct mark at_sample;
	struct mark at_tick;

	struct group group; /* leaders only */
};

struct task {
	struct context context;
	/* A call stack cannot be rebuilt from later branches, so it travels with the task. */
	uint32_t call_stack_depth;
	uint32_t call_stack_top;
	uint64_t call_stack[MAX_BRANCHES][3];
};

/* What an SMT sibling leaves to this CPU. */
struct limits {
	uint64_t for_any;
	uint64_t for_corrupting;
	unsigned int max_general;
};

/* Saving goes through these in order, and loading in reverse. */
enum swap_phase {
	SWAP_ENABLES,
	SWAP_CONTROLS,
	SWAP_DATA,
	SWAP_PHASES
};

/* The calls marked "halted" are made only while no core counter counts. */
struct vendor {
	int (*encode)(const struct cpu *cpu, uint32_t generic, struct pmukit_event_attr *attr);
	/* Fills in the encoding, counters, claims, traits and period limits, before linking. */
	int (*prepare)(const struct cpu *cpu, struct event *event,
		       const struct pmukit_event_attr *attr);

	void (*reserve_busy)(struct cpu *cpu);

	/* From any state to a halted PMU; and from a halted, empty one to none of ours. */
	void (*take)(struct cpu *cpu);
	void (*give_back)(struct cpu *cpu);
	void (*halt)(struct cpu *cpu);
	void (*run)(struct cpu *cpu);
	void (*start)(struct cpu *cpu, struct event *event); /* halted */
	void (*stop)(struct cpu *cpu, struct event *event);  /* halted; updates the count */
	void (*update)(struct cpu *cpu, struct event *event);
	/* Returns whether it found anything to serve. */
	bool (*interrupt)(struct cpu *cpu);
	void (*task_in)(struct cpu *cpu);
	void (*swap)(struct cpu *cpu, struct swap *swap, enum swap_phase phase);

	/* The rest may be NULL. */
	void (*limit)(const struct cpu *cpu, struct limits *limits);
	void (*flush)(struct cpu *cpu); /* delivers buffered samples */
	void (*scheduled)(struct cpu *cpu);
	void (*task_out)(struct cpu *cpu);
	void (*mode_changed)(struct cpu *cpu); /* paused or idle */
};

/* Sources of an NMI that may still come although its cause has been dealt with. */
enum owed_nmi {
	OWED_COUNTER = 1 << 0,
	OWED_IBS_FETCH = 1 << 1,
	OWED_IBS_OP = 1 << 2,
};

/* Each vendor's own state starts with this. */
struct cpu {
	const struct vendor *vendor;
	struct pmukit_host host;
	void *host_context;
	struct pmukit_cpu_config config;
	struct pmukit_cpu_info info;
	uint64_t type; /* equal on CPUs that can run each other's events */
	uint64_t unusable;
	uint64_t reserved;
	uint64_t reserved_quiet; /* those of them that were found counting with no interrupt */
	uint32_t reserved_kinds; /* of shared registers, which the reserved counters use */
	uint32_t samples_per_tick;
	struct {
		uint32_t msr;
		uint32_t count; /* 0 if the part lacks the kind, or a hypervisor hides it */
	} shared[SHARED_KINDS];

	/* These four are all that an NMI touches when it cuts into a call. */
	volatile bool takes_interrupts;
	volatile bool busy;
	volatile bool nmi_waiting;
	volatile uint64_t waiting_ip;

	bool in_nmi;
	bool taken;
	bool halted;
	bool idle;
	bool in_guest;
	bool groups_wait;
	bool task_goes_first;
	uint8_t nmis_owed;
	uint32_t pauses;
	uint64_t now;
	uint64_t ip;
	uint64_t late_nmi_deadline;
	struct event *sampling; /* the one whose callback is under way */
	struct guest *guest;	/* the one that has the PMU */

	struct context context;
	struct task *task;
	uint64_t active; /* a pair shows as its even counter */
	uint64_t stale;	 /* to restart before counting resumes */
	struct event *on[NR_COUNTERS];

	uint32_t nr_branches;
	struct pmukit_branch branches[MAX_BRANCHES];
};

_Static_assert(sizeof(struct event) <= sizeof(struct pmukit_event), "the public size is fixed");
_Static_assert(sizeof(struct task) <= sizeof(struct pmukit_task), "the public size is fixed");

#endif
