/* SPDX-License-Identifier: MIT */
/*
 * The uncore of a machine with one to eight packages, as its MSRs, PCI configuration space and
 * memory-mapped registers show it. The caller says what each package's cores did and how much time
 * passed, and passes on register accesses. No box ever interrupts.
 *
 * The rules of <pmukit/model.h> on context, errors and growth hold here too, and its grades and
 * diagnostics are used. Calls on one model must not overlap, even for different packages.
 */
#ifndef PMUKIT_UNCORE_MODEL_H
#define PMUKIT_UNCORE_MODEL_H

#include <pmukit/model.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Parts. The library owns these structs, and later releases append fields. */

struct pmukit_uncore_model_part {
	char name[24];
	char title[40];
	uint32_t vendor; /* enum pmukit_model_vendor */
	uint32_t family;
	uint32_t model;
	uint32_t stepping;
	uint32_t cores; /* of a package, unless the options say otherwise */
};

/** pmukit_uncore_model_part_at() - list the parts. Return: NULL past the last. */
const struct pmukit_uncore_model_part *pmukit_uncore_model_part_at(size_t index);

/**
 * pmukit_uncore_model_part_named() - find a part, in any letter case. The names are those of
 * pmukit_model_part_named(), and "nehalem", "westmere" and "emeraldrapids", which it lacks.
 * Return: NULL if there is no such part, or its uncore is not modelled.
 */
const struct pmukit_uncore_model_part *pmukit_uncore_model_part_named(const char *name);

enum pmukit_uncore_model_space {
	PMUKIT_UNCORE_MODEL_MSR,
	PMUKIT_UNCORE_MODEL_PCI,
	PMUKIT_UNCORE_MODEL_MMIO,
};

struct pmukit_uncore_model_type {
	char name[32];	       /* perf's, without a box number: "uncore_imc", "amd_l3" */
	uint32_t space;	       /* enum pmukit_uncore_model_space */
	uint32_t counters;     /* general ones, in each box */
	uint32_t width;	       /* of those, or of the free-running ones */
	uint32_t fixed_width;  /* 0 if there is no fixed counter */
	uint32_t free_running; /* counters in each box */
};

/** pmukit_uncore_model_type_at() - list a part's box types. Return: NULL past the last. */
const struct pmukit_uncore_model_type *
pmukit_uncore_model_type_at(const struct pmukit_uncore_model_part *part, size_t index);

/* Creating a model */

struct pmukit_uncore_model;

#define PMUKIT_UNCORE_MODEL_MAX_PACKAGES 8

enum pmukit_uncore_model_flag {
	/* The last package has the first PCI buses and node id, which only the node map tells. */
	PMUKIT_UNCORE_MODEL_REVERSED_NODES = 1 << 0,
	/* Three discovery tables share a package's boxes, as on parts with several dies. */
	PMUKIT_UNCORE_MODEL_TABLE_PER_DIE = 1 << 1,
	/* Sapphire Rapids' firmware fault: the table lists 60 CHAs, however few there are. */
	PMUKIT_UNCORE_MODEL_LISTS_ABSENT_CHAS = 1 << 2,
	/* Each package has a PCI segment of its own, with the same bus numbers as the others. */
	PMUKIT_UNCORE_MODEL_SEGMENT_PER_PACKAGE = 1 << 3,
};

struct pmukit_uncore_model_options {
	size_t size;
	const struct pmukit_uncore_model_part *part;
	uint32_t flags;	   /* enum pmukit_uncore_model_flag */
	uint32_t packages; /* 0 for one */
	uint32_t cores;	   /* of a package, up to 64 or the part's; cboxes and CHAs follow it */
	uint32_t present;  /* a mask of Skylake-SP's CHAs or AMD's memory controllers; 0 for all */
};

/* Enough for a model of any part and options, in this release and every later one. */
#define PMUKIT_UNCORE_MODEL_MAX_SIZE 524288

/** pmukit_uncore_model_size() - the bytes that such a model needs. Return: 0 for bad options. */
size_t pmukit_uncore_model_size(const struct pmukit_uncore_model_options *options);

/**
 * pmukit_uncore_model_init() - make @size bytes at @model an uncore just out of reset, at time 0.
 * Nothing needs freeing, and @options need not outlive the call. It may be moved or copied within
 * the address space.
 * Return: 0, or with nothing written -PMUKIT_MODEL_ESTORAGE or -PMUKIT_MODEL_EOPTIONS.
 */
int pmukit_uncore_model_init(struct pmukit_uncore_model *model, size_t size,
			     const struct pmukit_uncore_model_options *options);

/** pmukit_uncore_model_boxes() - how many boxes of the named type a package has; 0 if none. */
uint32_t pmukit_uncore_model_boxes(const struct pmukit_uncore_model *model, const char *type);

/* Registers. Each access returns 0, or -PMUKIT_MODEL_EFAULT with a diagnostic. */

/** pmukit_uncore_model_cpuid() - the part's identity, cores and uncore, and zero elsewhere. */
void pmukit_uncore_model_cpuid(const struct pmukit_uncore_model *model, uint32_t leaf,
			       uint32_t subleaf, uint32_t registers[4]);

/* RDMSR, WRMSR and AMD's RDPMC, on a CPU of @package. A read that faults gives 0. */
int pmukit_uncore_model_read_msr(struct pmukit_uncore_model *model, uint32_t package, uint32_t msr,
				 uint64_t *value);
int pmukit_uncore_model_write_msr(struct pmukit_uncore_model *model, uint32_t package, uint32_t msr,
				  uint64_t value);
