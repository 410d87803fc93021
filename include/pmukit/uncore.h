/* SPDX-License-Identifier: MIT */
/*
 * The uncore driver. Errors and the growth of structs are as in <pmukit/pmukit.h>.
 *
 * A box is a unit with counters of its own, such as one memory channel. A PMU, such as
 * uncore_imc_0, stands for the same box in every package, and an event's CPU picks the package.
 * (amd_l3 has a box in every L3 cache; for it, read "L3" for "package".)
 *
 * Context. One online CPU of each package, its owner, does all the work on the package's boxes,
 * so there is no lock. Each call names a context:
 *   "any"      on any CPU at any time that no "alone" call is under way. It touches no register.
 *   "may wait" likewise, but it gets to the owner with run_on(), so only where that may be called.
 *              Two such calls must not overlap on a package that has no CPU online.
 *   "alone"    as "may wait", and overlapping no other call on any CPU.
 */
#ifndef PMUKIT_UNCORE_H
#define PMUKIT_UNCORE_H

#include <pmukit/pmukit.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A machine's uncore: pmukit_uncore_size() bytes of the caller's, aligned to 8, that never move. */
struct pmukit_uncore;

/* Storage that the caller owns. It may not move or be copied while in use. */
struct pmukit_uncore_event {
	uint64_t opaque[48];
};

/* The host */

/* Beyond segment 0, @bus is 256 times the segment, plus the bus. */
#define PMUKIT_PCI_ADDRESS(bus, device, function) \
	((uint32_t)(bus) << 8 | (uint32_t)(device) << 3 | (uint32_t)(function))

#define PMUKIT_UNCORE_NEVER UINT64_MAX

/* With run_on(), an operation's @cpu is always the one that it is called on. */
struct pmukit_uncore_host {
	uint32_t size;
	uint32_t reserved;
	/* @registers is EAX, EBX, ECX, EDX. */
	void (*cpuid)(void *context, uint32_t cpu, uint32_t leaf, uint32_t subleaf,
		      uint32_t registers[4]);
	uint64_t (*read_msr)(void *context, uint32_t cpu, uint32_t msr);
	void (*write_msr)(void *context, uint32_t cpu, uint32_t msr, uint64_t value);
	/* One clock for all CPUs, which never goes back. */
	uint64_t (*now_ns)(void *context);
	/*
	 * Each CPU has one timer, which fires once: call pmukit_uncore_timer() on @cpu when
	 * now_ns() reaches @deadline_ns. This replaces the last deadline. PMUKIT_UNCORE_NEVER
	 * cancels it.
	 */
	void (*set_timer)(void *context, uint32_t cpu, uint64_t deadline_ns);
	/*
	 * Calls @function on @cpu and waits for it. It must overlap neither the timer nor another
	 * such function there (in a kernel: interrupts are off). Optional, for a host that makes
	 * one call at a time and can reach every CPU's registers from anywhere.
	 */
	void (*run_on)(void *context, uint32_t cpu, void (*function)(void *), void *argument);
	/*
	 * Optional, as a pair: without them, boxes that are in PCI space or found through it are
	 * left out. @address is a PMUKIT_PCI_ADDRESS(). An absent function reads as all ones.
	 */
	uint32_t (*read_pci)(void *context, uint32_t address, uint32_t offset);
	void (*write_pci)(void *context, uint32_t address, uint32_t offset, uint32_t value);
	/* Optional, as a pair. @address is physical. Each is one access, of 4 or 8 @bytes. */
	uint64_t (*read_mmio)(void *context, uint64_t address, uint32_t bytes);
	void (*write_mmio)(void *context, uint64_t address, uint32_t bytes, uint64_t value);
	/* Optional. The probe announces each range before its use; on false, it is left out. */
	bool (*map_mmio)(void *context, uint64_t address, uint32_t bytes);
};

/* The machine */

