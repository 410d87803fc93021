// SPDX-License-Identifier: MIT
/* Lays a random program out in memory, gives it a start and an end, and writes the ELF file. */
#include "random_program.h"

#include "generator.h"

#include <asm/prctl.h>
#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE	     4096U
#define MAX_SEGMENTS (REGIONS * (1 + ISLANDS) + 1)

/* The home segment: what FS points at, the vector registers at the end, and the stack. */
#define HOME_DISTANCE  0xc00000U
#define VECTORS_OFFSET 1024U
#define HOME_SIZE      (4 * PAGE)

struct segment {
	uint64_t address;
	size_t size;
	uint32_t flags;
	const uint8_t *bytes; /* NULL for random ones */
};

static uint64_t home(const struct generator *g)
{
	return g->regions[0].base + HOME_DISTANCE;
}

static void place_region(struct generator *g, struct region *region, uint64_t base)
{
	region->base = base;
	region->islands[0] = base + 0x800000;
	region->islands[1] = base + 0x7ff00000;
	region->islands[2] = base > 0x7f100000 ? base - 0x7f000000 : base + 0x40000000;
	g->region = region;
	if (g->writable_code && below(g, 2)) { /* data in the same page as code */
		region->islands[0] = base;
		while (region->size < ISLAND_SIZE)
			emit_number(g, random_bits(g), 8);
	}
	/* Start close to the page's end, so that even a small program straddles it. */
	for (size_t start = PAGE - below(g, 300); region->size < start;)
		EMIT(g, "\xcc");
}

static void lay_out(struct generator *g)
{
	/* The lowest allowed, the usual, across 2 GB, across 4 GB, and two high ones. */
	static const uint64_t bases[] = {
		0x10000, 0x400000, 0x7ffff000, 0xfffff000, 0x123456780000, 0x7ff000000000,
	};
	uint64_t base = bases[below(g, ARRAY_SIZE(bases))];

	g->writable_code = !below(g, 4);
	g->far_transfers = !below(g, 4);
	g->uses_gs = !below(g, 4);
	place_region(g, &g->regions[0], base);
	place_region(g, &g->regions[1], base + 0x1000000);
	place_region(g, &g->regions[2], below(g, 4) ? base + (16ULL << 30) : 0x2aaa00000000);
}

static void emit_system_call(struct generator *g, uint64_t number, uint64_t first, uint64_t second,
			     uint64_t third)
{
	emit_constant(g, RAX, number);
	emit_constant(g, RDI, first);
	emit_constant(g, RSI, second);
	emit_constant(g, RDX, third);
	EMIT(g, "\x0f\x05");
}

/* Loads (@opcode 0x6f) or stores (0x7f) all vector registers, at their full width. */
static void move_vectors(struct generator *g, uint8_t opcode)
{
	unsigned int length = __builtin_cpu_supports("avx512vl") ? 2
			      : __builtin_cpu_supports("avx2")	 ? 1
								 : 0;
	static const enum encoding encodings[] = { LEGACY, VEX, EVEX };

	for (unsigned int reg = 0; reg < (length == 2 ? 32U : 16U); reg++)
		emit(g, &(struct instruction){ .encoding = encodings[length],
					       .prefix = 0xf3,
					       .map = 1,
					       .opcode = opcode,
					       .length = length,
					       .reg = reg,
					       .operand = at_fs(VECTORS_OFFSET + 64 * reg) });
}

static void emit_start(struct generator *g)
{
	emit_constant(g, RSP, home(g) + HOME_SIZE);
	emit_system_call(g, SYS_arch_prctl, ARCH_SET_FS, home(g), 0);
	if (g->uses_gs)
		emit_system_call(g, SYS_arch_prctl, ARCH_SET_GS, home(g), 0);
	move_vectors(g, 0x6f);
	emit_constant(g, RAX, g->rounds);
	emit_wide(g, 0x89, RAX, at_fs(ROUND_OFFSET));
	for (unsigned int reg = 0; reg < 16; reg++)
		if (reg != RSP)
			emit_constant(g, reg, random_bits(g));
	emit_wide(g, 0x39, RAX, in_register(RBX)); /* cmp */
}

