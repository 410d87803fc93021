/* SPDX-License-Identifier: MIT */
/*
 * The PMU driver. It is freestanding: it owns no memory, takes no lock, and reaches the machine
 * only through struct pmukit_host.
 *
 * Context. Each call names one:
 *   "any"      on any CPU at any time, also within a sample callback.
 *   "the CPU"  on the CPU that @cpu describes, and never while another such call is under way
 *              there (in a kernel: with interrupts off). Only pmukit_cpu_interrupt() may cut in.
 *              From a sample callback it returns -PMUKIT_ESTATE, unless it says otherwise.
 * No call sleeps, allocates or waits for another CPU. Pointers are not NULL unless a call says so.
 *
 * Errors. A call returns 0 or a negated enum pmukit_error, and a refused call changes nothing,
 * probes apart. Later releases may refuse with new errors.
 *
 * Growth. A struct that starts with `size` only ever gains fields at its end, and zero in a field
 * means the default. Set `size` to sizeof the struct, whether the driver reads it or fills it.
 * The driver takes the fields that an older caller lacks as zero, refuses a newer caller's unknown
 * non-zero fields and flags, and writes no further than `size`. Enums only gain values, and a
 * field called `reserved` must be zero.
 */
#ifndef PMUKIT_PMUKIT_H
#define PMUKIT_PMUKIT_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release that this header belongs to. */
#define PMUKIT_VERSION "0.1.0"

/**
 * pmukit_version() - the release of the library, which may be later than PMUKIT_VERSION.
 * Context: any.
 * Return: a constant string, "MAJOR.MINOR.PATCH".
 */
const char *pmukit_version(void);

/*
 * Storage that the caller owns and only the driver looks into. The sizes never change. None of it
 * may move or be copied while in use.
 */

/* One logical CPU's PMU. */
struct pmukit_cpu {
	uint64_t opaque[640];
};

struct pmukit_event {
	uint64_t opaque[64];
};

/* The groups that follow one task from CPU to CPU. All zero is a task with none. */
struct pmukit_task {
	uint64_t opaque[160];
};

/* What two SMT siblings share. Start it all zero. */
struct pmukit_core {
	uint64_t opaque[16];
};

/* A guest's PMU registers while it is not running. All zero is a PMU with everything off. */
struct pmukit_guest {
	uint64_t opaque[256];
};

enum pmukit_error {
	/* The caller's mistake. */
	PMUKIT_ESIZE = 1,  /* a struct's size is impossible, or an unknown field is not zero */
	PMUKIT_EINVAL = 2, /* an unknown flag, contradictory fields, or a missing host operation */
	PMUKIT_ESTATE = 3, /* the call is not allowed in this state; see the call */

	/* The part cannot do it. */
	PMUKIT_ENOPMU = 16,	 /* no PMU that the driver knows how to program */
	PMUKIT_ENOEVENT = 17,	 /* no such event or unit */
	PMUKIT_ECONFIG = 18,	 /* config has bits that the part or unit lacks */
	PMUKIT_EEXTRA = 19,	 /* config1 has bits that the extra register lacks */
	PMUKIT_EPERIOD = 20,	 /* this event cannot have that period or frequency, or needs one */
	PMUKIT_EPRECISE = 21,	 /* this event cannot be sampled at that precise level */
	PMUKIT_EMICROCODE = 22,	 /* PEBS is unsafe with this microcode */
	PMUKIT_ENOMEMORY = 23,	 /* precise sampling needs pebs_memory, or its physical address */
	PMUKIT_ENOBRANCHES = 24, /* no branch records on this part or unit */
	PMUKIT_EBRANCHTYPE = 25, /* the branch records cannot be filtered that way */
	PMUKIT_EFILTER = 26,	 /* this event cannot exclude a privilege level, guest or host */
	PMUKIT_ETOPDOWN = 27,	 /* a topdown metric needs a counting slots event as its leader */
	PMUKIT_EAUXILIARY = 28,	 /* load latency needs event 0x8203 earlier in its group */
	PMUKIT_ECORETYPE = 29,	 /* the event was opened for the other core type */
	PMUKIT_EOFFLINE = 30,	 /* no CPU that can reach the uncore box is online */
	PMUKIT_EHIDDEN = 31,	 /* a hypervisor hides the event's extra register */

