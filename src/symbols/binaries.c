/* SPDX-License-Identifier: MIT */
/* Reads a program's or a library's segments, symbols and lines, once however often it is mapped. */
#include "symbols/binaries.h"

#include "base/array.h"
#include "base/nanoseconds.h"
#include "symbols/elf_file.h"
#include "symbols/function_name.h"
#include "symbols/lines.h"
#include "symbols/symbols.h"
#include "util/memory.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#define DELETED " (deleted)"

/* A file's times move in ticks, so one written this recently can change again unnoticed. */
#define SETTLING_NS 20000000

/* Less than this between two functions is padding. */
#define MIN_UNNAMED_BYTES 16

struct load_segment {
	uint64_t offset, size, address;
};

/* A symbol's demangled name and its home, worked out when something first runs in it. */
struct function_naming {
	uint32_t function, home;
};

#define KNOWN_LOCATIONS		(1U << 16)
#define LOOK_UPS_BEFORE_KEEPING 16384 /* fewer would not repay the table's page faults */

struct known_location {
	struct code_span span;
	struct location location;
};

struct binary {
	struct names *names;
	char *path;
	struct stat status;
	bool settled;	/* old enough for its times to show any later change */
	uint32_t name;	/* without its directory */
	uint32_t label; /* of its code without symbols */
	struct elf_handle file, debug_file, mini_debug_file;
	struct load_segment *segments;
	size_t nr_segments;
	struct symbols symbols;
	struct function_naming *namings;
	struct code_span last_span; /* of the last look-up */
	const struct symbol *last_symbol;
	struct lines *lines;
	struct known_location *known; /* by their offsets' low bits */
	uint64_t nr_look_ups;
	uint64_t *boundaries;
	size_t nr_boundaries;
};

static size_t length_without_deleted(const char *path)
{
	size_t length = strlen(path), mark = strlen(DELETED);

	return length > mark && strcmp(path + length - mark, DELETED) == 0 ? length - mark : length;
}

static void name_binary(struct binary *binary, const char *path)
{
	binary->path = memory_copy(path, length_without_deleted(path));
	binary->name = names_add(binary->names, basename(binary->path));
	binary->label =
		names_format(binary->names, *path == '[' ? "%s" : "[%s]", basename(binary->path));
}

static void read_segments(struct binary *binary)
{
	GElf_Phdr header;

	for (int i = 0; elf_file_next_segment(binary->file.elf, &i, &header);)
		*APPEND(binary->segments, binary->nr_segments) =
			(struct load_segment){ header.p_offset, header.p_filesz, header.p_vaddr };
}

static bool matches(const struct globs *globs, const char *symbol)
{
	char *spellings[SPELLINGS];
	size_t count = 1;
	bool any = false;

	if (globs->by_full_name)
		spellings[0] = function_name_of(symbol);
	else
		count = function_name_spellings(symbol, spellings);
	while (count--) {
		for (size_t i = 0; i < globs->count; i++)
			if (function_name_matches(globs->list[i], spellings[count]))
				any = globs->matched[i] = true;
		free(spellings[count]);
	}
	return any;
}

static int ascending(const void *a, const void *b)
{
	return ORDER_OF(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void add_boundary(struct binary *binary, uint64_t address, enum boundary_kind kind)
{
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const struct load_segment *segment = &binary->segments[i];

		if (address - segment->address < segment->size)
			*APPEND(binary->boundaries, binary->nr_boundaries) =
				BOUNDARY(address - segment->address + segment->offset, kind);
	}
}

static bool any_holds(const struct code_span *spans, size_t count, uint64_t address)
{
	while (count && !span_holds(spans[count - 1], address))
		count--;
	return count;
}

/* Some linkers give each stub a symbol. */
static void add_functions(struct binary *binary)
{
	static const char *const tables[] = { ".plt", ".plt.got", ".plt.sec", ".iplt" };
	const struct symbols *symbols = &binary->symbols;
	struct code_span stubs[ARRAY_SIZE(tables)];
	size_t nr_tables = 0;
	GElf_Shdr header;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (!gelf_getshdr(elf_file_section(binary->file.elf, tables[i]), &header))
			continue;
		stubs[nr_tables] =
			(struct code_span){ header.sh_addr, header.sh_addr + header.sh_size };
		add_boundary(binary, stubs[nr_tables].start, BOUNDARY_STUBS);
		add_boundary(binary, stubs[nr_tables++].end, BOUNDARY_UNNAMED);
	}
	for (size_t i = 0; i < symbols->count; i++) {
		const struct symbol *symbol = &symbols->list[i];
		uint64_t end = symbol->start + symbol->size;

		if (any_holds(stubs, nr_tables, symbol->start))
			continue;
		add_boundary(binary, symbol->start,
			     symbols_is_cold(symbols, symbol->index) ? BOUNDARY_COLD
								     : BOUNDARY_FUNCTION);
		if (!symbol->outer &&
		    (i + 1 == symbols->count || symbol[1].start >= end + MIN_UNNAMED_BYTES))
			add_boundary(binary, end, BOUNDARY_UNNAMED);
	}
}

