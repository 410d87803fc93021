/* SPDX-License-Identifier: MIT */
/* Writes a snapshot of the runtime, and starts from one. */
#include "engine/linux/snapshot.h"

#include "base/text.h"
#include "engine/linux/layout.h"
#include "engine/thread.h"

#include <asm/prctl.h>
#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* The file is mapped here as it is: the header, the filters, and from HEADER_BYTES the objects. */
#define SNAPSHOT_ADDRESS (ENGINE_MEMORY - (1UL << 30))
#define HEADER_BYTES	 MIB /* the kernel limits a thread's filters to a quarter of it */
#define MAX_PIECES	 48
#define MEMFD_EXECUTABLE 0x10 /* MFD_EXEC */

/* A segment of the runtime or of a library, in whole pages. */
struct piece {
	uint64_t start, end;
	uint64_t moved; /* its start in the snapshot */
	uint32_t flags;
};

struct pieces {
	struct piece list[MAX_PIECES];
	size_t count;
};

struct header {
	Elf64_Ehdr elf;
	Elf64_Phdr segments[MAX_PIECES + 3];
	struct pieces pieces;
	const struct engine_client *client;
	struct sys_key key;
	struct snapshot_handoff handoff;
};

/* The linker's names for the runtime's initialised variables. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern char __data_start[], _edata[];

static char first_data[2 * PAGE_BYTES];
static const struct header *origin; /* the snapshot that this runtime started from, if any */

struct snapshot_handoff snapshot_start(void)
{
	size_t size = (uintptr_t)_edata - (uintptr_t)__data_start;

	if (size > sizeof(first_data))
		__builtin_trap();
	memcpy(first_data, __data_start, size);
	return origin ? origin->handoff : (struct snapshot_handoff){ 0 };
}

void snapshot_main(uint64_t *stack)
{
	static uint64_t thread_block[16]; /* for the libraries' stack protector */

	origin = (const struct header *)SNAPSHOT_ADDRESS;
	sys_key = origin->key;
	sys(SYS_arch_prctl, ARCH_SET_FS, thread_block);
	engine_main((int)stack[0], (char **)(stack + 1), origin->client);
}

static const struct link_map *loaded_objects(void)
{
	for (const Elf64_Dyn *entry = _DYNAMIC; entry->d_tag != DT_NULL; entry++)
		if (entry->d_tag == DT_DEBUG && entry->d_un.d_ptr)
			return ((const struct r_debug *)entry->d_un.d_ptr)->r_map;
	return NULL;
}

static bool add_object(struct pieces *pieces, uint64_t base, uint64_t moved)
{
	const Elf64_Ehdr *elf = (const Elf64_Ehdr *)base;
	const Elf64_Phdr *segment = (const Elf64_Phdr *)(base + elf->e_phoff);

	for (int i = 0; i < elf->e_phnum; i++, segment++) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (pieces->count == MAX_PIECES)
			return false;
		pieces->list[pieces->count++] = (struct piece){
			.start = base + page_down(segment->p_vaddr),
			.end = base + page_up(segment->p_vaddr + segment->p_memsz),
			.moved = moved + page_down(segment->p_vaddr),
			.flags = segment->p_flags,
		};
	}
	return true;
}

static uint64_t moved_end(const struct pieces *pieces)
{
	const struct piece *last;

	if (!pieces->count)
		return SNAPSHOT_ADDRESS + HEADER_BYTES;
	last = &pieces->list[pieces->count - 1];
	return last->moved + last->end - last->start;
}

/* The libraries are moved, since the next program's stack may be where they are now. */
static bool find_pieces(struct pieces *pieces)
{
	if (origin) {
		*pieces = origin->pieces;
		for (struct piece *piece = pieces->list; piece < pieces->list + pieces->count;
		     piece++) {
			piece->end += piece->moved - piece->start;
			piece->start = piece->moved;
		}
		return true;
	}
	for (const struct link_map *object = loaded_objects(); object; object = object->l_next)
		if (!text_after(object->l_name, "linux-vdso") &&
		    !add_object(pieces, object->l_addr, moved_end(pieces)))
			return false;
	return pieces->count;
}

/* Any word that points into a piece is taken for a pointer. No other data looks like one. */
static uint64_t relocate(const struct pieces *pieces, uint64_t word)
{
	for (const struct piece *piece = pieces->list; piece < pieces->list + pieces->count;
	     piece++)
		if (word >= piece->start && word < piece->end)
			return word - piece->start + piece->moved;
	return word;
}

static bool write_at(long fd, const void *bytes, size_t size, uint64_t address)
{
	return sys(SYS_pwrite64, fd, bytes, size, address - SNAPSHOT_ADDRESS) == (long)size;
}

/* Relocates what has been written of a piece. Packed structs hold pointers at any offset. */
static bool relocate_piece(long fd, const struct pieces *pieces, uint64_t moved, size_t size)
{
	long bytes = sys(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd,
			 moved - SNAPSHOT_ADDRESS);
	uint64_t word;

	if (sys_failed(bytes))
		return false;
	for (char *at = (char *)bytes; at + sizeof(word) <= (char *)bytes + size; at++) {
		memcpy(&word, at, sizeof(word));
		if (word >> 40 == 0 || word >> 47) /* the kernel loads nothing there */
			continue;
		word = relocate(pieces, word);
		memcpy(at, &word, sizeof(word));
	}
	sys(SYS_munmap, bytes, size);
	return true;
}