#define PMUKIT_UNCORE_MAX_CPUS	   8192
#define PMUKIT_UNCORE_MAX_PACKAGES 64
#define PMUKIT_UNCORE_MAX_SEGMENTS 8 /* as many as a discovery table can name */

enum pmukit_uncore_flag {
	PMUKIT_UNCORE_IN_GUEST = 1 << 0, /* go on although CPUID shows a hypervisor */
	/*
	 * Other software may use boxes too. One with an enabled counter is left alone, and its
	 * groups are refused with PMUKIT_ERESERVED. No box is reset, nor a package's enable
	 * cleared.
	 */
	PMUKIT_UNCORE_RESERVE_BUSY = 1 << 1,
};

struct pmukit_uncore_config {
	uint32_t size;
	uint32_t flags;	   /* enum pmukit_uncore_flag */
	uint32_t nr_cpus;  /* online or not, numbered from 0; default 1 */
	uint32_t nr_cores; /* in a package, for parts with a box per core; default 1 */
	/* For each CPU, a number from 0. Intel's packages go by their physical numbers. Copied. */
	const uint32_t *package_of; /* default: all in package 0 */
	const uint32_t *l3_of;	    /* below nr_cpus, unique in the machine; default: the package */
	uint32_t probe_cpu;	    /* the one that calls pmukit_uncore_probe() */
	uint32_t rotation_ns;	    /* a turn, when groups have to take turns; default 4 ms */
	uint64_t pci_segments;	    /* a mask of those that the host reaches; default: segment 0 */
};

/**
 * pmukit_uncore_size() - the bytes of storage that this machine needs, which a release may change.
 * Context: any. @config may be NULL.
 * Return: the size, or 0 if pmukit_uncore_probe() would refuse @config.
 */
uint64_t pmukit_uncore_size(const struct pmukit_uncore_config *config);

/**
 * pmukit_uncore_probe() - learn the part from CPUID, and find its boxes.
 * @host and @config are copied, and @config may be NULL. Every CPU starts offline. No register of a
 * box is written until a group first runs on it.
 * Context: alone, on probe_cpu. Whatever @uncore held is lost.
 * Return: 0; -PMUKIT_ENOPMU for an unknown part, a guest, or no box found; -PMUKIT_EINVAL; or
 * -PMUKIT_ESIZE, also if @bytes are too few. After a failure, @uncore is good only for a probe,
 * and after -PMUKIT_ENOPMU for pmukit_uncore_problem().
 */
int pmukit_uncore_probe(struct pmukit_uncore *uncore, uint64_t bytes,
			const struct pmukit_uncore_host *host, void *context,
			const struct pmukit_uncore_config *config);

/**
 * pmukit_uncore_problem() - why the probe refused a discovery table, or a type of box in one.
 * Context: any.
 * Return: a phrase that lasts until the next probe, or NULL if nothing was refused.
 */
const char *pmukit_uncore_problem(const struct pmukit_uncore *uncore);

/**
 * pmukit_uncore_release() - remove every group, stop the boxes and cancel the timers.
 * @uncore may be used again or freed.
 * Context: alone.
 * Return: 0.
 */
int pmukit_uncore_release(struct pmukit_uncore *uncore);

/**
 * pmukit_uncore_cpu_online() - say that @cpu is up. The first in a package becomes its owner, and
 * restarts the groups that were left there.
 * Context: alone.
 * Return: 0, -PMUKIT_EINVAL for no such CPU, or -PMUKIT_ESTATE if it is online.
 */
int pmukit_uncore_cpu_online(struct pmukit_uncore *uncore, uint32_t cpu);

/**
 * pmukit_uncore_cpu_offline() - say that @cpu, which still runs, is about to go down.
 * What it owns passes to the package's lowest online CPU, timer and all, and never stops counting.
 * If there is none, the groups keep their counts and wait.
 * Context: alone.
 * Return: 0, -PMUKIT_EINVAL for no such CPU, or -PMUKIT_ESTATE if it is offline.
 */