	/* Something else has what it needs. */
	PMUKIT_ECOUNTERS = 48,	/* no legal placement on the counters */
	PMUKIT_EREGISTER = 49,	/* a shared register holds another value */
	PMUKIT_EBRS = 50,	/* BRS would delay another event's samples */
	PMUKIT_EEXCLUSIVE = 51, /* an exclusive group tolerates no other */
	PMUKIT_ESIBLING = 52,	/* the SMT corruption workaround leaves no counter */
	PMUKIT_ERESERVED = 53,	/* the counters are reserved, or a guest has the PMU */
};

/**
 * pmukit_strerror() - put an error of either sign into words.
 * Context: any.
 * Return: a constant string, also for an unknown error. Its wording may change.
 */
const char *pmukit_strerror(int error);

/* A counter's number, which is also its bit in a mask. General counter n is n. */
#define PMUKIT_COUNTER_FIXED(i)	 (32 + (i))
#define PMUKIT_COUNTER_METRIC(i) (48 + (i))
#define PMUKIT_COUNTER_IBS_FETCH 56
#define PMUKIT_COUNTER_IBS_OP	 57
#define PMUKIT_COUNTER_NONE	 (-1)

#define PMUKIT_GENERAL_COUNTERS UINT64_C(0x00000000FFFFFFFF)
#define PMUKIT_FIXED_COUNTERS	UINT64_C(0x0000FFFF00000000)

/* Why a call was refused, or why a group waits. Wherever a call takes one, it may be NULL. */
struct pmukit_refusal {
	uint32_t size;
	uint32_t error;			  /* enum pmukit_error, positive; 0 if nothing is wrong */
	const struct pmukit_event *event; /* the event that could not be served */
	const struct pmukit_event *rival; /* one that stands in its way, or NULL */
	uint64_t counters;		  /* the counters that @event could use */
	uint64_t msr;			  /* with PMUKIT_EREGISTER, the register */
};

/* Samples */

enum pmukit_branch_flag {
	PMUKIT_BRANCH_MISPREDICTED = 1 << 0,
	PMUKIT_BRANCH_PREDICTED = 1 << 1, /* with neither, the hardware does not say */
	PMUKIT_BRANCH_IN_TRANSACTION = 1 << 2,
	PMUKIT_BRANCH_ABORT = 1 << 3,
	PMUKIT_BRANCH_SPECULATIVE = 1 << 4,
	PMUKIT_BRANCH_WRONG_PATH = 1 << 5,
};

/* It comes in arrays, so its size never changes. */
struct pmukit_branch {
	uint64_t from;
	uint64_t to;
	uint32_t flags;	 /* enum pmukit_branch_flag */
	uint16_t cycles; /* since the branch before; 0 if unknown */
	uint16_t type;	 /* perf's PERF_BR_* number; 0 if unknown */
};

/* In pmukit_event_attr.sample, what is wanted. In pmukit_sample.valid, what was delivered. */
enum pmukit_sample_field {
	PMUKIT_SAMPLE_ADDRESS = 1 << 0,
	PMUKIT_SAMPLE_PHYSICAL_ADDRESS = 1 << 1,
	PMUKIT_SAMPLE_DATA_SOURCE = 1 << 2,
	PMUKIT_SAMPLE_LATENCY = 1 << 3,
	PMUKIT_SAMPLE_TRANSACTION = 1 << 4,
	PMUKIT_SAMPLE_REGISTERS = 1 << 5,
	PMUKIT_SAMPLE_XMM = 1 << 6,
	PMUKIT_SAMPLE_TSC = 1 << 7,
};

enum pmukit_sample_flag {
	PMUKIT_SAMPLE_EXACT_IP = 1 << 0,  /* @ip is the very instruction that was counted */
	PMUKIT_SAMPLE_THROTTLED = 1 << 1, /* the event's last sample until the next tick */
	PMUKIT_SAMPLE_DEFERRED = 1 << 2,  /* not delivered from within pmukit_cpu_interrupt() */
};

/* RAX RBX RCX RDX RSI RDI RBP RSP RIP RFLAGS R8..R15: perf's order without the segments. */
#define PMUKIT_SAMPLE_NR_REGISTERS 18

/*
 * It, and all that it points to but the event, lasts only as long as the callback. Here the driver
 * sets `size`, which tells a newer caller what fields there are.
 */
