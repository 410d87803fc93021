/* SPDX-License-Identifier: MIT */
/* Remembers shapes, by form or in a trie, and makes the guarded call that decodes new ones. */
#include "engine/translate/shape.h"

#include "engine/linux/vector_state.h"
#include "engine/thread.h"
#include "engine/translate/cache_state.h"
#include "engine/translate/dataflow.h"
#include "engine/translate/form.h"

#include <asm/prctl.h>
#include <string.h>

#define MAX_SHAPES	(1U << SHAPE_INDEX_BITS)
#define FIRST_EDGE_BITS 11
#define LAST_EDGE_BITS	20
#define LEAF		(1U << 31)
#define ROOT		1

/* The trie's edges are in one open hash table, keyed by node and byte. */
struct edge {
	uint32_t key;
	uint32_t child;
};

struct shape *shapes;
struct dataflow *dataflows;
struct form_table *forms;
static uint32_t forms_size; /* in use */
static struct edge *edge_memory, *edges;
static uint32_t nr_shapes, nr_nodes, nr_edges, edge_bits;
static uint32_t edges_end; /* in edge_memory, where each table follows the one that it outgrew */

/* The tables must be zero. */
static void start_empty(void)
{
	edge_bits = FIRST_EDGE_BITS;
	edges = edge_memory;
	edges_end = 1U << edge_bits;
	forms_size = 0;
	nr_shapes = 1;
	nr_nodes = ROOT + 1;
	nr_edges = 0;
}

void shapes_reset(void)
{
	memset(edge_memory, 0, sizeof(*edges) << FIRST_EDGE_BITS);
	memset(forms, 0, forms_size);
	start_empty();
}

void shapes_init(void)
{
	shapes = cache_state_array(MAX_SHAPES, sizeof(*shapes), &nr_shapes);
	if (engine.options.timing.width)
		dataflows = cache_state_array(MAX_SHAPES, sizeof(*dataflows), &nr_shapes);
	edge_memory = cache_state_array(2U << LAST_EDGE_BITS, sizeof(*edges), &edges_end);
	forms = cache_state_array(sizeof(*forms), 1, &forms_size);
	CACHE_STATE(forms_size);
	CACHE_STATE(edges); /* NOLINT(bugprone-sizeof-expression): the pointer itself */
	CACHE_STATE(edges_end);
	CACHE_STATE(edge_bits);
	CACHE_STATE(nr_edges);
	CACHE_STATE(nr_nodes);
	CACHE_STATE(nr_shapes);
	start_empty();
}

void shapes_distrust(void)
{
	nr_shapes = MAX_SHAPES;
	forms_size = sizeof(*forms);
}

bool shapes_have_room(size_t count)
{
	return nr_shapes + 2 * count < MAX_SHAPES &&
	       nr_edges + count * MAX_INSTRUCTION_BYTES < 1U << (LAST_EDGE_BITS - 1);
}

static struct edge *edge_for(uint32_t key)
{
	uint32_t mask = (1U << edge_bits) - 1, at = key * 0x9e3779b1U >> (32 - edge_bits);

	while (edges[at].key && edges[at].key != key)
		at = (at + 1) & mask;
	return &edges[at];
}

static void grow_edges(void)
{
	const struct edge *old = edges;
	uint32_t count = 1U << edge_bits++;

	edges = memset(edges + count, 0, sizeof(*edges) << edge_bits);
	edges_end += 1U << edge_bits;
	for (uint32_t i = 0; i < count; i++)
		if (old[i].key)
			*edge_for(old[i].key) = old[i];
}

static void remember(const uint8_t *bytes, uint32_t index)
{
	unsigned int length = shapes[index].key_length;
	uint32_t node = ROOT;

	if (nr_edges + length > 1U << (edge_bits - 1))
		grow_edges();
	for (unsigned int i = 0; i < length; i++) {
		struct edge *edge = edge_for(node << 8 | bytes[i]);

		if (!edge->key) {
			edge->key = node << 8 | bytes[i];
			edge->child = i + 1 == length ? LEAF | index : nr_nodes++;
			nr_edges++;
		}
		node = edge->child;
	}
}

static uint64_t swap_fs(uint64_t base)
{
	uint64_t old = 0;

	if (engine.has_fsgsbase) {
		__asm__ volatile("rdfsbase %0; wrfsbase %1" : "=&r"(old) : "r"(base) : "memory");
		return old;
	}
	sys(SYS_arch_prctl, ARCH_GET_FS, &old);
	sys(SYS_arch_prctl, ARCH_SET_FS, base);
	return old;
}

/* Zydis is ordinary code: it uses vector registers, and its stack protector reads FS. */
static bool decode_guarded(const uint8_t *bytes, size_t available, struct shape *shape)
{
	static _Alignas(64) uint8_t saved[VECTOR_STATE_LIBRARY_BYTES];
	uint64_t features = vector_state_library_features(), program_fs;
	struct dataflow *dataflow = dataflows ? &dataflows[shape + 1 - shapes] : NULL;
	bool complete;

	if (dataflow)
		*dataflow = (struct dataflow){ 0 };
	guest_save_vectors((uint64_t)saved, features);
	program_fs = swap_fs(engine.runtime_fs);
	complete = shape_decode(bytes, available,
				(engine.options.regions ? EMULATES_REQUESTS : 0) |
					(engine.options.repeatable.on ? EMULATES_READINGS : 0),
				shape, dataflow);
	swap_fs(program_fs);
	guest_load_vectors((uint64_t)saved, features);
	return complete;
}

/* Return: the index of the shape that the trie has for @bytes, or 0. */
static uint32_t walk(const uint8_t *bytes, size_t available)
{
	uint32_t node = ROOT;

	for (size_t i = 0; i < available && node && !(node & LEAF); i++)
		node = edge_for(node << 8 | bytes[i])->child;
	return node & LEAF ? node - LEAF : 0;
}

static struct shape_found found_at(uint32_t index)
{
	return shape_found(index, &shapes[index]);
}

struct shape_found shape_find(const uint8_t *bytes, size_t available)
{
	uint32_t index = found_index(form_find(forms, bytes));

	if (!index)
		index = walk(bytes, available);
	if (index)
		return found_at(shapes[index].length <= available ? index : 0);
	if (!decode_guarded(bytes, available, &shapes[nr_shapes]))
		return found_at(0);
	if (engine.options.only_instructions)
		shapes[nr_shapes].cost = NOMINAL_COST;
	shapes[nr_shapes].has_form =
		form_add(forms, bytes, &shapes[nr_shapes], found_at(nr_shapes));
	if (shapes[nr_shapes].has_form)
		forms_size = (uint32_t)((char *)&forms->cells[forms->nr_cells + 1] - (char *)forms);
	else
		remember(bytes, nr_shapes);
	index = nr_shapes++;
	if (dataflows) {
		memcpy(&shapes[nr_shapes], &shapes[index], sizeof(*shapes));
		shapes[nr_shapes++].cost = 0;
	}
	return found_at(index);
}
