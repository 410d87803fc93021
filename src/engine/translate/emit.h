/* SPDX-License-Identifier: MIT */
/*
 * Encodes the few instructions that the translator adds. Each function writes at @code and
 * returns the end. Unless it says so, none changes the flags.
 */
#ifndef ENGINE_TRANSLATE_EMIT_H
#define ENGINE_TRANSLATE_EMIT_H

#include "engine/engine.h"
#include "engine/share/checksum.h"
#include "engine/switch.h"
#include "engine/translate/cache.h"

#include <string.h>

#define CONDITION_NOT_EQUAL 0x5
#define CONDITION_SIGN	    0x8
#define CONDITION_ALWAYS    0x10

#define JUMP_BYTES 5
#define JRCXZ	   0xe3

#define REX   0x40
#define REX_W 0x48
#define REX_R 4
#define REX_X 2
#define REX_B 1

#define EMIT(code, ...) \
	emit_each(code, (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ }))

/* A wide load of bytes that were just stored one by one would stall, so this is no memcpy(). */
static inline __attribute__((always_inline)) uint8_t *
emit_each(uint8_t *restrict code, const uint8_t *restrict bytes, size_t size)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < size; i++)
		code[i] = bytes[i];
	return code + size;
}

static inline uint8_t *emit_bytes(uint8_t *code, const void *bytes, size_t size)
{
	return (uint8_t *)memcpy(code, bytes, size) + size;
}

static inline uint8_t *emit_32(uint8_t *code, uint32_t value)
{
	return emit_bytes(code, &value, sizeof(value));
}

static inline uint8_t *emit_64(uint8_t *code, uint64_t value)
{
	return emit_bytes(code, &value, sizeof(value));
}

static inline bool fits_32(uint64_t value)
{
	return (uint64_t)(int32_t)value == value;
}

static inline uint32_t cache_offset(const uint8_t *code)
{
	return (uint32_t)(code - cache.base);
}

static inline uint8_t modrm(unsigned int mod, unsigned int reg, unsigned int rm)
{
	return (uint8_t)(mod << 6 | (reg & 7) << 3 | (rm & 7));
}

/* An instruction on %gs:@slot. @reg is a register, or the opcode's extension. */
static inline uint8_t *emit_on_slot(uint8_t *code, unsigned int rex, uint8_t opcode,
				    unsigned int reg, uint32_t slot)
{
	*code++ = 0x65;
	if (rex || reg > 7)
		*code++ = (uint8_t)(REX | rex | (reg > 7 ? REX_R : 0));
	code = EMIT(code, opcode, modrm(0, reg, 4), 0x25);
	return emit_32(code, slot);
}

static inline uint8_t *emit_store(uint8_t *code, uint32_t slot, enum gpr reg)
{
	return emit_on_slot(code, REX_W, 0x89, reg, slot);
}

static inline uint8_t *emit_load(uint8_t *code, enum gpr reg, uint32_t slot)
{
	return emit_on_slot(code, REX_W, 0x8b, reg, slot);
}

static inline uint8_t *emit_store_byte(uint8_t *code, uint32_t slot, uint8_t value)
{
	return EMIT(emit_on_slot(code, 0, 0xc6, 0, slot), value);
}

/* It changes the flags. */
static inline uint8_t *emit_subtract(uint8_t *code, uint32_t slot, int64_t amount)
{
	if ((int8_t)amount == amount)
		return EMIT(emit_on_slot(code, REX_W, 0x83, 5, slot), (uint8_t)amount);
	return emit_32(emit_on_slot(code, REX_W, 0x81, 5, slot), (uint32_t)amount);
}

/* Adds to a slot by a load, a lea and a store. It clobbers @scratch. */
static inline uint8_t *emit_add_through(uint8_t *code, uint32_t slot, int64_t amount,
					enum gpr scratch)
{
	uint8_t rex = scratch > 7 ? REX_W | REX_R | REX_B : REX_W;
	bool is_short = (int8_t)amount == amount;

	code = EMIT(emit_load(code, scratch, slot), rex, 0x8d, modrm(is_short ? 1 : 2, scratch, 4),
		    modrm(0, 4, scratch));
	code = is_short ? EMIT(code, (uint8_t)amount) : emit_32(code, (uint32_t)amount);
	return emit_store(code, slot, scratch);
}

static inline uint8_t *emit_spill(uint8_t *code, enum gpr reg)
{
	return emit_store(code, 8 * reg, reg);
}

static inline uint8_t *emit_unspill(uint8_t *code, enum gpr reg)
{
	return emit_load(code, reg, 8 * reg);
}