struct pmukit_sample {
	uint32_t size;
	uint32_t flags; /* enum pmukit_sample_flag */
	struct pmukit_event *event;
	uint64_t period; /* the events that this sample stands for */
	uint64_t ip;
	uint64_t time_ns; /* when the driver saw it; a batched record's own time is @tsc */
	const struct pmukit_branch *branches; /* newest first */
	uint32_t nr_branches;
	uint32_t valid; /* enum pmukit_sample_field */
	uint64_t address;
	uint64_t physical_address;
	uint64_t data_source;	      /* as perf's perf_mem_data_src */
	uint32_t latency;	      /* of the memory access, in cycles */
	uint32_t instruction_latency; /* 0 if unknown */
	uint64_t transaction;	      /* PEBS's TSX word */
	uint64_t tsc;
	const uint64_t *registers;
	const uint64_t *xmm; /* XMM0 to XMM15, low half first */
	const uint64_t *raw; /* the PEBS record, or the IBS registers in perf's order; or NULL */
	uint32_t nr_raw;
	uint32_t page_size; /* of an IBS fetch, in bytes; 0 if unknown */
};

/* The host */

/*
 * All that the driver asks of its host. Each may be called from pmukit_cpu_interrupt(), and none
 * can fail: a host whose access faults gives 0, and should distrust the counts from then on.
 */
struct pmukit_host {
	uint32_t size;
	uint32_t reserved;
	/* @registers is EAX, EBX, ECX, EDX. */
	void (*cpuid)(void *context, uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);
	uint64_t (*read_msr)(void *context, uint32_t msr);
	void (*write_msr)(void *context, uint32_t msr, uint64_t value);
	/* Never goes back. */
	uint64_t (*now_ns)(void *context);
	/* Optional: without it, the host routes and unmasks the interrupt. @offset is xAPIC's. */
	void (*write_apic)(void *context, uint32_t offset, uint32_t value);
	/*
	 * Optional: without it, events can only count. Any call that touches the hardware may
	 * deliver samples. An event that exceeds max_sample_rate gives none until the next
	 * pmukit_cpu_tick(), so a host without a tick needs PMUKIT_NEVER_THROTTLE.
	 */
	void (*sample)(void *context, const struct pmukit_sample *sample);
	/*
	 * Optional: whether reading @msr would not fault. Only the probe asks, only in a guest, and
	 * only about Intel's extra registers, which CPUID does not list and KVM lacks. Without it,
	 * a guest is taken to have none.
	 */
	bool (*has_msr)(void *context, uint32_t msr);
	/*
	 * Optional: copies up to @size bytes of the sampled code, and returns how many it could.
	 * @address may be anything. AMD's LBR gives the address of the instruction that a branch
	 * was fused with, and the driver needs the code to find the branch's own.
	 */
	uint32_t (*read_code)(void *context, uint64_t address, void *bytes, uint32_t size);
};

/* CPUs */