int pmukit_uncore_cpu_offline(struct pmukit_uncore *uncore, uint32_t cpu);

/**
 * pmukit_uncore_timer() - poll and rotate those of @cpu's boxes that are due, and set the timer.
 * An early or stale call does no harm.
 * Context: @cpu, as a function given to run_on().
 * Return: 0, or -PMUKIT_EINVAL for no such CPU.
 */
int pmukit_uncore_timer(struct pmukit_uncore *uncore, uint32_t cpu);

/* PMUs */

/* A term of perf's syntax. It comes in arrays, so its size never changes. */
struct pmukit_uncore_field {
	const char *name; /* such as "umask"; NULL ends the array */
	uint64_t mask;	  /* a value fills these bits from the lowest up */
	uint32_t word;	  /* 0 for config, 1 for config1, 2 for config2 */
	uint32_t reserved;
};

/* An event that perf knows by name. It comes in arrays, so its size never changes. */
struct pmukit_uncore_alias {
	const char *name; /* such as "cas_count_read"; NULL ends the array */
	uint64_t config;
	uint32_t bytes; /* that one count stands for, which perf shows in MiB; or 0 */
	uint32_t reserved;
};

struct pmukit_uncore_info {
	uint32_t size;
	uint32_t box;	  /* its number within the type */
	char name[40];	  /* such as "uncore_imc_0" */
	const char *type; /* the name less the number, such as "uncore_imc" */
	const char *part; /* such as "skylake-sp" */
	const struct pmukit_uncore_field *fields;
	const struct pmukit_uncore_alias *aliases;
	uint64_t counters;    /* a mask, with PMUKIT_COUNTER_FIXED(0); 0 if they are free-running */
	uint32_t width;	      /* of the general or free-running counters */
	uint32_t fixed_width; /* 0 if there is no fixed counter */
	uint64_t poll_ns;     /* half the time in which a counter could wrap */
};

/**
 * pmukit_uncore_describe() - PMUs are numbered from 0 without gaps, and keep their numbers.
 * A package that comes online with more memory controllers than the others adds PMUs at the end.
 * Context: any. What @info points to is constant.
 * Return: 0, -PMUKIT_ENOEVENT past the last, or -PMUKIT_ESIZE.
 */
int pmukit_uncore_describe(const struct pmukit_uncore *uncore, uint32_t pmu,
			   struct pmukit_uncore_info *info);

/**
 * pmukit_uncore_find() - look a PMU up by its exact name.
 * Context: any.
 * Return: its number, or -PMUKIT_ENOEVENT.
 */
int pmukit_uncore_find(const struct pmukit_uncore *uncore, const char *name);

/**
 * pmukit_uncore_owner() - ask who owns @pmu's box in @cpu's package.
 * The CPUs that get themselves as the answer are perf's cpumask: one for each box.
 * Context: any.
 * Return: a CPU, -PMUKIT_EOFFLINE, -PMUKIT_ENOEVENT if the package lacks the box, or
 * -PMUKIT_EINVAL for no such CPU.
 */
int pmukit_uncore_owner(const struct pmukit_uncore *uncore, uint32_t pmu, uint32_t cpu);

/* Events and groups */

struct pmukit_uncore_attr {
	uint32_t size;
	uint32_t pmu;
	uint32_t cpu;	/* any CPU of the package */
	uint32_t flags; /* PMUKIT_PINNED. Each PMUKIT_EXCLUDE_* is refused with PMUKIT_EFILTER */
	/* As perf's. A config of 0xFF is Intel's fixed counter. */
	uint64_t config;
	uint64_t config1; /* the filter */
	uint64_t config2;
	uint64_t period; /* boxes cannot sample: any but 0 is refused with PMUKIT_EPERIOD */
};

