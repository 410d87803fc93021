/* SPDX-License-Identifier: MIT */
/*
 * One hardware thread's PMU, as its registers show it. The caller says what retired, passes on
 * register accesses, and delivers the interrupts that result.
 *
 * Context. The model is freestanding: it has no heap, globals, locks or floating point, and no call
 * blocks. Any thread or interrupt handler may call it, but calls on one model must not overlap, nor
 * calls on two that are siblings. Calls that take no model need no care.
 *
 * Errors. A call that can fail says so, and returns 0 or a negated enum pmukit_model_error. A
 * failed call changes no register. A pointer may be NULL only where that is said.
 *
 * Growth. A struct that starts with `size` only ever gains fields at its end: set `size` to sizeof
 * the struct, and leave zero in what you do not use. Fields that an older caller lacks are taken as
 * zero. Enums and flags only gain values.
 */
#ifndef PMUKIT_MODEL_H
#define PMUKIT_MODEL_H

#include <pmukit/work.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum pmukit_model_error {
	PMUKIT_MODEL_EFAULT = 1, /* the hardware would raise #GP */
	PMUKIT_MODEL_ESTORAGE,	 /* NULL, too small, or not aligned to 8 */
	PMUKIT_MODEL_EOPTIONS,	 /* no part, a value out of range, or one from a later release */
	PMUKIT_MODEL_ESNAPSHOT,	 /* damaged, or of another part, other options or a later release */
};

/* Parts */

enum pmukit_model_vendor {
	PMUKIT_MODEL_INTEL,
	PMUKIT_MODEL_AMD,
};

enum pmukit_model_facility {
	PMUKIT_MODEL_HAS_SMT = 1 << 0,
	PMUKIT_MODEL_HAS_PEBS = 1 << 1,
	PMUKIT_MODEL_HAS_LBR = 1 << 2, /* legacy, architectural or LbrExtV2 */
	PMUKIT_MODEL_HAS_TOPDOWN = 1 << 3,
	PMUKIT_MODEL_HAS_TSX = 1 << 4,
	PMUKIT_MODEL_HAS_HYBRID = 1 << 5,
	PMUKIT_MODEL_HAS_PAIRS = 1 << 6,
	PMUKIT_MODEL_HAS_BRS = 1 << 7,
	PMUKIT_MODEL_HAS_IBS = 1 << 8,
	PMUKIT_MODEL_HAS_PERFMON_V2 = 1 << 9,
};

/* docs/parts.md says what each does. */
enum pmukit_model_erratum {
	PMUKIT_MODEL_ERRATUM_SMT_CORRUPTION = 1 << 0,
	PMUKIT_MODEL_ERRATUM_TSX_COUNTER_3 = 1 << 1,
	PMUKIT_MODEL_ERRATUM_SHORT_PERIOD = 1 << 2,
	PMUKIT_MODEL_ERRATUM_PERIOD_LOW_BITS = 1 << 3,
	PMUKIT_MODEL_ERRATUM_EARLY_UNMASK = 1 << 4,
	PMUKIT_MODEL_ERRATUM_PEBS_MICROCODE = 1 << 5, /* shows only with an old microcode option */
	PMUKIT_MODEL_ERRATUM_LOAD_SOURCE = 1 << 6,
	PMUKIT_MODEL_ERRATUM_IBS_FETCH_COUNT = 1 << 7,
	PMUKIT_MODEL_ERRATUM_IBS_ZERO_ADDRESS = 1 << 8, /* AMD 1197 */
	PMUKIT_MODEL_ERRATUM_IBS_ICACHE_MISS = 1 << 9,	/* AMD 1238 */
	PMUKIT_MODEL_ERRATUM_IBS_PAGE_SIZE = 1 << 10,	/* AMD 1347 */
	PMUKIT_MODEL_ERRATUM_IBS_LOAD_DATA = 1 << 11,	/* AMD 1293 */
	PMUKIT_MODEL_ERRATUM_IBS_HIT_STATE = 1 << 12,
	PMUKIT_MODEL_ERRATUM_LBR_RESERVED = 1 << 13, /* AMD 1452 */
	PMUKIT_MODEL_ERRATUM_STATUS_RESERVED = 1 << 14,
	PMUKIT_MODEL_ERRATUM_HIDDEN_METRICS = 1 << 15,
	PMUKIT_MODEL_ERRATUM_LBR_SIGN = 1 << 16, /* shows only with PMUKIT_MODEL_TSX_OFF */
	PMUKIT_MODEL_ERRATUM_LBR_DOUBLE_ABORT = 1 << 17,
	PMUKIT_MODEL_ERRATUM_PEBS_ISOLATION = 1 << 18, /* from Haswell, only with old microcode */
	PMUKIT_MODEL_ERRATUM_IBS_LATENCY = 1 << 19,    /* AMD 1606 */
};

