/* SPDX-License-Identifier: MIT */
/* Decides which pages of generated code are protected, and keeps that from the program. */
#include "engine/linux/write_protect.h"

#include "base/proc.h"
#include "engine/linux/views.h"
#include "engine/overhead.h"
#include "engine/repeatable/ids.h"
#include "engine/translate/check_site.h"
#include "engine/translate/code_map.h"

#include <sys/mman.h>
#include <sys/stat.h>

/* Each can cost two mappings, of the 65,530 that a process may have by default. */
#define MAX_PROTECTED 8192

/*
 * A page is protected after 1 << backoff samples. A write that comes before that has paid off
 * raises its backoff, and at the last its code gets inline checks.
 */
#define FIRST_BACKOFF 1
#define MAX_BACKOFF   12
#define MAX_REFUSALS  64 /* at the last but one: most obstacles pass */
#define PAYS_OFF_US   2000

#define REGION_SHIFT 21
#define REGIONS	     1024

#define MAX_MAPS_FILES 8
#define LOCK_TRIES     10000

#define ANSWER_WAIT_NS 100000
#define ANSWER_WAITS   10000

/* A claim reads these without the lock. They count a page before the claims are looked at. */
static _Atomic uint32_t nr_protected;
static _Atomic uint16_t protected_by_region[REGIONS];

static _Atomic uint32_t nr_lifts;
static bool is_announced; /* to the run's other processes */

/* Open files in /proc that list our mappings. */
static struct {
	int fd;
	uint64_t inode;
} maps_files[MAX_MAPS_FILES];
static unsigned int nr_maps_files;

static _Atomic uint16_t *region_of(uint64_t address)
{
	return &protected_by_region[(address >> REGION_SHIFT) % REGIONS];
}

static bool may_be_protected(uint64_t start, uint64_t end)
{
	if (!nr_protected)
		return false;
	if (end - start >= (uint64_t)REGIONS << REGION_SHIFT)
		return true;
	for (uint64_t region = start >> REGION_SHIFT; region <= end >> REGION_SHIFT; region++)
		if (*region_of(region << REGION_SHIFT))
			return true;
	return false;
}

static void count(const struct code_page *page, int change)
{
	nr_protected += (uint32_t)change;
	*region_of(page->address) += (uint16_t)change;
}

static bool has_pid(const _Atomic uint64_t *bits, int pid)
{
	return bits[pid / 64 % WRITE_WATCH_WORDS] >> pid % 64 & 1;
}

static void put_pid(_Atomic uint64_t *bits, int pid, bool present)
{
	if (present)
		bits[pid / 64 % WRITE_WATCH_WORDS] |= 1UL << pid % 64;
	else
		bits[pid / 64 % WRITE_WATCH_WORDS] &= ~(1UL << pid % 64);
}

static void announce(bool protects)
{
	put_pid(engine.options.file_watch->protecting, (int)sys(SYS_getpid), protects);
	is_announced = protects;
}

static bool is_unwanted(void)
{
	return has_pid(engine.options.file_watch->written_by_others, (int)sys(SYS_getpid));
}

static uint32_t microseconds(void)
{
	return (uint32_t)(sys_clock_ns(CLOCK_MONOTONIC) / 1000);
}

static void forget(struct code_page *page)
{
	if (!page->is_protected)
		return;
	page->is_protected = false;
	page->samples = 0;
	nr_lifts++;
	count(page, -1);
}

static void (*alias_visitor)(struct code_page *page);

static void visit_alias(const struct vma *alias)
{
	if (alias->flags & (VMA_WRITABLE | VMA_EXECUTABLE))
		alias_visitor(code_page_add(alias->start));
}

/* The pages that show the same memory are protected together, and lifted together. */
static void visit_with_aliases(struct code_page *page, void (*visit)(struct code_page *page))
{
	const struct vma *vma = code_map_next(page->address);

	alias_visitor = visit;
	if (vma && vma->start <= page->address && (vma->flags & VMA_VIEW))
		views_visit_aliases(vma, page->address, page->address + PAGE_BYTES, visit_alias);
	else
		visit(page);
}

