/* SPDX-License-Identifier: MIT */
/* Files each fragment under its source, and wakes those that match this process's mappings. */
#include "engine/share/sources.h"

#include "base/nanoseconds.h"
#include "engine/instrument/attribution.h"
#include "engine/linux/file_watch.h"
#include "engine/share/checksum.h"
#include "engine/translate/code_map.h"
#include "engine/translate/lookup.h"

#include <fcntl.h>
#include <string.h>
#include <time.h>

/* Two changes of a file within so long may leave the same time stamp. */
#define TICK_NS	       (NS_PER_SECOND / 50)
#define COARSE_TICK_NS (2 * NS_PER_SECOND + TICK_NS) /* where stamps are whole seconds */

#define MAX_CROSSINGS (1U << 18)

#define PAGEMAP_FILE	(1UL << 61)
#define PAGEMAP_SWAPPED (1UL << 62)
#define PAGEMAP_PRESENT (1UL << 63)

/* A range of addresses that holds part of a file. */
struct file_range {
	struct file_version file;
	uint64_t start, end;
	uint64_t bias;	   /* an address, less its offset in the file */
	uint32_t watch_id; /* see file_watch.h */
	uint32_t rewrites; /* of any file, that had been announced before it was mapped */
};

/* One with an empty range stands for a process's anonymous and volatile code. */
struct source {
	struct file_range range;
	uint32_t nr_fragments;
	uint32_t first_target, nr_targets;
	bool has_lost_target;
	uint64_t leads_to[MAX_SOURCES / 64]; /* the other sources that its crossings name */
};

/* Code of one source runs into another's. If that one cannot wake, the fragment is discarded. */
struct crossing {
	uint32_t fragment;
	uint8_t from, to;
};

/* One of this process's mappings, as far as it has been left alone. */
struct intact_mapping {
	struct file_range range;
	uint8_t source; /* 0 until it is run */
};

/* Source 0 is none. It is all that fragments get when nothing is shared, or nothing will be. */
static struct {
	uint32_t nr_sources, nr_crossings, nr_targets;
	bool is_incomplete;
} table;

static struct source *sources;
static struct crossing *crossings;
static struct lookup_record
	*targets; /* an image's fragments that have indirect entries, by source */

static struct intact_mapping mappings[MAX_SOURCES], *recent = mappings;
static uint32_t nr_mappings, max_tracked;
static uint8_t awake[MAX_SOURCES]; /* in the order in which they woke, or were added */
static uint32_t nr_awake;
static uint8_t unshared; /* this process's source for all else */

bool sources_asleep[MAX_SOURCES];
uint32_t sources_translated;

void sources_start(void)
{
	static struct source all[MAX_SOURCES];

	sources = all;
	max_tracked = UINT32_MAX;
	table.nr_sources = 1;
	cache_state_list(all, sizeof(*all), &table.nr_sources);
	crossings = cache_state_array(MAX_CROSSINGS, sizeof(*crossings), &table.nr_crossings);
	targets = cache_state_array(MAX_FRAGMENTS, sizeof(*targets), &table.nr_targets);
	CACHE_STATE(table);
	checksum_start();
}

void sources_limit(uint32_t nr_fragments)
{
	max_tracked = nr_fragments;
}

void sources_adopt(void)
{
	memset(sources_asleep, true, table.nr_sources);
	sources_asleep[0] = false;
}

struct file_version file_version_of(const struct stat *file)
{
	return (struct file_version){ file->st_dev, file->st_ino, (uint64_t)file->st_size,
				      ns_of(file->st_ctim), ns_of(file->st_mtim) };
}

/* Whether the next change of @file is sure to show in its version. A memfd's need not. */
static bool has_settled(const struct stat *file)
{
	uint64_t changed = ns_of(file->st_ctim);
	struct timespec now = { 0 };

	sys(SYS_clock_gettime, CLOCK_REALTIME, &now);
	return S_ISREG(file->st_mode) && file->st_nlink &&
	       MAX(ns_of(now), changed) - MIN(ns_of(now), changed) >
		       (file->st_ctim.tv_nsec ? TICK_NS : COARSE_TICK_NS);
}

void sources_add_mapping(uint64_t start, uint64_t end, int fd, uint64_t offset)
{
	const struct vma *vma = sources ? code_map_next(start) : NULL;
	struct stat file = { 0 };

	if (!vma || start >= end || vma->start > start || !(vma->flags & VMA_EXECUTABLE) ||
	    code_map_is_volatile(vma->flags) || nr_mappings == ARRAY_SIZE(mappings))
		return;
	if (fd >= 0 && (sys(SYS_fstat, fd, &file) || !has_settled(&file)))
		return;
	mappings[nr_mappings++] = (struct intact_mapping){
		.range = { file_version_of(&file), start, end, start - offset,
			   (uint32_t)(vma->flags >> VMA_FILE_SHIFT), file_watch_seen },
	};
}