/* The library owns these, and later releases append fields. */
struct pmukit_model_part {
	char name[24];
	char title[40];
	uint32_t vendor; /* enum pmukit_model_vendor */
	uint32_t family;
	uint32_t model;
	uint32_t stepping;
	uint32_t mhz;	     /* the nominal frequency, at which cycles become time */
	uint32_t facilities; /* enum pmukit_model_facility */
	uint32_t errata;     /* enum pmukit_model_erratum */
};

/** pmukit_model_part_at() - list the parts. Return: NULL past the last. */
const struct pmukit_model_part *pmukit_model_part_at(size_t index);

/** pmukit_model_part_named() - find a part, in any letter case. Return: NULL if there is none. */
const struct pmukit_model_part *pmukit_model_part_named(const char *name);

/*
 * Events. @config is the raw encoding, in the layout of the part's event select register; its
 * privilege, interrupt and enable bits are ignored. Intel's pseudo-encodings (0x0100 to 0x0700,
 * 0x8000 up) are understood too. @extra is the value of the event's extra register, or 0.
 * With a NULL @part, no event is supported.
 */

enum pmukit_grade {
	PMUKIT_GRADE_NOT_SUPPORTED, /* no honest source: retired work adds nothing to the counter */
	PMUKIT_GRADE_ESTIMATED,
	PMUKIT_GRADE_SIMULATED,
	PMUKIT_GRADE_EXACT,
};

/** pmukit_model_grade() - how far a count of this event can be trusted. */
enum pmukit_grade pmukit_model_grade(const struct pmukit_model_part *part, uint64_t config,
				     uint64_t extra);

/**
 * pmukit_model_total() - what a faultless counter, running throughout, would count for @work.
 * Return: the total modulo 2^64; 0 for an event that is not supported.
 */
uint64_t pmukit_model_total(const struct pmukit_model_part *part, uint64_t config, uint64_t extra,
			    const uint64_t *work, size_t kinds);

/* Creating a model */

struct pmukit_model;

enum pmukit_model_flag {
	PMUKIT_MODEL_SMT_OFF = 1 << 0,
	PMUKIT_MODEL_LEGACY_WRITES = 1 << 1, /* Intel: no full-width counter writes */
	PMUKIT_MODEL_E_CORES_OFF = 1 << 2, /* Alder Lake's leaf 0xA shows all a P-core's counters */
	PMUKIT_MODEL_NO_SIMULATOR = 1 << 3, /* Intel's CPUID denies the events that need one */
	PMUKIT_MODEL_TSX_OFF = 1 << 4,
	PMUKIT_MODEL_UNDER_KVM = 1 << 5, /* CPUID says so, and Intel's extra registers fault */
};