static inline uint8_t *emit_constant(uint8_t *code, enum gpr reg, uint64_t value)
{
	code = EMIT(code, reg > 7 ? REX_W | REX_B : REX_W, (uint8_t)(0xb8 + (reg & 7)));
	return emit_64(code, value);
}

static inline uint8_t *emit_displacement(uint8_t *code, uint32_t target)
{
	return emit_32(code, target - (cache_offset(code) + 4));
}

/* The displacement is its last four bytes. */
static inline uint8_t *emit_jump(uint8_t *code, unsigned int condition, uint32_t target)
{
	if (condition == CONDITION_ALWAYS)
		code = EMIT(code, 0xe9);
	else
		code = EMIT(code, 0x0f, (uint8_t)(0x80 + condition));
	return emit_displacement(code, target);
}

static inline uint32_t jump_target(uint32_t site)
{
	uint32_t displacement;

	memcpy(&displacement, cache.base + site, sizeof(displacement));
	return site + 4 + displacement;
}

/* It writes only what changes, since the page may be one that processes share. */
static inline void patch_word(uint32_t site, uint32_t wanted)
{
	typedef uint32_t __attribute__((may_alias, aligned(1))) loose_32;
	volatile loose_32 *word = (volatile loose_32 *)(cache.base + site);
	uint32_t difference = *word ^ wanted;

	if (!difference)
		return;
	if (checksum_is_kept)
		checksum_patch(site, difference);
	*word = wanted;
}

static inline void patch_jump(uint32_t site, uint32_t target)
{
	patch_word(site, target - (site + 4));
}

/*
 * The same for a jump that is not conditional, which becomes a no-op if it has nothing to skip.
 * The no-op's last byte can be anything, so a thread sees either one whole instruction or the
 * other.
 */
static inline void patch_jump_or_nop(uint32_t site, uint32_t target)
{
	const uint32_t nop = 0x00441f0f, displacement = target - (site + 4);

	if (cache.base[site - 1] == (uint8_t)nop && displacement) {
		patch_word(site, nop >> 8 | (displacement & 0xff000000));
		patch_word(site - 1, 0xe9 | displacement << 8);
	} else if (!displacement && site % 64) {
		patch_word(site - 1, nop);
	} else {
		patch_word(site, displacement);
	}
}

/* @code is aligned, and so is the address: the program may have alignment checks on. */
static inline uint8_t *emit_far_jump(uint8_t *code, const void *target)
{
	return emit_64(EMIT(code, 0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc), (uint64_t)target);
}

static inline uint8_t *emit_leave(uint8_t *code, uint32_t exit)
{
	code = emit_32(emit_on_slot(code, 0, 0xc7, 0, SLOT_EXIT), exit);
	return emit_jump(code, CONDITION_ALWAYS, cache.leave);
}

/*
 * The same in 11 bytes, where R11's slot holds the program's. With @flags_saved, it
 * includes emit_restore_flags().
 */
static inline uint8_t *emit_short_leave(uint8_t *code, uint32_t exit, bool flags_saved)
{
	code = emit_32(EMIT(code, 0x41, 0xbb), exit); /* mov $exit, %r11d */
	return emit_jump(code, CONDITION_ALWAYS, cache.leave_by_r11[flags_saved]);
}

/* Puts the status flags in AX: lahf; seto %al. */
static inline uint8_t *emit_flags_to_rax(uint8_t *code)
{
	return EMIT(code, 0x9f, 0x0f, 0x90, 0xc0);
}

/* add $0x7f, %al overflows if OF was set; sahf brings back the rest. */
static inline uint8_t *emit_flags_from_rax(uint8_t *code)
{
	return EMIT(code, 0x04, 0x7f, 0x9e);
}

/* The same, with the program's RAX in its slot meanwhile. */
static inline uint8_t *emit_save_flags(uint8_t *code)
{
	return emit_flags_to_rax(emit_spill(code, RAX));
}

static inline uint8_t *emit_restore_flags(uint8_t *code)
{
	return emit_unspill(emit_flags_from_rax(code), RAX);
}

/*
 * Pads so that a displacement @ahead bytes further on can be patched: other threads see a store
 * whole only if it lies within one line of the instruction cache.
 */
static inline uint8_t *emit_patch_padding(uint8_t *code, uint32_t ahead)
{
	const uint32_t in_line = ((uint32_t)(uint64_t)code + ahead) % 64;

	if (__builtin_expect(in_line <= 60, 1))
		return code;
	if (in_line == 61)
		return EMIT(code, 0x0f, 0x1f, 0x00);
	return in_line == 62 ? EMIT(code, 0x66, 0x90) : EMIT(code, 0x90);
}

#endif