/* Each is on wherever the part needs it. Switching one off is for tests and experiments. */
enum pmukit_workaround {
	PMUKIT_FIX_SMT_CORRUPTION = 1 << 0,  /* BJ122, BV98, HSD29: counts leak to the sibling */
	PMUKIT_FIX_TSX_FORCE_ABORT = 1 << 1, /* RTM spoils counter 3 */
	PMUKIT_FIX_TSX_CHECKPOINT = 1 << 2,  /* an abort can erase counter 2's overflow bit */
	PMUKIT_FIX_PERIOD_LIMIT = 1 << 3,    /* HSW11 and its kin: short periods misbehave */
	PMUKIT_FIX_LATE_UNMASK = 1 << 4,     /* unmasking the APIC early gives spurious NMIs */
	PMUKIT_FIX_LOAD_LATENCY_AUXILIARY = 1 << 5, /* data sources are wrong without 0x8203 */
	PMUKIT_FIX_PEBS_MICROCODE = 1 << 6,	    /* early Sandy Bridge microcode */
	PMUKIT_FIX_SHORT_PEBS = 1 << 7,		    /* no assist until the period's last stretch */
	PMUKIT_FIX_LATE_NMI = 1 << 8,		/* an NMI can come after its counter was served */
	PMUKIT_FIX_RESERVED_STATUS = 1 << 9,	/* PerfMonV2 status can have reserved bits set */
	PMUKIT_FIX_MERGE = 1 << 10,		/* event 0x003 needs a pair of counters */
	PMUKIT_FIX_BRS_ALONE = 1 << 11,		/* BRS never runs beside another sampler */
	PMUKIT_FIX_BRS_POISON = 1 << 12,	/* BRS entries carry no task tag */
	PMUKIT_FIX_BRS_IDLE = 1 << 13,		/* an idle CPU would hold the NMI for ever */
	PMUKIT_FIX_LBR_RESERVED = 1 << 14,	/* 1452: entries with bit 61 set are junk */
	PMUKIT_FIX_IBS_FETCH_RESET = 1 << 15,	/* only a rising enable resets the fetch count */
	PMUKIT_FIX_IBS_FETCH_ZERO = 1 << 16,	/* 1197: fetch samples at address 0 */
	PMUKIT_FIX_IBS_FETCH_MISS = 1 << 17,	/* 1238: the instruction cache miss bit is wrong */
	PMUKIT_FIX_IBS_PAGE_SIZE = 1 << 18,	/* 1347: other page size codes */
	PMUKIT_FIX_IBS_OP_DATA = 1 << 19,	/* 1293: junk in the source and L2 miss fields */
	PMUKIT_FIX_IBS_HIT_STATE = 1 << 20,	/* Zen 3's hit state carries nothing */
	PMUKIT_FIX_LISTED_COUNTERS = 1 << 21,	/* Intel's lists allow fewer counters than Linux */
	PMUKIT_FIX_SHORTEST_DISTANCE = 1 << 22, /* an overflow one event away can be missed */
	PMUKIT_FIX_HIDDEN_METRICS = 1 << 23,   /* a hybrid's P-core denies having topdown metrics */
	PMUKIT_FIX_LBR_SIGN = 1 << 24,	       /* without TSX, a source as read faults if written */
	PMUKIT_FIX_LBR_DOUBLE_ABORT = 1 << 25, /* Haswell records an abort twice */
	PMUKIT_FIX_PEBS_ISOLATION = 1 << 26,   /* a record can land in a guest's memory */
	PMUKIT_FIX_IBS_LATENCY = 1 << 27, /* 1606: the latency filter needs the L3 miss filter */
	PMUKIT_FIX_LBR_FUSION = 1 << 28,  /* a fused branch has the wrong source */
};

enum pmukit_cpu_flag {
	PMUKIT_CPU_LEGACY_WRITES = 1 << 0, /* do not use Intel's full-width counter writes */
	PMUKIT_CPU_KEEP_RTM = 1 << 1,	   /* give up counter 3 rather than abort transactions */
	/*
	 * For a host that gets no interrupt. Events only count, and the APIC, PEBS, IBS and branch
	 * records are never touched. Read each running event at least once in 2^(counter_width - 1)
	 * counts, or a wrap is missed.
	 */
	PMUKIT_CPU_POLLED = 1 << 2,
	/* Reserve the counters that the probe finds enabled, and the extra registers they use. */
	PMUKIT_CPU_RESERVE_BUSY = 1 << 3,
};

#define PMUKIT_NEVER_THROTTLE UINT32_MAX

struct pmukit_cpu_config {
	uint32_t size;
	uint32_t flags;		    /* enum pmukit_cpu_flag */
	uint64_t workarounds_off;   /* enum pmukit_workaround */
	uint64_t reserved_counters; /* see pmukit_cpu_reserve() */
	uint32_t tick_ns;	    /* the interval of pmukit_cpu_tick(); default 4 ms */
	uint32_t max_sample_rate;   /* per event and second; default 100,000 */
	/* For Intel's precise events: 4 KiB to 1 GiB, aligned to 64, mapped whenever they run. */
	void *pebs_memory;
	uint64_t pebs_memory_size;
	/*
	 * The same for both SMT siblings, or NULL if the sibling's PMU is not in use. Where the
	 * part has PMUKIT_FIX_SMT_CORRUPTION, the host must keep the siblings' calls from
	 * overlapping, pmukit_cpu_interrupt() and pmukit_event_read() apart.
	 */
	struct pmukit_core *core;
	uint32_t thread; /* which sibling this is: 0 or 1 */
	uint32_t reserved;
	/*
	 * The physical address of pebs_memory, if that is contiguous. Architectural PEBS (Panther
	 * Lake) needs it, and at least one whole page there.
	 */
	uint64_t pebs_physical_address;
};

enum pmukit_vendor {
	PMUKIT_VENDOR_INTEL = 1,
	PMUKIT_VENDOR_AMD = 2,
};