struct pmukit_model_options {
	size_t size;
	const struct pmukit_model_part *part;
	uint32_t flags;	     /* enum pmukit_model_flag */
	uint32_t errata_off; /* enum pmukit_model_erratum, or UINT32_MAX for all */
	uint32_t signature;  /* CPUID 1 EAX, to pose as an unknown CPU; 0 for the part's own */
	uint32_t microcode;  /* 0 for a revision newer than any real one */
	/*
	 * Linear memory, for PEBS, which writes nothing if they are NULL. They return false for a
	 * bad address. They are called while work retires, and must not call into this model.
	 */
	bool (*read_memory)(void *context, uint64_t address, void *data, size_t size);
	bool (*write_memory)(void *context, uint64_t address, const void *data, size_t size);
	void *context;
	/* For architectural PEBS. If it is NULL, physical addresses go to write_memory. */
	bool (*write_physical)(void *context, uint64_t address, const void *data, size_t size);
};

/* Enough for a model, or for a snapshot, in this release and every later one. */
#define PMUKIT_MODEL_MAX_SIZE 8192

/** pmukit_model_size() - the bytes that a model needs in this release. */
size_t pmukit_model_size(void);

/**
 * pmukit_model_init() - make @size bytes at @model a PMU just out of reset, in user mode at time 0.
 * Nothing needs freeing, and @options need not outlive the call. Until it is joined, the model may
 * be moved or copied within the address space; to go further it needs a snapshot.
 * Return: 0, or with nothing written -PMUKIT_MODEL_ESTORAGE or -PMUKIT_MODEL_EOPTIONS.
 */
int pmukit_model_init(struct pmukit_model *model, size_t size,
		      const struct pmukit_model_options *options);

/**
 * pmukit_model_join() - make two models the threads of one core. Both must then stay where they
 * are, for as long as either is used. A model on its own has an idle sibling.
 * Return: 0, or -PMUKIT_MODEL_EOPTIONS unless they are two of one part, with SMT on and no other
 * sibling.
 */
int pmukit_model_join(struct pmukit_model *model, struct pmukit_model *sibling);

/* Registers */

/** pmukit_model_cpuid() - EAX, EBX, ECX and EDX: the part's identity and PMU, and else zero. */
void pmukit_model_cpuid(const struct pmukit_model *model, uint32_t leaf, uint32_t subleaf,
			uint32_t registers[4]);

/**
 * pmukit_model_merge_cpuid() - turn @registers, a host's own answer, into what its guest should
 * see. The identity, the highest leaves and the PMU become the part's. Topology, caches and
 * instruction sets stay the host's, but that a part with TSX announces it, for the sake of its
 * event filters.
 */
void pmukit_model_merge_cpuid(const struct pmukit_model *model, uint32_t leaf, uint32_t subleaf,
			      uint32_t registers[4]);

/**
 * pmukit_model_msr_bits() - which bits of an MSR a host should leave to the model. It keeps the
 * rest itself: it passes them on as zero, and adds its own to what the model reads. Return: all
 * ones for a PMU register, even one that this part lacks, so that it faults; some for DEBUGCTL and
 * MISC_ENABLE; all for the microcode revision; and 0 for any other, such as the TSC.
 */
uint64_t pmukit_model_msr_bits(const struct pmukit_model *model, uint32_t msr);

/**
 * pmukit_model_read_msr(), pmukit_model_write_msr(), pmukit_model_read_pmc() - RDMSR, WRMSR, RDPMC.
 * Beside the PMU's MSRs it has the TSC (0x10) and the microcode revision (0x8B), both to read, and
 * Intel's MISC_ENABLE. Any other faults. The caller checks the privilege level and CR4.PCE.
 * Return: 0, or -PMUKIT_MODEL_EFAULT with a diagnostic. A read that faults gives 0.
 */
int pmukit_model_read_msr(struct pmukit_model *model, uint32_t msr, uint64_t *value);
int pmukit_model_write_msr(struct pmukit_model *model, uint32_t msr, uint64_t value);
int pmukit_model_read_pmc(struct pmukit_model *model, uint32_t index, uint64_t *value);

/**
 * pmukit_model_read_apic(), pmukit_model_write_apic() - the local APIC's entries for the PMU, by
 * their offset in its page: 0x340, and on AMD 0x500 to 0x530. All are masked after reset.
 * Return: as for an MSR.
 */