static void resume_checks(struct code_page *page)
{
	if (page->is_protected)
		check_sites_resume(page);
}

static void unprotect(uint64_t start, uint64_t end, int protection)
{
	if (!protection || !sys(SYS_mprotect, start, end - start, protection))
		code_pages_visit(start, end, forget);
}

static void unprotect_alone(struct code_page *page)
{
	if (page->is_protected)
		unprotect(page->address, page->address + PAGE_BYTES, page->protection);
}

static bool is_protected_as(uint64_t address, int protection)
{
	const struct code_page *page = code_page_at(address);

	return page && page->is_protected && page->protection == protection;
}

/* With its neighbours it is a whole mapping, so the limit on their number cannot refuse this. */
static void unprotect_with_neighbours(struct code_page *page)
{
	uint64_t start = page->address, end = start;

	if (!page->is_protected)
		return;
	while (is_protected_as(start - PAGE_BYTES, page->protection))
		start -= PAGE_BYTES;
	while (is_protected_as(end, page->protection))
		end += PAGE_BYTES;
	unprotect(start, end, page->protection);
	for (; start < end; start += PAGE_BYTES)
		unprotect_alone(code_page_at(start));
}

static void insist_on_lifting(struct code_page *page)
{
	if (page->is_protected)
		engine_fail("the kernel refuses to make generated code writable again");
}

bool write_protect_lift_all(void)
{
	if (!nr_protected)
		return false;
	code_pages_visit(0, UINT64_MAX, resume_checks);
	code_pages_visit(0, UINT64_MAX, unprotect_with_neighbours);
	if (nr_protected)
		code_pages_visit(0, UINT64_MAX, unprotect_with_neighbours);
	if (nr_protected)
		code_pages_visit(0, UINT64_MAX, insist_on_lifting);
	nr_protected = 0; /* a thread that was killed may have counted one too many */
	return true;
}

static void unprotect_or_lift_all(struct code_page *page)
{
	unprotect_alone(page);
	if (page->is_protected)
		write_protect_lift_all();
}

static void lift(struct code_page *page)
{
	if (!page->is_protected)
		return;
	visit_with_aliases(page, resume_checks);
	visit_with_aliases(page, unprotect_or_lift_all);
}

void write_protect_lift(uint64_t start, uint64_t end)
{
	if (may_be_protected(start, end))
		code_pages_visit(start, end, lift);
}

void write_protect_forget(uint64_t start, uint64_t end)
{
	if (may_be_protected(start, end))
		code_pages_visit(start, end, forget);
}

static void end_locked(void)
{
	code_map_end_protection();
	write_protect_lift_all();
	views_distrust(); /* which tells the processes that share them */
	if (is_announced || is_unwanted())
		announce(false);
}

static bool is_claimed_by(const struct thread *thread, uint64_t page)
{
	const struct thread_claims *claims = &thread->claims;

	for (uint32_t i = claims->count; i--;)
		if (claims->ranges[i].start < page + PAGE_BYTES && claims->ranges[i].end > page)
			return true;
	/* With SIGSEGV blocked in the kernel, a fault would kill. */
	return claims->tid_word + sizeof(int) - 1 - page < PAGE_BYTES + sizeof(int) - 1 ||
	       thread->signals.is_revealed;
}

static bool is_claimed(uint64_t page)
{
	for (const struct thread *thread = engine.threads; thread; thread = thread->next)
		if (is_claimed_by(thread, page))
			return true;
	return false;
}

static uint64_t inode_of(int fd)
{
	struct stat file = { 0 };

	sys(SYS_fstat, fd, &file);
	return file.st_ino;
}

/* Return: how many are still open. */
static unsigned int drop_closed_maps_files(void)
{
	for (unsigned int i = nr_maps_files; i--;)
		if (inode_of(maps_files[i].fd) != maps_files[i].inode)
			maps_files[i] = maps_files[--nr_maps_files];
	return nr_maps_files;
}

static bool is_refused; /* of the page or an alias */

