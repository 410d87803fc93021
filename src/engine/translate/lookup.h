/* SPDX-License-Identifier: MIT */
/*
 * The lookup tables, through which returns and indirect branches find a fragment without the
 * dispatcher. They hold nothing that the fragments' records do not, so they can always be cleared
 * and filled again. Every call needs the lock.
 */
#ifndef ENGINE_TRANSLATE_LOOKUP_H
#define ENGINE_TRANSLATE_LOOKUP_H

#include "engine/translate/cache.h"

/* A cache that is not small keeps so much for the first tables, just after its cold area. */
#define LOOKUP_NEAR_BYTES (1088U << 10)

/* Writes the stubs that all fragments share at @code. Return: their end. */
uint8_t *lookup_init(uint8_t *code);

/* Gives instrument set @set, which is new, an empty table. */
void lookup_add_set(uint32_t set);

/* The cache has become a copy of another process's, and nothing has been added yet. */
void lookup_adopt(void);

/* Comes before a fragment of @kind is made. Before a trace, it may discard other traces. */
void lookup_make_room(enum fragment_kind kind, uint32_t set);

/* These do nothing for a fragment that has no indirect entry. */
void lookup_add(const struct fragment *fragment); /* it goes before others of its address */
void lookup_remove(const struct fragment *fragment);

/* What lookup_add() needs of a fragment and of its code, in one place. */
struct lookup_record {
	uint32_t fragment;
	uint32_t start, next; /* the offsets of its indirect entry, and of where that goes on */
	uint16_t low_bits;
	uint8_t set;
};

struct lookup_record lookup_record_of(const struct fragment *fragment);

/* As lookup_add(), for a fragment that is in no table and has not changed since its record. */
void lookup_add_recorded(const struct lookup_record *record);

/* Sends every indirect branch to the dispatcher, until the tables are filled again. */
void lookup_clear(void);
void lookup_fill(void);

/* The cache is empty, and tallies no more. Gives the large tables back, and @set the small one. */
void lookup_shrink(uint32_t set);

/* Writes a jump from @fragment to the address in R11. It overwrites RCX. */
uint8_t *lookup_emit_jump(uint8_t *code, const struct fragment *fragment);

/* The same for a routine that the first set's fragments share. There is room for two. */
uint8_t *lookup_emit_shared_jump(uint8_t *code);

/* Fetches the slot for @pc into the CPU's cache, if that can be done without a register. */
uint8_t *lookup_emit_prefetch(uint8_t *code, uint32_t set, uint64_t pc);

/* Falls through if R11 is @pc, and else jumps to @miss. It overwrites RCX, but not the flags. */
uint8_t *lookup_emit_compare(uint8_t *code, uint64_t pc, uint32_t miss);

/* Starts @fragment with such a comparison, which a match leaves @skipped bytes after its end. */
uint8_t *lookup_emit_entry(uint8_t *code, struct fragment *fragment, unsigned int skipped);

#endif