static Elf64_Phdr *add_segment(struct header *header, uint64_t address, uint64_t size,
			       uint64_t size_in_file, uint32_t flags)
{
	Elf64_Phdr *segment = &header->segments[header->elf.e_phnum++];

	*segment = (Elf64_Phdr){
		.p_type = PT_LOAD,
		.p_flags = flags,
		.p_offset = size_in_file ? address - SNAPSHOT_ADDRESS : 0,
		.p_vaddr = address,
		.p_filesz = size_in_file,
		.p_memsz = size,
		.p_align = PAGE_BYTES,
	};
	return segment;
}

/* The runtime's variables start afresh. The libraries keep theirs, which their loader has set. */
static bool write_piece(long fd, struct header *header, const struct piece *piece)
{
	uint64_t data = (uint64_t)__data_start, data_end = (uint64_t)_edata;
	bool is_ours = data >= piece->start && data < piece->end;
	uint64_t size = (is_ours ? data_end : piece->end) - piece->start;

	add_segment(header, piece->moved, piece->end - piece->start, size, piece->flags);
	return write_at(fd, (const void *)piece->start, size, piece->moved) &&
	       (!is_ours ||
		write_at(fd, first_data, data_end - data, relocate(&header->pieces, data))) &&
	       (!(piece->flags & PF_W) || relocate_piece(fd, &header->pieces, piece->moved, size));
}

/* They follow the header, newest first, each linked to where the next will be mapped. */
static bool write_filters(long fd, struct header *header, const struct seccomp_filter *filter)
{
	uint64_t at = SNAPSHOT_ADDRESS + sizeof(*header);

	header->handoff.filter = filter ? (const struct seccomp_filter *)at : NULL;
	for (; filter; filter = filter->previous) {
		size_t size = seccomp_filter_size(filter);
		uint64_t previous = filter->previous ? at + size : 0;

		if (!write_at(fd, filter, size, at) ||
		    !write_at(fd, &previous, sizeof(previous),
			      at + offsetof(struct seccomp_filter, previous)))
			return false;
		at += size;
	}
	return true;
}

static bool write_snapshot(long fd, struct header *header, const struct snapshot_handoff *handoff)
{
	const struct pieces *pieces = &header->pieces;

	header->elf = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_EXEC,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_entry = relocate(pieces, (uint64_t)engine_snapshot_entry),
		.e_phoff = offsetof(struct header, segments),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
	};
	header->client = (const struct engine_client *)relocate(pieces, (uint64_t)engine.client);
	header->key = sys_key;
	header->handoff = *handoff;
	add_segment(header, 0, 0, 0, PF_R | PF_W)->p_type = PT_GNU_STACK;
	if (handoff->has_cache)
		add_segment(header, LAYOUT_CACHE, CACHE_BYTES, 0, PF_R | PF_W | PF_X);
	add_segment(header, SNAPSHOT_ADDRESS, HEADER_BYTES, HEADER_BYTES, PF_R);
	for (size_t i = 0; i < pieces->count; i++)
		if (!write_piece(fd, header, &pieces->list[i]))
			return false;
	return write_filters(fd, header, handoff->filter) &&
	       write_at(fd, header, sizeof(*header), SNAPSHOT_ADDRESS);
}

long snapshot_make(const struct snapshot_handoff *handoff, bool unreadable)
{
	struct header header = { 0 };
	struct rlimit limit;
	long fd;

	if (!find_pieces(&header.pieces))
		return -ENOEXEC;
	if (!sys_lift_file_limit(moved_end(&header.pieces) - SNAPSHOT_ADDRESS, &limit))
		return -EFBIG;
	fd = sys(SYS_memfd_create, "pmukit-runtime", MFD_CLOEXEC | MEMFD_EXECUTABLE);
	if (fd == -EINVAL)
		fd = sys(SYS_memfd_create, "pmukit-runtime", MFD_CLOEXEC);
	if (fd >= 0 && (sys(SYS_fchmod, fd, unreadable ? 0100 : 0500) ||
			!write_snapshot(fd, &header, handoff))) {
		sys(SYS_close, fd);
		fd = -ENOMEM;
	}
	sys(SYS_setrlimit, RLIMIT_FSIZE, &limit);
	return fd;
}

long snapshot_exec(struct thread *thread, long fd, const char **arguments, const char **variables)
{
	struct __user_cap_header_struct version = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct had[2] = { 0 }, lowered[2];
	long result;

	/* A capability would make it readable. The effective set has no bearing on the next ones.
	 */
	sys(SYS_capget, &version, had);
	memcpy(lowered, had, sizeof(lowered));
	lowered[0].effective &= ~(1U << CAP_DAC_OVERRIDE | 1U << CAP_DAC_READ_SEARCH);
	if (lowered[0].effective != had[0].effective)
		sys(SYS_capset, &version, lowered);
	result = guest_syscall(thread, SYS_execveat,
			       (uint64_t[6]){ (uint64_t)fd, (uint64_t) "", (uint64_t)arguments,
					      (uint64_t)variables, AT_EMPTY_PATH, sys_key.last });
	if (lowered[0].effective != had[0].effective)
		sys(SYS_capset, &version, had);
	return result;
}