/* Linkage tables that follow each other become one, since their stubs jump between them. */
static void find_boundaries(struct binary *binary, const struct binaries *binaries)
{
	const struct symbols *symbols = &binary->symbols;
	uint64_t *list;
	size_t kept = 0;

	for (size_t i = 0; binaries->toggles.count && i < symbols->table_size; i++)
		if (symbols_is_entry(symbols, i) &&
		    matches(&binaries->toggles, symbols_name(symbols, i)))
			add_boundary(binary, symbols->table[i].st_value, BOUNDARY_TOGGLE);
	if (binaries->wants_functions)
		add_functions(binary);
	list = binary->boundaries;
	memory_sort(list, binary->nr_boundaries, sizeof(*list), ascending);
	for (size_t i = 0; i < binary->nr_boundaries; i++) {
		if (i + 1 < binary->nr_boundaries &&
		    boundary_address(list[i + 1]) == boundary_address(list[i]))
			continue;
		if (!kept || boundary_kind(list[i]) != BOUNDARY_STUBS ||
		    boundary_kind(list[kept - 1]) != BOUNDARY_STUBS)
			list[kept++] = list[i];
	}
	binary->nr_boundaries = kept;
}

static void read_binary(struct binary *binary, const struct binaries *binaries)
{
	Elf *elf = binary->file.elf;

	read_segments(binary);
	symbols_read(&binary->symbols, elf, ".symtab");
	if (binaries->wants_lines)
		binary->lines = lines_read(elf, binary->names);
	if (!binary->symbols.count || (binaries->wants_lines && !binary->lines))
		binary->debug_file = elf_file_of_debug_info(elf, binary->path);
	if (!binary->symbols.count &&
	    !symbols_read(&binary->symbols, binary->debug_file.elf, ".symtab")) {
		binary->mini_debug_file = elf_file_of_mini_debug_info(elf);
		if (!symbols_read_with_mini(&binary->symbols, elf, binary->mini_debug_file.elf))
			symbols_read(&binary->symbols, elf, ".dynsym");
	}
	if (binaries->wants_lines && !binary->lines)
		binary->lines = lines_read(binary->debug_file.elf, binary->names);
	binary->namings = memory_zeroed(binary->symbols.count, sizeof(*binary->namings));
	find_boundaries(binary, binaries);
	elf_file_release(&binary->debug_file);
}

static bool is_settled(const struct stat *status)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return llabs((int64_t)(ns_of(now) - ns_of(status->st_ctim))) > SETTLING_NS;
}

static struct binary *known(const struct binaries *binaries, const char *path,
			    const struct stat *status)
{
	size_t length = length_without_deleted(path);

	for (size_t i = binaries->count; i--;) {
		struct binary *binary = binaries->list[i];
		const struct stat *then = &binary->status;

		if (binary->settled && then->st_ino == status->st_ino &&
		    then->st_dev == status->st_dev && then->st_size == status->st_size &&
		    ns_of(then->st_ctim) == ns_of(status->st_ctim) &&
		    strncmp(binary->path, path, length) == 0 && !binary->path[length])
			return binary;
	}
	return NULL;
}

struct binary *binaries_add(struct binaries *binaries, int pid, const struct mapping *mapping)
{
	bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
	struct stat status = { 0 };
	struct binary *binary;
	struct elf_handle file = { .descriptor = -1 };