void sources_forget(uint64_t start, uint64_t end)
{
	for (uint32_t i = nr_mappings; i--;) {
		struct file_range *range = &mappings[i].range;

		if (start >= range->end || end <= range->start)
			continue;
		/* Loaders map a whole library, and then its data over the end. */
		if (start > range->start) {
			range->end = start;
		} else if (end < range->end) {
			range->start = end;
		} else {
			mappings[i] = mappings[--nr_mappings];
			mappings[nr_mappings].range.end = 0;
		}
	}
}

static bool holds(const struct file_range *range, uint64_t address)
{
	return address >= range->start && address < range->end;
}

static struct intact_mapping *mapping_at(uint64_t address)
{
	if (holds(&recent->range, address))
		return recent;
	for (struct intact_mapping *mapping = mappings; mapping < mappings + nr_mappings; mapping++)
		if (holds(&mapping->range, address))
			return recent = mapping;
	return NULL;
}

/* Whether @mapped holds the very bytes that @source did. */
static bool covers(const struct file_range *mapped, const struct file_range *source)
{
	return holds(mapped, source->start) && source->end <= mapped->end &&
	       source->bias == mapped->bias &&
	       !memcmp(&source->file, &mapped->file, sizeof(source->file)) &&
	       !file_watch_was_opened(source->watch_id, source->rewrites);
}

static uint8_t add_source(const struct file_range *range)
{
	if (table.nr_sources == MAX_SOURCES) {
		table.is_incomplete = true;
		return 0;
	}
	sources[table.nr_sources] = (struct source){ .range = *range };
	return awake[nr_awake++] = (uint8_t)table.nr_sources++;
}

static void discard_crossings(unsigned int from, unsigned int to)
{
	for (uint32_t i = table.nr_crossings; i--;) {
		if (crossings[i].from != from || crossings[i].to != to)
			continue;
		cache_discard(&cache.fragments[crossings[i].fragment]);
		crossings[i] = crossings[--table.nr_crossings];
	}
	sources[from].leads_to[to / 64] &= ~(1UL << to % 64);
}

static bool leads_to(unsigned int from, unsigned int to)
{
	return sources[from].leads_to[to / 64] >> to % 64 & 1;
}

/* Return: whether @index is the source of one of this process's mappings, which it may become. */
static bool claim(unsigned int index)
{
	struct file_range *range = &sources[index].range;
	struct intact_mapping *mapping = mapping_at(range->start);

	if (!mapping || (mapping->source && mapping->source != index) ||
	    !covers(&mapping->range, range))
		return false;
	mapping->source = (uint8_t)index;
	*range = mapping->range;
	return true;
}

/* To look at each fragment would take long, so that is done only if some may be dead. */
static void add_targets(const struct source *source)
{
	const struct lookup_record *first = &targets[source->first_target];

	for (const struct lookup_record *at = first; at < first + source->nr_targets; at++)
		if (!source->has_lost_target || cache.fragments[at->fragment].live)
			lookup_add_recorded(at);
}

/* Wakes @first, which is claimed, and all that its code can run into. */
static void wake(unsigned int first)
{
	uint8_t queue[MAX_SOURCES] = { (uint8_t)first };
	bool waking[MAX_SOURCES] = { false };
	unsigned int length = 1;

	waking[first] = true;
	for (unsigned int at = 0; at < length; at++) {
		for (unsigned int to = 1; to < table.nr_sources; to++) {
			if (waking[to] || !leads_to(queue[at], to))
				continue;
			if (!claim(to)) {
				discard_crossings(queue[at], to);
			} else if (sources_asleep[to]) {
				waking[to] = true;
				queue[length++] = (uint8_t)to;
			}
		}
	}
	if (engine.options.attributes)
		attribution_renew(waking);
	atomic_thread_fence(memory_order_release);
	/* What a source leads to has mostly run before it, in the image's maker. */
	while (length--) {
		awake[nr_awake++] = queue[length];
		sources_asleep[queue[length]] = false;
		add_targets(&sources[queue[length]]);
	}
}

static void find_source(struct intact_mapping *mapping)
{
	for (unsigned int index = 1; index < table.nr_sources; index++) {
		if (!holds(&mapping->range, sources[index].range.start) || !claim(index))
			continue;
		if (sources_asleep[index])
			wake(index);
		return;
	}
	mapping->source = add_source(&mapping->range);
}

void sources_wake(uint64_t pc)
{
	struct intact_mapping *mapping = mapping_at(pc);

	if (mapping && !mapping->source)
		find_source(mapping);
}

static uint8_t source_at(uint64_t address)
{
	const struct intact_mapping *mapping = mapping_at(address);

	if (mapping && mapping->source)
		return mapping->source;
	if (!unshared)
		unshared = add_source(&(struct file_range){ 0 });
	return unshared;
}