int pmukit_uncore_model_read_pmc(struct pmukit_uncore_model *model, uint32_t package,
				 uint32_t index, uint64_t *value);

/* A dword of configuration space, as its memory-mapped offset. Segment n starts at bus 256 n. */
#define PMUKIT_UNCORE_MODEL_PCI_ADDRESS(bus, device, function, offset)                   \
	((uint32_t)(bus) << 20 | (uint32_t)(device) << 15 | (uint32_t)(function) << 12 | \
	 (uint32_t)(offset))

/* A function that is absent reads as all ones with no fault, so that buses can be scanned. */
int pmukit_uncore_model_read_pci(struct pmukit_uncore_model *model, uint32_t address,
				 uint32_t *value);
int pmukit_uncore_model_write_pci(struct pmukit_uncore_model *model, uint32_t address,
				  uint32_t value);

/* @address is physical, and @bytes must be the register's size: 4 or 8. A table takes 1 to 8. */
int pmukit_uncore_model_read_mmio(struct pmukit_uncore_model *model, uint64_t address,
				  uint32_t bytes, uint64_t *value);
int pmukit_uncore_model_write_mmio(struct pmukit_uncore_model *model, uint64_t address,
				   uint32_t bytes, uint64_t value);

/**
 * pmukit_uncore_model_package_at() - whose box has a register at this PCI or MMIO address.
 * Return: the package, or -1 if no box has, as for the registers that only serve discovery.
 */
int pmukit_uncore_model_package_at(const struct pmukit_uncore_model *model,
				   enum pmukit_uncore_model_space space, uint64_t address);

/* Feeding it */

/**
 * pmukit_uncore_model_retire() - pass @work's traffic through @package, in no time. Lines are dealt
 * to the slices and channels in turn, so the counts do not depend on how work is cut into vectors.
 * For a package that the machine lacks, it only leaves a diagnostic.
 */
void pmukit_uncore_model_retire(struct pmukit_uncore_model *model, uint32_t package,
				const uint64_t *work, size_t kinds);

/** pmukit_uncore_model_elapse() - let time pass, which moves the clocks of every package. */
void pmukit_uncore_model_elapse(struct pmukit_uncore_model *model, uint64_t nanoseconds);

/** pmukit_uncore_model_time() - modelled nanoseconds since reset. */
uint64_t pmukit_uncore_model_time(const struct pmukit_uncore_model *model);

/* Events */

#define PMUKIT_UNCORE_MODEL_ALL_BOXES UINT32_MAX

/*
 * An event as perf encodes it. @config has the layout of the box's event control, without enable.
 * 0xFF is the fixed counter, and code 0xFF with a unit mask is a free-running one. An AMD L3 event
 * that names no slice or thread stands for all of them.
 */
struct pmukit_uncore_model_event {
	size_t size;
	const char *type; /* as in struct pmukit_uncore_model_type */
	uint64_t config;
	uint64_t config1; /* the filter, or QPI's match */
	uint64_t config2; /* QPI's mask */
	uint32_t box;	  /* its number, or PMUKIT_UNCORE_MODEL_ALL_BOXES */
	uint32_t reserved;
};

/**
 * pmukit_uncore_model_grade() - how far a count of this event can be trusted. One with an unknown
 * type, box or field is not supported.
 */
enum pmukit_grade pmukit_uncore_model_grade(const struct pmukit_uncore_model *model,
					    const struct pmukit_uncore_model_event *event);

/**
 * pmukit_uncore_model_total() - what a faultless counter would count from reset, in a package that
 * retires @work while @nanoseconds pass. The model gives only the number of boxes.
 * Return: the total modulo 2^64; 0 for an event that is not supported.
 */
uint64_t pmukit_uncore_model_total(const struct pmukit_uncore_model *model,
				   const struct pmukit_uncore_model_event *event,
				   const uint64_t *work, size_t kinds, uint64_t nanoseconds);

/**
 * pmukit_uncore_model_inject() - make any event occur @count times in its box, or in each of them,
 * supported or not, in no time. It reaches the running counters that have the same encoding, and
 * the same value in each filter field that the event uses.
 * Return: 0, or -PMUKIT_MODEL_EOPTIONS if there is no such package, box or counter.
 */
int pmukit_uncore_model_inject(struct pmukit_uncore_model *model, uint32_t package,
			       const struct pmukit_uncore_model_event *event, uint64_t count);

/* Diagnostics and statistics */

/**
 * pmukit_uncore_model_diagnostic() - the first problem since the last clearing. Its address is an
 * MSR, a PCI address, or the low half of a physical one. Return: NULL if there was none.
 */
const struct pmukit_model_diagnostic *
pmukit_uncore_model_diagnostic(const struct pmukit_uncore_model *model);
void pmukit_uncore_model_clear_diagnostic(struct pmukit_uncore_model *model);

enum pmukit_uncore_model_statistic {
	PMUKIT_UNCORE_MODEL_READS,
	PMUKIT_UNCORE_MODEL_WRITES,
	PMUKIT_UNCORE_MODEL_FAULTS,
	PMUKIT_UNCORE_MODEL_COUNTED,	      /* all that general and fixed counters have added */
	PMUKIT_UNCORE_MODEL_WRAPS,	      /* of any counter; saturating counts as one */
	PMUKIT_UNCORE_MODEL_COUNTER_ACCESSES, /* none until software wants a count */
};

/** pmukit_uncore_model_statistic() - a total since reset. Return: 0 for an unknown one. */
uint64_t pmukit_uncore_model_statistic(const struct pmukit_uncore_model *model,
				       enum pmukit_uncore_model_statistic statistic);

#ifdef __cplusplus
}
#endif

#endif