	if (is_vdso)
		file = elf_file_of_vdso();
	else if (*mapping->path == '/')
		file = elf_file_open(elf_file_find(pid, mapping));
	else if (strcmp(mapping->path, REPEATABLE_VDSO) != 0)
		return NULL;
	if (file.descriptor >= 0)
		fstat(file.descriptor, &status);
	binary = known(binaries, mapping->path, &status);
	/* Runtimes also write their code to files, and to shared memory that looks like one. */
	if (binary || (!file.elf && (file.descriptor >= 0 || mapping->is_shared))) {
		elf_file_close(&file);
		return binary;
	}
	binary = memory_zeroed(1, sizeof(*binary));
	*binary = (struct binary){
		.names = binaries->names,
		.status = status,
		.settled = is_settled(&status),
		.file = file,
		.debug_file = { .descriptor = -1 },
		.mini_debug_file = { .descriptor = -1 },
	};
	name_binary(binary, mapping->path);
	if (file.elf)
		read_binary(binary, binaries);
	elf_file_release(&binary->file);
	binaries->list = memory_extend(binaries->list, binaries->count, sizeof(struct binary *));
	return binaries->list[binaries->count++] = binary;
}

void binaries_free(struct binaries *binaries)
{
	for (size_t i = 0; i < binaries->count; i++) {
		struct binary *binary = binaries->list[i];

		lines_free(binary->lines);
		symbols_free(&binary->symbols);
		elf_file_close(&binary->mini_debug_file);
		elf_file_close(&binary->debug_file);
		elf_file_close(&binary->file);
		free(binary->path);
		free(binary->segments);
		free(binary->known);
		free(binary->namings);
		free(binary->boundaries);
		free(binary);
	}
	free(binaries->list);
}

static void name_function(struct binary *binary, const struct symbol *symbol,
			  struct location *location)
{
	struct function_naming *naming = &binary->namings[symbol - binary->symbols.list];

	if (naming->function == NAME_NONE) {
		char *name = function_name_of(symbols_name(&binary->symbols, symbol->index));
		const char *source = symbols_source_of(&binary->symbols, symbol);

		naming->function = *name ? names_add(binary->names, name) : binary->label;
		naming->home = source ? names_add(binary->names, basename(source)) : binary->name;
		free(name);
	}
	location->function = naming->function;
	location->home = naming->home;
}

static const struct symbol *symbol_at(struct binary *binary, uint64_t address,
				      struct code_span *span)
{
	if (!span_holds(binary->last_span, address)) {
		binary->last_span = ALL_CODE;
		binary->last_symbol = symbols_find(&binary->symbols, address, &binary->last_span);
	}
	span_narrow(span, binary->last_span.start, binary->last_span.end);
	return binary->last_symbol;
}

static struct location look_up(struct binary *binary, uint64_t offset, struct code_span *span)
{
	struct location location = { .function = binary->label };

	*span = binary->nr_segments ? (struct code_span){ offset, offset + 1 } : ALL_CODE;
	for (size_t i = 0; i < binary->nr_segments; i++) {
		const struct load_segment *segment = &binary->segments[i];
		uint64_t bias = segment->address - segment->offset;
		const struct symbol *symbol;

		if (offset - segment->offset >= segment->size)
			continue;
		*span = (struct code_span){ segment->address, segment->address + segment->size };
		symbol = symbol_at(binary, offset + bias, span);
		if (symbol)
			name_function(binary, symbol, &location);
		if (binary->lines)
			lines_find(binary->lines, offset + bias,
				   symbol ? symbol->start : span->start, &location, span);
		*span = (struct code_span){ span->start - bias, span->end - bias };
		break;
	}
	return location;
}

/* Every process of a script asks about the same code of the loader and the C library. */
struct location binary_locate(struct binary *binary, uint64_t offset, struct code_span *span)
{
	struct known_location *known;

	if (binary->nr_look_ups++ < LOOK_UPS_BEFORE_KEEPING)
		return look_up(binary, offset, span);
	if (!binary->known)
		binary->known = memory_zeroed(KNOWN_LOCATIONS, sizeof(*binary->known));
	known = &binary->known[offset / 4 % KNOWN_LOCATIONS];
	if (!span_holds(known->span, offset))
		known->location = look_up(binary, offset, &known->span);
	*span = known->span;
	return known->location;
}

uint64_t binary_address(const struct binary *binary, uint64_t offset)
{
	for (size_t i = 0; i < binary->nr_segments; i++)
		if (offset - binary->segments[i].offset < binary->segments[i].size)
			return offset - binary->segments[i].offset + binary->segments[i].address;
	return offset;
}

bool binary_function_start(struct binary *binary, uint64_t *offset)
{
	const uint64_t address = binary_address(binary, *offset);
	struct code_span unused = ALL_CODE;
	const struct symbol *symbol = symbol_at(binary, address, &unused);

	if (symbol)
		*offset -= address - symbol->start;
	return symbol;
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

const uint64_t *binary_boundaries(const struct binary *binary, size_t *count)
{
	*count = binary->nr_boundaries;
	return binary->boundaries;
}