static void add_crossing(uint8_t from, uint8_t to, const struct fragment *fragment)
{
	const struct crossing crossing = { (uint32_t)(fragment - cache.fragments), from, to };
	const struct crossing *last = &crossings[table.nr_crossings];

	if (from == to || from == unshared ||
	    (table.nr_crossings && last[-1].fragment == crossing.fragment &&
	     last[-1].from == from && last[-1].to == to))
		return;
	if (table.nr_crossings == MAX_CROSSINGS) {
		table.is_incomplete = true;
		return;
	}
	crossings[table.nr_crossings++] = crossing;
	sources[from].leads_to[to / 64] |= 1UL << to % 64;
}

/* Return: whether another process could run it. */
static bool note_spans(const struct fragment *fragment)
{
	bool is_shared = true;

	/* A span is shorter than a page, so it lies in two mappings at most. */
	for (uint32_t at = fragment->first_span; at < cache.nr_spans; at++) {
		const struct source_span *span = &cache.spans[at];
		const uint64_t ends[] = { span->start, span->start + span->length - 1 };

		for (size_t i = 0; span->length && i < ARRAY_SIZE(ends); i++) {
			uint8_t source = source_at(ends[i]);

			add_crossing(fragment->source, source, fragment);
			is_shared &= source != unshared;
		}
	}
	return is_shared;
}

void sources_note_fragment(struct fragment *fragment)
{
	bool is_shared;

	if (cache.nr_fragments > max_tracked) {
		table.is_incomplete = true;
		checksum_is_kept = false;
		return;
	}
	fragment->source = source_at(fragment->pc);
	sources[fragment->source].nr_fragments++;
	is_shared = note_spans(fragment);
	checksum_extend(is_shared);
	sources_translated += is_shared;
}

void sources_note_loss(const struct fragment *fragment)
{
	sources[fragment->source].has_lost_target |= fragment->has_indirect_entry;
}

void sources_note_link(const struct exit *exit, const struct fragment *target)
{
	if (!table.is_incomplete)
		add_crossing(exit->source, target->source, target);
}

void sources_flush(void)
{
	checksum_reset();
	table.nr_crossings = table.nr_targets = 0;
	for (uint32_t i = 0; i < table.nr_sources; i++)
		sources[i] = (struct source){ .range = sources[i].range };
}

static bool is_target(const struct fragment *fragment)
{
	return fragment->live && fragment->has_indirect_entry;
}

void sources_list_targets(void)
{
	const struct fragment *end = cache.fragments + cache.nr_fragments;

	for (uint32_t i = 0; i < table.nr_sources; i++) {
		sources[i].nr_targets = 0;
		sources[i].has_lost_target = false;
	}
	for (const struct fragment *fragment = cache.fragments + 1; fragment < end; fragment++)
		sources[fragment->source].nr_targets += is_target(fragment);
	table.nr_targets = 0;
	for (struct source *source = sources; source < sources + table.nr_sources; source++) {
		source->first_target = table.nr_targets;
		table.nr_targets += source->nr_targets;
		source->nr_targets = 0;
	}
	for (const struct fragment *fragment = cache.fragments + 1; fragment < end; fragment++) {
		struct source *source = &sources[fragment->source];

		if (is_target(fragment))
			targets[source->first_target + source->nr_targets++].fragment =
				(uint32_t)(fragment - cache.fragments);
	}
	lookup_clear();
	for (uint32_t i = 0; i < nr_awake; i++)
		for (uint32_t at = 0; at < sources[awake[i]].nr_targets; at++)
			lookup_add(&cache.fragments[targets[sources[awake[i]].first_target + at]
							    .fragment]);
	for (uint32_t at = 0; at < table.nr_targets; at++)
		targets[at] = lookup_record_of(&cache.fragments[targets[at].fragment]);
}

struct source_census sources_count(void)
{
	struct source_census census = { 0 };

	for (uint32_t i = 1; i < table.nr_sources; i++)
		*(i == unshared	      ? &census.unshared
		  : sources_asleep[i] ? &census.asleep
				      : &census.awake) += sources[i].nr_fragments;
	return census;
}

/* A debugger or a uprobe writes to a private copy of a page, with no call that the engine sees. */
static bool has_private_page(long pagemap, const struct file_range *range)
{
	uint64_t entries[512];

	for (uint64_t page = range->start / PAGE_BYTES; page < range->end / PAGE_BYTES;) {
		uint64_t count = MIN(range->end / PAGE_BYTES - page, ARRAY_SIZE(entries));

		if (sys(SYS_pread64, pagemap, memset(entries, 0, sizeof(entries)),
			count * sizeof(*entries), page * sizeof(*entries)) < 0)
			return false;
		for (uint64_t i = 0; i < count; i++)
			if ((entries[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)) &&
			    !(entries[i] & PAGEMAP_FILE))
				return true;
		page += count;
	}
	return false;
}

bool sources_are_sound(void)
{
	long pagemap = sys(SYS_open, "/proc/thread-self/pagemap", O_RDONLY | O_CLOEXEC);
	bool sound = !table.is_incomplete && checksum_holds();

	for (uint32_t i = 0; sound && i < nr_mappings; i++)
		sound = !mappings[i].source || !has_private_page(pagemap, &mappings[i].range);
	sys(SYS_close, pagemap);
	return sound;
}