/* Why a call was refused, or why a group waits. Wherever a call takes one, it may be NULL. */
struct pmukit_uncore_refusal {
	uint32_t size;
	uint32_t error;				 /* enum pmukit_error, positive; or 0 */
	const struct pmukit_uncore_event *event; /* the event that could not be served */
	const struct pmukit_uncore_event *rival; /* one that stands in its way, or NULL */
	uint64_t counters;			 /* the counters that @event could use */
	/*
	 * The bits at fault: of config with PMUKIT_ECONFIG, and of config1 (or else config2) with
	 * PMUKIT_EEXTRA and PMUKIT_EREGISTER.
	 */
	uint64_t bits;
};

/**
 * pmukit_uncore_event_open() - make @event the last member of @leader's group, or with NULL a
 * leader. A group is all on one box, and must fit it when it is empty. Touches no register.
 * Context: any, while nothing else uses the group.
 * Return: 0; -PMUKIT_ESTATE if @leader is no leader, is added, or has @event in its group already;
 * -PMUKIT_EINVAL also for a group on two boxes; -PMUKIT_ESIZE; or the error that names the
 * obstacle.
 */
int pmukit_uncore_event_open(struct pmukit_uncore *uncore, struct pmukit_uncore_event *event,
			     const struct pmukit_uncore_attr *attr,
			     struct pmukit_uncore_event *leader, struct pmukit_uncore_refusal *why);

/**
 * pmukit_uncore_event_close() - take a member out of its group, so that it can be freed.
 * A whole group that is not added can be freed without this.
 * Context: any, while nothing else uses the group.
 * Return: 0, or -PMUKIT_ESTATE if the group is added, or @event leads other members.
 */
int pmukit_uncore_event_close(struct pmukit_uncore_event *event);

/**
 * pmukit_uncore_group_add() - enable a group. Its events run together or not at all, and a
 * flexible group that does not fit waits for its turn.
 * Context: may wait.
 * Return: 0; -PMUKIT_ESTATE if it is added already or is no leader; -PMUKIT_EOFFLINE;
 * -PMUKIT_ERESERVED if someone else uses the box; -PMUKIT_ESIZE; or for a pinned group that cannot
 * run, the error that names the obstacle.
 */
int pmukit_uncore_group_add(struct pmukit_uncore_event *leader, struct pmukit_uncore_refusal *why);

/**
 * pmukit_uncore_group_remove() - disable a group. Its counts and times stay, and it can be added
 * again.
 * Context: may wait.
 * Return: 0, or -PMUKIT_ESTATE if it is not added or is no leader.
 */
int pmukit_uncore_group_remove(struct pmukit_uncore_event *leader);

/**
 * pmukit_uncore_group_why() - say why a group was left off when it last asked for counters.
 * why->error is 0 if it runs or is not added.
 * Context: may wait.
 * Return: 0 or -PMUKIT_ESIZE.
 */
int pmukit_uncore_group_why(struct pmukit_uncore_event *leader, struct pmukit_uncore_refusal *why);

enum pmukit_uncore_reading_flag {
	/* The timer was once so late that the counter may have wrapped unseen, or it saturated. */
	PMUKIT_UNCORE_MAY_BE_SHORT = 1 << 0,
};

struct pmukit_uncore_reading {
	uint32_t size;
	int32_t counter;     /* where it is now; PMUKIT_COUNTER_NONE if off or free-running */
	uint64_t count;	     /* unscaled */
	uint64_t enabled_ns; /* added */
	uint64_t running_ns; /* on a counter */
	uint64_t counters;   /* those that it may use */
	int32_t cpu;	     /* the box's owner, or -1 */
	uint32_t flags;	     /* enum pmukit_uncore_reading_flag */
};

/**
 * pmukit_uncore_event_read() - bring an event up to date.
 * Context: may wait.
 * Return: 0 or -PMUKIT_ESIZE.
 */
int pmukit_uncore_event_read(struct pmukit_uncore_event *event,
			     struct pmukit_uncore_reading *reading);

#ifdef __cplusplus
}
#endif

#endif