static void protect_alone(struct code_page *page)
{
	uint64_t flags = code_map_flags_at(page->address);
	int kept = PROT_READ | (flags & VMA_EXECUTABLE ? PROT_EXEC : 0);
	bool is_writable = flags & VMA_WRITABLE;

	if (page->is_protected || is_refused)
		return;
	/* First, so that a vfork child can lift it if we are killed in the call. */
	count(page, 1);
	page->protection = (uint8_t)(is_writable ? kept | PROT_WRITE : 0);
	page->is_protected = true;
	is_refused = is_claimed(page->address) ||
		     (is_writable && ((flags & (VMA_UNPROTECTABLE | VMA_SERVED)) ||
				      sys(SYS_mprotect, page->address, PAGE_BYTES, kept)));
	if (is_refused) {
		page->is_protected = false;
		count(page, -1);
		return;
	}
	page->protected_at = microseconds();
}

static void open_sites(struct code_page *page)
{
	uint64_t flags = code_map_flags_at(page->address);

	if ((flags & VMA_EXECUTABLE) && code_map_has_sites(flags))
		check_sites_open(page);
}

static bool protect(struct code_page *page)
{
	if (nr_protected >= MAX_PROTECTED || drop_closed_maps_files() ||
	    ((code_map_flags_at(page->address) & VMA_VIEW) && !views_are_ours_alone()))
		return false;
	if (!is_announced) {
		announce(true);
		if (is_unwanted()) {
			end_locked();
			return false;
		}
	}
	is_refused = false;
	visit_with_aliases(page, protect_alone);
	if (is_refused) {
		visit_with_aliases(page, resume_checks);
		visit_with_aliases(page, unprotect_or_lift_all);
		return false;
	}
	visit_with_aliases(page, open_sites);
	return true;
}

void write_protect_sample(struct code_page *page)
{
	if (page->is_protected || ++page->samples < 1U << (FIRST_BACKOFF + page->backoff))
		return;
	page->samples = 0;
	if (page->backoff == MAX_BACKOFF)
		code_map_change(page->address, page->address + PAGE_BYTES, 0, VMA_UNPROTECTABLE);
	else if (!protect(page) &&
		 (page->backoff < MAX_BACKOFF - 1 || ++page->refusals == MAX_REFUSALS))
		page->backoff++;
}

static void adjust_backoff(struct code_page *page)
{
	if (!page->is_protected)
		return;
	if (microseconds() - page->protected_at < PAYS_OFF_US)
		page->backoff = (uint8_t)MIN(page->backoff + 1, MAX_BACKOFF);
	else if (page->backoff)
		page->backoff--;
}

static void lift_for_write(struct code_page *page)
{
	if (!page->is_protected)
		return;
	visit_with_aliases(page, adjust_backoff);
	lift(page);
}

static void lift_alias_for_write(const struct vma *alias)
{
	if (may_be_protected(alias->start, alias->end))
		code_pages_visit(alias->start, alias->end, lift_for_write);
}

void write_protect_lift_aliases(uint64_t start, uint64_t end)
{
	for (const struct vma *vma = code_map_next(start); nr_protected && vma && vma->start < end;
	     vma = code_map_after(vma))
		if (vma->flags & VMA_VIEW)
			views_visit_aliases(vma, MAX(start, vma->start), MIN(end, vma->end),
					    lift_alias_for_write);
}

/* Another thread may have lifted the page first. If it lifted another, the write faults again. */
static bool has_lifted_since_last_asked(struct thread *thread)
{
	uint32_t seen = thread->claims.lifts_seen;

	thread->claims.lifts_seen = nr_lifts;
	return thread->claims.lifts_seen != seen;
}

static void lift_for_fault(struct thread *thread, uint64_t address)
{
	overhead_begin(thread);
	code_pages_visit(address, address + 1, lift_for_write);
	engine_unlock();
	overhead_end(thread);
}