enum pmukit_feature {
	PMUKIT_HAS_GLOBAL_CONTROL = 1 << 0, /* Intel; AMD's PerfMonV2 */
	PMUKIT_HAS_FULL_WIDTH_WRITES = 1 << 1,
	PMUKIT_HAS_PEBS = 1 << 2,
	PMUKIT_HAS_LEGACY_LBR = 1 << 3,
	PMUKIT_HAS_ARCH_LBR = 1 << 4,
	PMUKIT_HAS_TOPDOWN = 1 << 5,
	PMUKIT_HAS_HYBRID = 1 << 6,
	PMUKIT_HAS_PAIRS = 1 << 7,
	PMUKIT_HAS_BRS = 1 << 8,
	PMUKIT_HAS_LBR_V2 = 1 << 9,
	PMUKIT_HAS_IBS = 1 << 10,
};

struct pmukit_cpu_info {
	uint32_t size;
	uint32_t vendor;  /* enum pmukit_vendor */
	const char *part; /* such as "skylake-sp"; "intel" or "amd" for a part with no table row */
	uint32_t family;
	uint32_t model;
	uint32_t stepping;
	uint32_t counter_width;
	uint64_t counters; /* a mask of all that the part has */
	uint64_t max_period;
	uint64_t features;    /* enum pmukit_feature */
	uint64_t workarounds; /* enum pmukit_workaround: those in force */
	uint32_t pebs_format; /* 15 is architectural PEBS */
	uint32_t branch_depth;
	uint32_t ibs_capabilities;
	uint32_t reserved;
	uint64_t reserved_counters; /* those that are someone else's just now */
	/* Statistics since the probe. */
	uint64_t interrupts;	   /* claimed */
	uint64_t empty_interrupts; /* claimed as latecomers, with nothing to serve */
	uint64_t stuck_interrupts; /* given up because a status bit would not clear */
	uint64_t pebs_assists_saved;
	uint64_t pebs_records_dropped; /* of short periods, or with no owner */
	uint64_t moves;		       /* running events put on another counter */
};

/**
 * pmukit_cpu_probe() - learn the part from CPUID and the capability registers.
 * @host and @config are copied, and @config may be NULL. It believes CPUID, so in a guest, check
 * that a counter counts. No register is written until a group first runs, with one exception: an
 * extra register that host->has_msr() vouches for and that holds 0 is set, read and cleared.
 * Context: the CPU. Whatever @cpu held is lost, so release it first if it is in use.
 * Return: 0; -PMUKIT_ENOPMU for another vendor, Intel's PMU below version 2, AMD before family 15h,
 * or a PMU that a hypervisor hides; -PMUKIT_ESIZE or -PMUKIT_EINVAL. After a failure, @cpu is good
 * only for pmukit_cpu_interrupt() and another probe.
 */
int pmukit_cpu_probe(struct pmukit_cpu *cpu, const struct pmukit_host *host, void *context,
		     const struct pmukit_cpu_config *config);

/**
 * pmukit_cpu_release() - switch the task out, remove every group and leave the PMU off.
 * Afterwards the hardware has no reference to pebs_memory. @cpu may be used again or freed.
 * Context: the CPU.
 * Return: 0, or -PMUKIT_ESTATE between pmukit_guest_enter() and pmukit_guest_exit().
 */
int pmukit_cpu_release(struct pmukit_cpu *cpu);

/**
 * pmukit_cpu_describe() - say what the probe found. The strings are constant.
 * Context: any. From elsewhere than the CPU, the statistics may be a moment old.
 * Return: 0 or -PMUKIT_ESIZE.
 */
int pmukit_cpu_describe(const struct pmukit_cpu *cpu, struct pmukit_cpu_info *info);

/**
 * pmukit_cpu_interrupt() - serve an NMI that interrupted the instruction at @ip.
 * Context: the CPU, at any time; before the probe, @cpu must be all zero. If it cuts into another
 * call, it claims the NMI and that call serves it before returning.
 * Return: whether the NMI was the PMU's. Always false without a probe, or with PMUKIT_CPU_POLLED.
 */
bool pmukit_cpu_interrupt(struct pmukit_cpu *cpu, uint64_t ip);