int pmukit_model_read_apic(struct pmukit_model *model, uint32_t offset, uint32_t *value);
int pmukit_model_write_apic(struct pmukit_model *model, uint32_t offset, uint32_t value);

/* Retiring. A work vector has @kinds entries: missing ones are 0, and unknown ones are ignored. */

enum pmukit_model_mode {
	PMUKIT_MODEL_IN_KERNEL = 1 << 0,
	PMUKIT_MODEL_IN_GUEST = 1 << 1, /* AMD's counters see it; on Intel the host switches MSRs */
	PMUKIT_MODEL_SVM_ON = 1 << 2,	/* without it, AMD's host-only counters stand still */
	PMUKIT_MODEL_IN_TRANSACTION = 1 << 3, /* clearing it commits */
};

/**
 * pmukit_model_set_mode() - say where the work that follows runs. 0 is the host's user mode.
 * A far branch retires in the mode that it leaves, so step it first.
 * Unknown bits are ignored, and so is a transaction on a part that cannot start one.
 */
void pmukit_model_set_mode(struct pmukit_model *model, uint32_t mode);

/** pmukit_model_abort_transaction() - leave the transaction, and roll checkpointed counts back. */
void pmukit_model_abort_transaction(struct pmukit_model *model);

/** pmukit_model_abort_at() - the same, with a branch record from @address to @fallback. */
void pmukit_model_abort_at(struct pmukit_model *model, uint64_t address, uint64_t fallback);

#define PMUKIT_MODEL_UNLIMITED UINT64_MAX

/**
 * pmukit_model_room() - how many times @work can retire before something happens that depends on
 * the very instruction: an overflow, a PEBS record, an IBS sample, a branch that BRS captures.
 * Ask with a loop's body, with the most that one instruction can do, or with one of a kind.
 * Return: the number of times, or PMUKIT_MODEL_UNLIMITED. It holds until the model next changes.
 */
uint64_t pmukit_model_room(struct pmukit_model *model, const uint64_t *work, size_t kinds);

/**
 * pmukit_model_retire() - retire all of @work. Interrupts wait until it is done, so they are late.
 * Beyond the room, the kinds are taken as evenly mixed, and samples have 0 for every address.
 * Branch records get an empty entry for each branch, so step through the ones that matter.
 */
void pmukit_model_retire(struct pmukit_model *model, const uint64_t *work, size_t kinds);

/**
 * pmukit_model_retire_to_interrupt() - the same, but stop where an interrupt is raised, and leave
 * in @work what has not retired.
 * Return: true if it stopped for an interrupt (serve it, and call again); false if all is done.
 */
bool pmukit_model_retire_to_interrupt(struct pmukit_model *model, uint64_t *work, size_t kinds);

enum pmukit_model_instruction_flag {
	PMUKIT_MODEL_LOAD = 1 << 0,
	PMUKIT_MODEL_STORE = 1 << 1,
	PMUKIT_MODEL_LOCKED = 1 << 2,
	PMUKIT_MODEL_PREFETCH = 1 << 3,
	PMUKIT_MODEL_MISPREDICTED = 1 << 4,
	PMUKIT_MODEL_DTLB_MISS = 1 << 5, /* the first level */
	PMUKIT_MODEL_STLB_MISS = 1 << 6, /* both levels */
	PMUKIT_MODEL_ICACHE_MISS = 1 << 7,
	PMUKIT_MODEL_HUGE_CODE_PAGE = 1 << 8, /* fetched from a 2 MiB page */
	PMUKIT_MODEL_NO_ADDRESS = 1 << 9,     /* IBS cannot tell where it is, as in microcode */
};

/* A flag of a conditional branch that was fused with the instruction of @length bytes before it. */
#define PMUKIT_MODEL_FUSED(length) ((uint32_t)(length) << 28)

