/* SPDX-License-Identifier: MIT */
/* Saves registers before we write them, detects other writers, and restores what we changed. */
#include "hardware/undo.h"

#include "base/array.h"

#include "util/memory.h"

#include <sys/mman.h>

/* A fixed counter's bits in their common control, for the first of them. */
#define FIXED_FIELD  UINT64_C(0x10000000F)
#define FIXED_FIELDS 8

#define AMD_REGISTERS  0xC0000000
#define AMD_COUNT_MASK ((UINT64_C(1) << 48) - 1)

#define RESTORE_TRIES 2

/* Registers are restored in this order, so that a counter has stopped when it gets its value. */
enum register_kind {
	KIND_SELECT,	    /* of a core's counter */
	KIND_FIXED_CONTROL, /* one field for each counter */
	KIND_BOX,	    /* any of the uncore's controls and filters */
	KIND_EXTRA,	    /* may serve someone else's counter too */
	KIND_COUNT,	    /* changes by itself */
	KIND_ENABLES,	    /* one bit for each counter; Linux sets them all whenever it likes */
	NR_KINDS,
	KIND_COMMAND, /* holds nothing */
};

struct undo_entry {
	struct device_register reg;
	enum register_kind kind;
	uint32_t index; /* in its bank: for a select, its counter */
	bool written;
	bool writing; /* a write is under way: the restorer must take a change for ours */
	uint64_t original;
	uint64_t seen;
	uint64_t ours; /* the fields that we have set */
};

struct undo_log {
	size_t capacity;
	size_t count;
	enum intrusion intrusion;
	struct intruded_counters intruded;
	struct undo_entry entries[];
};

static enum register_kind find_bank(const struct device_register *reg, uint32_t *index)
{
	static const struct {
		uint32_t first, count, stride;
		enum register_kind kind;
	} banks[] = {
		/* Intel's cores, and the enable of a client part's uncore. */
		{ 0x186, 10, 1, KIND_SELECT },
		{ 0x38D, 1, 1, KIND_FIXED_CONTROL },
		{ 0x1A6, 2, 1, KIND_EXTRA },
		{ 0x3F6, 2, 1, KIND_EXTRA },
		{ 0xC1, 10, 1, KIND_COUNT },
		{ 0x4C1, 10, 1, KIND_COUNT },
		{ 0x309, 7, 1, KIND_COUNT },
		{ 0x329, 1, 1, KIND_COUNT },
		{ 0x1901, 10, 4, KIND_SELECT },
		{ 0x1900, 10, 4, KIND_COUNT },
		{ 0x1980, 7, 4, KIND_COUNT },
		{ 0x1902, 39, 4, KIND_EXTRA },
		{ 0x1328, 2, 1, KIND_EXTRA },
		{ 0x38F, 1, 1, KIND_ENABLES },
		{ 0x391, 1, 1, KIND_ENABLES },
		/* AMD's cores, and the counters of its memory controllers. */
		{ 0xC0010000, 4, 1, KIND_SELECT },
		{ 0xC0010200, 16, 2, KIND_SELECT },
		{ 0xC0010004, 4, 1, KIND_COUNT },
		{ 0xC0010201, 16, 2, KIND_COUNT },
		{ 0xC0000301, 1, 1, KIND_ENABLES },
		{ 0xC0010801, 255, 2, KIND_COUNT },
	};

	for (size_t i = 0; reg->space == IN_MSR && i < ARRAY_SIZE(banks); i++) {
		uint64_t offset = reg->address - banks[i].first;

		*index = (uint32_t)(offset / banks[i].stride);
		if (offset % banks[i].stride == 0 && offset / banks[i].stride < banks[i].count)
			return banks[i].kind;
	}
	return reg->uncore ? KIND_BOX : KIND_COMMAND;
}

static enum register_kind kind_of(const struct device_register *reg)
{
	return find_bank(reg, &(uint32_t){ 0 });
}

static size_t size_of(size_t capacity)
{
	return sizeof(struct undo_log) + capacity * sizeof(struct undo_entry);
}