/**
 * pmukit_cpu_needs_tick() - ask whether pmukit_cpu_tick() has anything to do.
 * The answer can change with any call on this CPU or its sibling. Touches no register.
 * Context: the CPU, also in a sample callback.
 * Return: whether a group waits for counters, or an event is throttled or in frequency mode.
 */
bool pmukit_cpu_needs_tick(const struct pmukit_cpu *cpu);

/**
 * pmukit_cpu_tick() - rotate the flexible groups, release throttled events, adjust frequencies.
 * Call it every tick_ns while it is needed. A call that is not needed does no harm.
 * Context: the CPU.
 * Return: 0.
 */
int pmukit_cpu_tick(struct pmukit_cpu *cpu);

/**
 * pmukit_cpu_pause(), pmukit_cpu_resume() - stop and restart all counting. They nest.
 * Events keep their counters, their clocks run on, and every other call still works.
 * Context: the CPU.
 * Return: 0, or -PMUKIT_ESTATE for a resume without a pause.
 */
int pmukit_cpu_pause(struct pmukit_cpu *cpu);
int pmukit_cpu_resume(struct pmukit_cpu *cpu);

/**
 * pmukit_cpu_idle() - call with true before a low-power state, and with false after it.
 * Context: the CPU.
 * Return: 0.
 */
int pmukit_cpu_idle(struct pmukit_cpu *cpu, bool idle);

/**
 * pmukit_cpu_reserve() - leave exactly the counters in the mask @counters to someone else.
 * Events move off them, and the driver then preserves their registers and their global bits.
 * Context: the CPU.
 * Return: 0, -PMUKIT_ERESERVED if a running pinned group would lose its place, -PMUKIT_ESTATE while
 * a guest has the PMU, or -PMUKIT_ESIZE.
 */
int pmukit_cpu_reserve(struct pmukit_cpu *cpu, uint64_t counters, struct pmukit_refusal *why);

/* Events and groups */

enum pmukit_unit {
	PMUKIT_UNIT_CORE = 0,
	PMUKIT_UNIT_IBS_FETCH = 1,
	PMUKIT_UNIT_IBS_OP = 2,
};

enum pmukit_event_flag {
	PMUKIT_EXCLUDE_USER = 1 << 0,
	PMUKIT_EXCLUDE_KERNEL = 1 << 1,
	PMUKIT_EXCLUDE_GUEST = 1 << 2,
	PMUKIT_EXCLUDE_HOST = 1 << 3,
	PMUKIT_PINNED = 1 << 4,		 /* leaders only: the group never takes turns */
	PMUKIT_EXCLUSIVE = 1 << 5,	 /* leaders only: it runs with no other flexible group */
	PMUKIT_TOLERATES_DELAY = 1 << 6, /* a sampler that may run beside BRS, as a watchdog may */
	PMUKIT_BATCH_SAMPLES = 1 << 7,	 /* samples may wait in the buffer: large PEBS */
	PMUKIT_NO_AUTO_RELOAD = 1 << 8,	 /* the driver reloads a PEBS counter, not the hardware */
};

/* The values are perf's. With neither USER nor KERNEL, the levels are the event's own. */
enum pmukit_branch_filter {
	PMUKIT_BRANCHES_USER = 1 << 0,
	PMUKIT_BRANCHES_KERNEL = 1 << 1,
	PMUKIT_BRANCHES_ANY = 1 << 3,
	PMUKIT_BRANCHES_ANY_CALL = 1 << 4,
	PMUKIT_BRANCHES_ANY_RETURN = 1 << 5,
	PMUKIT_BRANCHES_INDIRECT_CALL = 1 << 6,
	PMUKIT_BRANCHES_CONDITIONAL = 1 << 10,
	PMUKIT_BRANCHES_CALL_STACK = 1 << 11,
	PMUKIT_BRANCHES_INDIRECT_JUMP = 1 << 12,
	PMUKIT_BRANCHES_CALL = 1 << 13,
};

struct pmukit_event_attr {
	uint32_t size;
	uint32_t unit; /* enum pmukit_unit */
	/* As perf's raw config: the control register, less privilege, interrupt and enable bits. */
	uint64_t config;
	uint64_t config1;   /* the value for the event's extra register, if it has one */
	uint64_t period;    /* a sample every so many events, below 2^63; or the first guess for */
	uint64_t frequency; /* so many samples a second. With neither, the event only counts. */
	uint32_t flags;	    /* enum pmukit_event_flag */
	uint32_t precise;   /* perf's level, 0 to 3: PEBS, or IBS op for AMD's 0x76 and 0xC1 */
	uint32_t sample;    /* enum pmukit_sample_field */
	uint32_t branches;  /* enum pmukit_branch_filter; not 0 asks for LBR or BRS */
};