/* Where a load or store found its data. */
enum pmukit_model_source {
	PMUKIT_MODEL_FROM_L1,
	PMUKIT_MODEL_FROM_FILL_BUFFER,
	PMUKIT_MODEL_FROM_L2,
	PMUKIT_MODEL_FROM_L3,
	PMUKIT_MODEL_FROM_PEER_CACHE, /* modified, in another core of this node */
	PMUKIT_MODEL_FROM_DRAM,
	PMUKIT_MODEL_FROM_REMOTE_CACHE,
	PMUKIT_MODEL_FROM_REMOTE_DRAM,
	PMUKIT_MODEL_FROM_IO,
	PMUKIT_MODEL_FROM_UNCACHED,
};

/* RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8 to R15, and then RFLAGS. */
#define PMUKIT_MODEL_REGISTERS 17

struct pmukit_model_instruction {
	size_t size;
	uint64_t address;
	uint64_t next; /* the instruction that runs after it: a taken branch's target */
	uint64_t data_address;
	const uint64_t *registers; /* after it ran; NULL for zeros */
	const uint64_t *xmm;	   /* XMM0 to XMM15, two words each; NULL for zeros */
	uint32_t cost;		   /* as PMUKIT_WORK_COST */
	uint32_t flags;		   /* enum pmukit_model_instruction_flag */
	uint16_t branch;	   /* its branch kind in a work vector, or 0 */
	uint16_t fp;		   /* its PMUKIT_WORK_FP() kind, or 0 */
	uint16_t latency;	   /* of a load, in cycles */
	uint8_t data_size;	   /* in bytes; 0 if unknown */
	uint8_t source;		   /* enum pmukit_model_source */
	/* If not NULL, all that it adds to counters and time, whatever the fields above imply. */
	const uint64_t *work;
	size_t kinds;
};

/**
 * pmukit_model_step() - retire one instruction. Its addresses go into records and samples. It
 * cannot fail: unknown fields, flags and kinds are ignored, and an unknown source is uncached.
 * An instruction that faults has not retired: feed nothing for it, nor for the exception.
 */
void pmukit_model_step(struct pmukit_model *model,
		       const struct pmukit_model_instruction *instruction);

enum pmukit_model_need {
	PMUKIT_MODEL_NEEDS_BRANCHES = 1 << 0,  /* branches are being recorded */
	PMUKIT_MODEL_NEEDS_DATA = 1 << 1,      /* a sample may hold the data address and source */
	PMUKIT_MODEL_NEEDS_REGISTERS = 1 << 2, /* a sample may hold registers */
};

/**
 * pmukit_model_needs() - which details of a stepped instruction the PMU can use just now.
 * Return: enum pmukit_model_need bits.
 */
uint32_t pmukit_model_needs(struct pmukit_model *model);

enum pmukit_model_input {
	PMUKIT_MODEL_USES_WORK = 1 << 0, /* with no other bit: the kinds up to stores */
	PMUKIT_MODEL_USES_FP = 1 << 1,
	PMUKIT_MODEL_USES_CACHES = 1
				   << 2, /* simulated misses, or where a sample's data came from */
	PMUKIT_MODEL_USES_PREDICTOR = 1 << 3,
};

/**
 * pmukit_model_inputs() - what the PMU, as it is programmed, would use in any mode and with its
 * global enables on. Only a register write changes that, so a host can start its feed and its
 * simulator when they are first asked for. Return: enum pmukit_model_input bits.
 */
uint32_t pmukit_model_inputs(const struct pmukit_model *model);

/**
 * pmukit_model_inject() - make any event occur @count times, supported or not, in no time. It
 * reaches the counters set to the same code, unit mask and extra value. A first-level topdown
 * metric also adds slots. It stops where an interrupt is raised.
 * Return: the occurrences that are left.
 */
uint64_t pmukit_model_inject(struct pmukit_model *model, uint64_t config, uint64_t extra,
			     uint64_t count);

/** pmukit_model_idle() - let time pass with the thread halted, so that nothing counts. */
void pmukit_model_idle(struct pmukit_model *model, uint64_t nanoseconds);