/* The thread stays in its fragment, so no instrument can tell. But it is busy, and cannot sleep. */
bool write_protect_try_fault(struct thread *thread, uint64_t address)
{
	for (int turn = 0; turn < LOCK_TRIES && may_be_protected(address, address); turn++) {
		if (engine_try_lock()) {
			lift_for_fault(thread, address);
			break;
		}
		if (cache.recalling)
			break;
		sys(SYS_sched_yield);
	}
	return has_lifted_since_last_asked(thread);
}

bool write_protect_fault(struct thread *thread, uint64_t address)
{
	if (may_be_protected(address, address)) {
		engine_lock();
		lift_for_fault(thread, address);
	}
	return has_lifted_since_last_asked(thread);
}

void write_protect_stage(struct thread *thread, uint64_t start, uint64_t size)
{
	struct thread_claims *claims = &thread->claims;
	uint64_t end = start + size < start ? UINT64_MAX : start + size, least = UINT64_MAX;
	uint32_t at = claims->nr_staged;

	if (at < MAX_CLAIMS) {
		claims->nr_staged++;
	} else {
		/* It joins the nearest. */
		for (uint32_t i = 0; i < MAX_CLAIMS; i++) {
			uint64_t other = claims->ranges[i].start;
			uint64_t distance = MAX(other, start) - MIN(other, start);

			at = distance <= least ? i : at;
			least = MIN(least, distance);
		}
		start = MIN(start, claims->ranges[at].start);
		end = MAX(end, claims->ranges[at].end);
	}
	atomic_store_explicit(&claims->ranges[at].start, start, memory_order_relaxed);
	atomic_store_explicit(&claims->ranges[at].end, end, memory_order_relaxed);
}

void write_protect_claim(struct thread *thread)
{
	struct thread_claims *claims = &thread->claims;

	if (!claims->nr_staged)
		return;
	claims->count = claims->nr_staged;
	for (uint32_t i = 0; i < claims->nr_staged; i++) {
		uint64_t start = claims->ranges[i].start, end = claims->ranges[i].end;

		if (!may_be_protected(start, end))
			continue;
		engine_lock();
		code_pages_visit(start, end, lift_for_write);
		engine_unlock();
	}
}

bool write_protect_give_way(void)
{
	bool any;

	engine_lock();
	any = write_protect_lift_all();
	engine_unlock();
	return any;
}

void write_protect_end(void)
{
	engine_lock();
	end_locked();
	engine_unlock();
}

void write_protect_end_in(int tid)
{
	struct file_watch *watch = engine.options.file_watch;
	int pid;

	if (engine.options.repeatable.on)
		tid = ids_real(tid);
	if (tid <= 0 || tid == sys(SYS_getpid) || has_pid(watch->written_by_others, tid))
		return;
	pid = proc_process_of(tid);
	if (pid == sys(SYS_getpid) || has_pid(watch->written_by_others, pid))
		return;
	put_pid(watch->written_by_others, pid, true);
	if (!has_pid(watch->protecting, pid) || !engine.client->program_of(pid, NULL))
		return;
	signal_send_request(pid, REQUEST_END_PROTECTION);
	for (int turn = 0; turn < ANSWER_WAITS && has_pid(watch->protecting, pid); turn++)
		engine_await_others(ANSWER_WAIT_NS);
}

void write_protect_exclude(uint64_t address)
{
	uint64_t start = page_down(address), end = page_up(address + sizeof(int));

	if (!address || !code_map_has_generated_code())
		return;
	engine_lock();
	if (code_map_has(start, end, VMA_GENERATED | VMA_VIEW))
		code_map_change(start, end, 0, VMA_UNPROTECTABLE);
	engine_unlock();
}

void write_protect_hide_from(int fd)
{
	engine_lock();
	if (drop_closed_maps_files() == MAX_MAPS_FILES) {
		end_locked();
	} else {
		maps_files[nr_maps_files].fd = fd;
		maps_files[nr_maps_files++].inode = inode_of(fd);
		write_protect_lift_all();
	}
	engine_unlock();
}

void write_protect_forked(void)
{
	if (is_announced) /* or the store would copy a page */
		is_announced = false;
}