/* The first ten have perf's numbers. */
enum pmukit_generic_event {
	PMUKIT_CYCLES = 0,
	PMUKIT_INSTRUCTIONS = 1,
	PMUKIT_CACHE_REFERENCES = 2,
	PMUKIT_CACHE_MISSES = 3,
	PMUKIT_BRANCH_INSTRUCTIONS = 4,
	PMUKIT_BRANCH_MISSES = 5,
	PMUKIT_BUS_CYCLES = 6,
	PMUKIT_STALLED_CYCLES_FRONTEND = 7,
	PMUKIT_STALLED_CYCLES_BACKEND = 8,
	PMUKIT_REF_CYCLES = 9,
	PMUKIT_MEM_LOADS = 64,
	PMUKIT_MEM_STORES = 65,
	PMUKIT_MEM_LOADS_AUX = 66,
	PMUKIT_TAKEN_BRANCHES = 67, /* on Zen 3, perf's branch-brs */
	PMUKIT_SLOTS = 68,
	PMUKIT_TOPDOWN_RETIRING = 72,
	PMUKIT_TOPDOWN_BAD_SPECULATION = 73,
	PMUKIT_TOPDOWN_FRONTEND_BOUND = 74,
	PMUKIT_TOPDOWN_BACKEND_BOUND = 75,
	PMUKIT_TOPDOWN_HEAVY_OPERATIONS = 76,
	PMUKIT_TOPDOWN_BRANCH_MISPREDICTS = 77,
	PMUKIT_TOPDOWN_FETCH_LATENCY = 78,
	PMUKIT_TOPDOWN_MEMORY_BOUND = 79,
};

enum pmukit_cache {
	PMUKIT_CACHE_L1D,
	PMUKIT_CACHE_L1I,
	PMUKIT_CACHE_LAST_LEVEL,
	PMUKIT_CACHE_DTLB,
	PMUKIT_CACHE_ITLB,
	PMUKIT_CACHE_BRANCH,
	PMUKIT_CACHE_NODE,
};

enum pmukit_cache_operation {
	PMUKIT_CACHE_LOAD,
	PMUKIT_CACHE_STORE,
	PMUKIT_CACHE_PREFETCH,
};

/* A generic event too. The low 24 bits are perf's config for PERF_TYPE_HW_CACHE. */
#define PMUKIT_CACHE_EVENT(cache, operation, miss) \
	(1U << 24 | (uint32_t)(miss) << 16 | (uint32_t)(operation) << 8 | (uint32_t)(cache))

/**
 * pmukit_event_encode() - set @attr's unit, config and config1 to this part's @generic event.
 * Context: any.
 * Return: 0, -PMUKIT_ENOEVENT if the part has none, -PMUKIT_EINVAL if @generic means nothing on
 * any part (an ITLB store), or -PMUKIT_ESIZE.
 */
int pmukit_event_encode(const struct pmukit_cpu *cpu, uint32_t generic,
			struct pmukit_event_attr *attr);

/**
 * pmukit_event_open() - make @event the last member of @leader's group, or with NULL a leader.
 * The group must fit an empty PMU, and can run on every CPU of @cpu's type. Touches no register.
 * @event may hold anything but an event that is in use, and starts with a count of zero.
 * Context: any, while nothing else uses the group.
 * Return: 0; -PMUKIT_ESTATE if @leader is no leader, is added, or has @event in its group already;
 * -PMUKIT_EINVAL also for a period on a CPU that cannot deliver samples; -PMUKIT_ESIZE; or the
 * error that names the obstacle.
 */
int pmukit_event_open(const struct pmukit_cpu *cpu, struct pmukit_event *event,
		      const struct pmukit_event_attr *attr, struct pmukit_event *leader,
		      struct pmukit_refusal *why);

/**
 * pmukit_event_close() - take a member out of its group, so that it can be freed.
 * A whole group that is not added can be freed without this.
 * Context: any, while nothing else uses the group.
 * Return: 0, or -PMUKIT_ESTATE if it is closed already, the group is added, or another member
 * depends on @event, as all do on their leader.
 */
int pmukit_event_close(struct pmukit_event *event);