static void emit_end(struct generator *g)
{
	emit_clean_flags(g);
	for (unsigned int reg = 0; reg < 16; reg++)
		emit_push(g, reg);
	move_vectors(g, 0x7f);
	emit_system_call(g, SYS_write, STDOUT_FILENO, home(g), HOME_SIZE);
	for (size_t i = 0; i < REGIONS; i++)
		for (size_t j = 0; j < ISLANDS; j++)
			emit_system_call(g, SYS_write, STDOUT_FILENO, g->regions[i].islands[j],
					 ISLAND_SIZE);
	emit_system_call(g, SYS_exit_group, 0, 0, 0);
}

/* Return: the entry point. */
static uint64_t emit_program(struct generator *g, unsigned int size)
{
	uint64_t entry, top;

	while (g->nr_functions < 6 + size / 100 && g->nr_functions < MAX_FUNCTIONS) {
		g->region = &g->regions[below(g, REGIONS)];
		emit_function(g, below(g, below(g, 2) ? 12 : 80));
	}
	g->region = &g->regions[0];
	entry = here(g);
	emit_start(g);
	top = here(g);
	emit_block(g, size);
	emit_wide(g, 0xff, 1, at_fs(ROUND_OFFSET)); /* dec */
	EMIT(g, "\x0f\x85");			    /* jnz */
	emit_displacement(g, top, 4);
	emit_end(g);
	return entry;
}

static int by_address(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

static size_t list_segments(const struct generator *g, struct segment *segments)
{
	uint32_t code_flags = PF_R | PF_X | (g->writable_code ? PF_W : 0);
	size_t count = 0;

	segments[count++] = (struct segment){ home(g), HOME_SIZE, PF_R | PF_W, NULL };
	for (const struct region *region = g->regions; region < g->regions + REGIONS; region++) {
		segments[count++] =
			(struct segment){ region->base, region->size, code_flags, region->code };
		for (size_t i = 0; i < ISLANDS; i++)
			if (region->islands[i] != region->base)
				segments[count++] =
					(struct segment){ region->islands[i], ISLAND_SIZE,
							  PF_R | PF_W, NULL };
	}
	qsort(segments, count, sizeof(*segments), by_address);
	return count;
}

static bool write_at(int file, const void *bytes, size_t size, size_t offset)
{
	return pwrite(file, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool write_elf(struct generator *g, uint64_t entry, int file)
{
	struct segment segments[MAX_SEGMENTS];
	size_t count = list_segments(g, segments), offset = PAGE;
	Elf64_Phdr table[MAX_SEGMENTS + 1];
	Elf64_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_EXEC,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_entry = entry,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(table[0]),
		.e_phnum = (uint16_t)(count + 1),
	};

	for (size_t i = 0; i < count; i++) {
		const struct segment *segment = &segments[i];
		uint8_t noise[HOME_SIZE];

		for (size_t j = 0; !segment->bytes && j < segment->size; j++)
			noise[j] = (uint8_t)random_bits(g);
		if (!write_at(file, segment->bytes ? segment->bytes : noise, segment->size, offset))
			return false;
		table[i] = (Elf64_Phdr){ .p_type = PT_LOAD,
					 .p_flags = segment->flags,
					 .p_offset = offset,
					 .p_vaddr = segment->address,
					 .p_filesz = segment->size,
					 .p_memsz = segment->size,
					 .p_align = PAGE };
		offset += (segment->size + PAGE - 1) / PAGE * PAGE;
	}
	table[count] = (Elf64_Phdr){ .p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W };
	return write_at(file, &header, sizeof(header), 0) &&
	       write_at(file, table, (count + 1) * sizeof(table[0]), sizeof(header));
}

bool random_program_write(const struct program_shape *shape, const char *path)
{
	struct generator g = { .random = shape->seed, .rounds = shape->rounds };
	uint8_t *code = malloc((size_t)REGIONS * REGION_SIZE);
	int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);
	bool ok = code && file >= 0;

	if (ok) {
		for (size_t i = 0; i < REGIONS; i++)
			g.regions[i].code = code + i * REGION_SIZE;
		lay_out(&g);
		ok = write_elf(&g, emit_program(&g, shape->size), file);
	}
	free(code);
	return file >= 0 && !close(file) && ok;
}