/** pmukit_model_time() - modelled nanoseconds since reset: whole cycles, and idle time. */
uint64_t pmukit_model_time(const struct pmukit_model *model);

/**
 * pmukit_model_set_tsc() - set the time stamp counter, which goes on from there with modelled time.
 * PEBS records carry it, so a host whose guest reads another TSC calls this before each step.
 */
void pmukit_model_set_tsc(struct pmukit_model *model, uint64_t tsc);

/* Interrupts. Each waits until it is taken, and two with the same vector merge into one. */

#define PMUKIT_MODEL_NMI 2

/** pmukit_model_pending_interrupt() - Return: the vector that waits, or 0. */
unsigned int pmukit_model_pending_interrupt(const struct pmukit_model *model);

/**
 * pmukit_model_take_interrupt() - deliver the interrupt that waits. Intel then masks its entry.
 * Return: its vector, or 0.
 */
unsigned int pmukit_model_take_interrupt(struct pmukit_model *model);

/* Diagnostics and statistics */

enum pmukit_model_problem {
	PMUKIT_MODEL_FAULT = 1,	    /* an access raised #GP */
	PMUKIT_MODEL_WRONG_COUNTER, /* an event ran on a counter that cannot count it */
	PMUKIT_MODEL_MISUSE,	    /* the hardware takes it, but does not do what was meant */
	PMUKIT_MODEL_ERRATUM,	    /* an erratum that software can avoid spoiled a result */
};

/* The library owns it, and later releases append fields. */
struct pmukit_model_diagnostic {
	const char *text; /* constant */
	uint64_t value;
	uint32_t address; /* of the register */
	uint32_t problem; /* enum pmukit_model_problem */
};

/**
 * pmukit_model_diagnostic() - the first problem since the last pmukit_model_clear_diagnostic().
 * Return: NULL if there was none, or else a part of the model, which lasts until it is cleared.
 */
const struct pmukit_model_diagnostic *pmukit_model_diagnostic(const struct pmukit_model *model);
void pmukit_model_clear_diagnostic(struct pmukit_model *model);

typedef void (*pmukit_model_log_fn)(void *context, const struct pmukit_model_diagnostic *problem);

/**
 * pmukit_model_set_log() - have @log called for every problem, or with NULL for none. One that
 * lasts is told again after each register write or change of mode. @log must not call into this
 * model, nor keep @problem.
 */
void pmukit_model_set_log(struct pmukit_model *model, pmukit_model_log_fn log, void *context);

enum pmukit_model_statistic {
	PMUKIT_MODEL_CYCLES,
	PMUKIT_MODEL_READS, /* MSR, RDPMC and APIC */
	PMUKIT_MODEL_WRITES,
	PMUKIT_MODEL_FAULTS,
	PMUKIT_MODEL_INTERRUPTS, /* taken */
	PMUKIT_MODEL_PEBS_ASSISTS,
	PMUKIT_MODEL_PEBS_SKIPPED, /* assists whose record did not fit */
};

/** pmukit_model_statistic() - a total since reset. Return: 0 for an unknown one. */
uint64_t pmukit_model_statistic(const struct pmukit_model *model,
				enum pmukit_model_statistic statistic);

/* Snapshots */

/**
 * pmukit_model_save() - write registers, time and hidden state as bytes that hold no pointer.
 * Models in the same state give the same bytes. Diagnostics and access statistics stay out.
 * Return: the snapshot's size. If that is more than @size, nothing was written.
 */
size_t pmukit_model_save(const struct pmukit_model *model, void *snapshot, size_t size);

/**
 * pmukit_model_restore() - load a snapshot into a model made with the same part and options.
 * It needs no alignment, and may come from an earlier release. Its checksum finds accidents: forged
 * contents can make the registers nonsense, but not lead the model out of its storage.
 * Return: 0, or -PMUKIT_MODEL_ESNAPSHOT with the model unchanged.
 */
int pmukit_model_restore(struct pmukit_model *model, const void *snapshot, size_t size);

#ifdef __cplusplus
}
#endif

#endif