struct undo_log *undo_new(size_t capacity)
{
	struct undo_log *log = mmap(NULL, size_of(capacity), PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	log = memory_checked(log == MAP_FAILED ? NULL : log);
	log->capacity = capacity;
	return log;
}

void undo_free(struct undo_log *log)
{
	if (log)
		munmap(log, size_of(log->capacity));
}

/* Widens @bits to the whole fields that they are in. */
static uint64_t fields_of(enum register_kind kind, uint64_t bits)
{
	uint64_t fields = 0;

	if (kind == KIND_ENABLES)
		return bits;
	if (kind != KIND_FIXED_CONTROL)
		return bits ? UINT64_MAX : 0;
	for (unsigned int i = 0; i < FIXED_FIELDS; i++)
		if (bits & FIXED_FIELD << 4 * i)
			fields |= FIXED_FIELD << 4 * i;
	return fields;
}

static enum intrusion intrusion_of(const struct undo_entry *entry, uint64_t now, uint64_t theirs)
{
	if (entry->kind == KIND_ENABLES)
		return entry->seen & ~now ? INTRUSION_TAKEN : INTRUSION_NONE;
	if (theirs & entry->ours)
		return INTRUSION_TAKEN;
	return theirs ? INTRUSION_NEARBY : INTRUSION_NONE;
}

/* Return: the counters that these @fields of a core's register control. */
static uint64_t counters_of(const struct undo_entry *entry, uint64_t fields)
{
	uint64_t counters = 0;

	if (entry->kind == KIND_SELECT)
		return fields ? UINT64_C(1) << entry->index : 0;
	for (unsigned int i = 0; entry->kind == KIND_FIXED_CONTROL && i < FIXED_FIELDS; i++)
		if (fields & FIXED_FIELD << 4 * i)
			counters |= UINT64_C(1) << PMUKIT_COUNTER_FIXED(i);
	return counters;
}

static void note_intrusion(struct undo_log *log, const struct undo_entry *entry, uint64_t now,
			   uint64_t theirs)
{
	enum intrusion intrusion = intrusion_of(entry, now, theirs);
	uint64_t taken = counters_of(entry, theirs & entry->ours);

	if (intrusion > log->intrusion)
		log->intrusion = intrusion;
	log->intruded.used |= counters_of(entry, theirs);
	/* An enable or an extra register may have served any counter. */
	if (intrusion == INTRUSION_TAKEN)
		log->intruded.spoiled |= taken ? taken : UINT64_MAX;
}

/* Reads the register again. What someone else has set is from then on the value to restore. */
static bool reread(struct undo_log *log, struct devices *devices, struct undo_entry *entry)
{
	uint64_t now, theirs;

	if (!devices_read(devices, &entry->reg, &now))
		return false;
	if (!entry->writing && entry->kind != KIND_COUNT) {
		theirs = fields_of(entry->kind, now ^ entry->seen);
		note_intrusion(log, entry, now, theirs);
		entry->original = (entry->original & ~theirs) | (now & theirs);
	}
	entry->seen = now;
	__atomic_store_n(&entry->writing, false, __ATOMIC_RELEASE);
	return true;
}

/* Return: the register's entry, just read again; or NULL after a failure. */
static struct undo_entry *entry_for(struct undo_log *log, struct devices *devices,
				    const struct device_register *reg)
{
	struct undo_entry *entry = log->entries;

	for (; entry < log->entries + log->count; entry++)
		if (entry->reg.address == reg->address && entry->reg.unit == reg->unit &&
		    entry->reg.space == reg->space)
			return reread(log, devices, entry) ? entry : NULL;
	if (log->count == log->capacity) {
		devices_fail(devices, "more than %zu registers would have to be restored",
			     log->capacity);
		return NULL;
	}
	*entry = (struct undo_entry){ .reg = *reg };
	entry->kind = find_bank(reg, &entry->index);
	if (!devices_read(devices, reg, &entry->seen))
		return NULL;
	entry->original = entry->seen;
	/* In a pair, a counter shows bits of its neighbour that it will not take back alone. */
	if (entry->kind == KIND_COUNT && reg->address >= AMD_REGISTERS)
		entry->original &= AMD_COUNT_MASK;
	__atomic_store_n(&log->count, log->count + 1, __ATOMIC_RELEASE);
	return entry;
}

uint64_t undo_read(struct undo_log *log, struct devices *devices, const struct device_register *reg)
{
	enum register_kind kind = kind_of(reg);
	const struct undo_entry *entry;
	uint64_t value;

	if (kind != KIND_SELECT && kind != KIND_FIXED_CONTROL && kind != KIND_ENABLES) {
		devices_read(devices, reg, &value);
		return value;
	}
	entry = entry_for(log, devices, reg);
	return entry ? entry->seen : 0;
}

static bool write_entry(struct undo_log *log, struct devices *devices, struct undo_entry *entry,
			uint64_t value)
{
	bool done;

	entry->written = true;
	__atomic_store_n(&entry->writing, true, __ATOMIC_SEQ_CST);
	done = devices_write(devices, &entry->reg, value);
	/* Some of a box's bits do not read back as they were written. */
	if (!done || entry->reg.uncore) {
		reread(log, devices, entry);
		return done;
	}
	entry->seen = value;
	__atomic_store_n(&entry->writing, false, __ATOMIC_RELEASE);
	return true;
}

void undo_write(struct undo_log *log, struct devices *devices, const struct device_register *reg,
		uint64_t value)
{
	struct undo_entry *entry;

	if (log->intrusion || error_is_set(&devices->error))
		return;
	if (kind_of(reg) == KIND_COMMAND) {
		devices_write(devices, reg, value);
		return;
	}
	entry = entry_for(log, devices, reg);
	if (!entry || log->intrusion)
		return;
	/* We rely on a filter or an extra register even if it held our value already. */
	if (entry->kind == KIND_BOX || entry->kind == KIND_EXTRA)
		entry->ours = UINT64_MAX;
	entry->ours |= fields_of(entry->kind, entry->seen ^ value);
	write_entry(log, devices, entry, value);
}

enum intrusion undo_check(struct undo_log *log, struct devices *devices)
{
	for (struct undo_entry *entry = log->entries; entry < log->entries + log->count; entry++)
		if (entry->kind != KIND_COUNT)
			reread(log, devices, entry);
	return log->intrusion;
}

enum intrusion undo_intrusion(const struct undo_log *log)
{
	return log->intrusion;
}

struct intruded_counters undo_intruded_counters(const struct undo_log *log)
{
	return log->intruded;
}

/* After an intrusion, the other user may rely on a value of ours that it did not have to write. */
static uint64_t value_to_restore(const struct undo_log *log, const struct undo_entry *entry)
{
	if (log->intrusion && entry->kind == KIND_ENABLES)
		return entry->original | entry->seen | entry->ours;
	if (log->intrusion && (entry->kind == KIND_COUNT || entry->kind == KIND_EXTRA))
		return entry->seen;
	return entry->original;
}

static bool restore_entry(struct undo_log *log, struct devices *devices, struct undo_entry *entry)
{
	for (unsigned int tries = 0; tries < RESTORE_TRIES; tries++)
		if (reread(log, devices, entry) &&
		    (entry->seen == value_to_restore(log, entry) ||
		     write_entry(log, devices, entry, value_to_restore(log, entry))))
			return true;
	return false;
}

bool undo_restore(struct undo_log *log, struct devices *devices)
{
	bool all = true;

	for (enum register_kind kind = 0; kind < NR_KINDS; kind++)
		for (struct undo_entry *entry = log->entries; entry < log->entries + log->count;
		     entry++)
			if (entry->kind == kind && entry->written)
				all &= restore_entry(log, devices, entry);
			else if (entry->kind == kind)
				reread(log, devices, entry);
	if (!all)
		return false;
	log->count = 0;
	log->intrusion = INTRUSION_NONE;
	log->intruded = (struct intruded_counters){ 0 };
	return true;
}