/**
 * pmukit_group_add() - enable a group for @task, or with NULL for whatever runs on this CPU.
 * All its events run together or not at all. A flexible group that does not fit waits for its
 * turn. @task is this CPU's current task, or one that is running nowhere.
 * Context: the CPU, while no other CPU uses @task.
 * Return: 0; -PMUKIT_ESTATE if it is added already, is no leader, or @task runs elsewhere;
 * -PMUKIT_ECORETYPE; -PMUKIT_ESIZE; or for a pinned group that should run now and cannot, the
 * error that names the obstacle.
 */
int pmukit_group_add(struct pmukit_cpu *cpu, struct pmukit_task *task, struct pmukit_event *leader,
		     struct pmukit_refusal *why);

/**
 * pmukit_group_remove() - disable a group. Its counts and times stay, and it can be added again.
 * Context: the CPU, while no other CPU uses the group's task.
 * Return: 0, or -PMUKIT_ESTATE if it is not added, is no leader, or is at work on another CPU.
 */
int pmukit_group_remove(struct pmukit_cpu *cpu, struct pmukit_event *leader);

/**
 * pmukit_group_why() - say why a group was left off when it last asked for counters.
 * why->error is 0 if it runs or is not added.
 * Context: any, while no call on another CPU can schedule the group.
 * Return: 0 or -PMUKIT_ESIZE.
 */
int pmukit_group_why(const struct pmukit_event *leader, struct pmukit_refusal *why);

struct pmukit_reading {
	uint32_t size;
	int32_t counter;     /* where it is now, or PMUKIT_COUNTER_NONE */
	uint64_t count;	     /* unscaled */
	uint64_t enabled_ns; /* added, and for a task's event, with the task switched in */
	uint64_t running_ns; /* on a counter */
	uint64_t counters;   /* those that it may use */
	uint64_t period;     /* the present one; 0 for a counting event */
	uint64_t samples;
	uint64_t lost_samples; /* taken or due, but unusable, unattributable or without room */
};

/**
 * pmukit_event_read() - bring an event up to date. Its batched samples are delivered first.
 * Context: the CPU, also in a sample callback; while no other CPU uses the event's task.
 * Return: 0, -PMUKIT_ESIZE, or -PMUKIT_ESTATE if it is closed or at work on another CPU.
 */
int pmukit_event_read(struct pmukit_cpu *cpu, struct pmukit_event *event,
		      struct pmukit_reading *reading);

/**
 * pmukit_event_set_period() - start a whole new period now, and lift throttling.
 * In frequency mode, @value is the new frequency.
 * Context: the CPU; also the event's own sample callback, where it sets the length of the period
 * that has just begun.
 * Return: 0, -PMUKIT_EPERIOD if the event only counts or cannot take @value, or -PMUKIT_ESTATE if
 * it is closed or at work on another CPU.
 */
int pmukit_event_set_period(struct pmukit_cpu *cpu, struct pmukit_event *event, uint64_t value);

/**
 * pmukit_task_switch() - switch the current task's groups out, and @next's in.
 * Call it at every task switch, with NULL for a task that has no events: it also delivers batched
 * samples, and keeps one task's branches out of another's records.
 * Context: the CPU, while no other CPU uses @next.
 * Return: 0, or -PMUKIT_ESTATE if @next is current on another CPU.
 */
int pmukit_task_switch(struct pmukit_cpu *cpu, struct pmukit_task *next);

/* Hypervisors */

/**
 * pmukit_guest_enter(), pmukit_guest_exit() - bracket the time that a guest runs.
 * With @guest NULL the host keeps the PMU, and PMUKIT_EXCLUDE_GUEST and PMUKIT_EXCLUDE_HOST take
 * effect. Otherwise the host's events wait, and the guest gets the whole PMU: its registers are
 * loaded from @guest on entry and saved there on exit. The interrupt is then the guest's too.
 * Context: the CPU.
 * Return: 0, -PMUKIT_ESTATE if the calls are not paired, -PMUKIT_ERESERVED if @guest would
 * overwrite reserved counters, or -PMUKIT_ECORETYPE if it was saved on another kind of CPU.
 */
int pmukit_guest_enter(struct pmukit_cpu *cpu, struct pmukit_guest *guest);
int pmukit_guest_exit(struct pmukit_cpu *cpu);

#ifdef __cplusplus
}
#endif

#endif
