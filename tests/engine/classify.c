// SPDX-License-Identifier: MIT
/* What one instruction is, read straight from the opcode maps, for the single-stepper. */
#include "classify.h"

#include <string.h>

#define MAX_PREFIXES 14

enum opcode_map {
	MAP_PRIMARY,
	MAP_0F,
	MAP_0F38,
	MAP_0F3A,
};

struct opcode {
	unsigned int map;
	uint8_t byte;
	uint8_t selector; /* 0, 0x66, 0xf2 or 0xf3 */
	bool short_address;
	bool vector;	    /* VEX or EVEX */
	unsigned int digit; /* these two mean something only if a ModRM byte follows */
	bool in_memory;
};

/*
 * A row is an opcode's high digit, and a column its low digit.
 *   .      no access
 *   l s b  loads, stores or does both if the ModRM byte names memory
 *   L S B  the same, whatever follows
 *   ?      neither clearly
 *   g      depends on the ModRM digit or on a prefix
 */
static const char primary_accesses[16][17] = {
	"bbll....bbll....", "bbll....bbll....", "bbll....bbll....", "bbll....llll....",
	"................", "SSSSSSSSLLLLLLLL", "...l....SlSl????", "................",
	"gg.gllbbsslls.lg", "............SL..", "LLSSBBLL..SSLLLL", "................",
	"bbLL..ssgLLL...L", "bbbb...Llglglglg", "........S.......", "......gg......bg",
};

static const char escaped_accesses[16][17] = {
	"??ll.........?..", "lslslllsg...?...", "........lslsllll", "................",
	"llllllllllllllll", ".lllllllllllllll", "llllllllllllllll", "lllllll.llllllgs",
	"................", "gggggggggggggggg", "SL.lbb..SL.bbbgl", "bblbllllllgbllll",
	"bblsl.lg........", "lllllls.llllllll", "lllllllsllllllll", "lllllllSlllllll.",
};

static bool among(uint8_t byte, const char *set)
{
	return byte && strchr(set, byte);
}

static struct opcode parse(const uint8_t *code)
{
	static const uint8_t selectors[] = { 0, 0x66, 0xf3, 0xf2 };
	const uint8_t *limit = code + MAX_PREFIXES;
	struct opcode op = { 0 };

	for (; code < limit; code++) {
		if (*code == 0xf2 || *code == 0xf3 || (*code == 0x66 && !op.selector))
			op.selector = *code;
		else if (*code == 0x67)
			op.short_address = true;
		else if (!among(*code, "\x26\x2e\x36\x3e\x64\x65\x66\xf0") && *code >> 4 != 4)
			break;
	}
	op.vector = among(*code, "\xc4\xc5\x62");
	if (op.vector) {
		op.map = *code == 0xc5 ? MAP_0F : code[1] & 7U;
		op.selector = selectors[code[*code == 0xc5 ? 1 : 2] & 3];
		code += *code == 0xc5 ? 2 : *code == 0xc4 ? 3 : 4;
	} else if (*code == 0x0f) {
		op.map = code[1] == 0x38 ? MAP_0F38 : code[1] == 0x3a ? MAP_0F3A : MAP_0F;
		code += op.map == MAP_0F ? 1 : 2;
	}
	op.byte = code[0];
	op.digit = code[1] >> 3 & 7U;
	op.in_memory = code[1] < 0xc0;
	return op;
}

static char primary_group_access(const struct opcode *op)
{
	switch (op->byte) {
	case 0x8f:
		return op->in_memory ? 'B' : 'L';
	case 0xc8:
		return '?'; /* enter loads only when nested */
	case 0xd9:
		return "l.ssllss"[op->digit];
	case 0xdb:
		return "lsss.l.s"[op->digit];
	case 0xdd:
		return "lsssl.ss"[op->digit];
	case 0xdf:
		return "lsssllss"[op->digit];
	case 0xf6:
	case 0xf7:
		return "llbbllll"[op->digit];
	case 0xff:
		return (op->in_memory ? "bbBBllB." : "..S...S.")[op->digit];
	default:
		return "bbbbbbbl"[op->digit];
	}
}

static char escaped_group_access(const struct opcode *op)
{
	switch (op->byte) {
	case 0x18:
		return '?';
	case 0x7e:
		return op->selector == 0xf3 ? 'l' : 's';
	case 0xae:
		return (op->in_memory ? "slls?l??" : "........")[op->digit];
	case 0xba:
		return "....lbbb"[op->digit];
	case 0xc7:
		return ".b..s..."[op->digit];
	default: /* setcc, or with VEX a mask move */
		return op->vector && op->byte == 0x90 ? 'l' : 's';
	}
}

static bool stores_in_0f38(const struct opcode *op)
{
	if (!op->vector)
		return op->byte == 0xf1 && op->selector != 0xf2; /* movbe, not crc32 */
	if (op->selector == 0xf3 && op->byte >= 0x10 && op->byte <= 0x35)
		return (op->byte & 0xf) <= 5; /* narrowing moves */
	return among(op->byte, "\x2e\x2f\x63\x8a\x8b\x8e\xa0\xa1\xa2\xa3");
}

static char access_letter(const struct opcode *op)
{
	char letter;

	switch (op->map) {
	case MAP_PRIMARY:
		letter = primary_accesses[op->byte >> 4][op->byte & 0xf];
		return (char)(letter == 'g' ? primary_group_access(op) : letter);
	case MAP_0F:
		letter = escaped_accesses[op->byte >> 4][op->byte & 0xf];
		return (char)(letter == 'g' ? escaped_group_access(op) : letter);
	case MAP_0F38:
		return stores_in_0f38(op) ? 's' : 'l';
	case MAP_0F3A:
		return among(op->byte, "\x14\x15\x16\x17\x19\x1b\x1d\x39\x3b") ? 's' : 'l';
	default:
		return '?';
	}
}

static enum memory_use memory_use(const struct opcode *op)
{
	char letter = access_letter(op);

	if (letter == '?')
		return MEMORY_UNCLEAR;
	if (letter == '.' || (letter >= 'a' && !op->in_memory))
		return MEMORY_NONE;
	if (letter == 'l' || letter == 'L')
		return MEMORY_LOAD;
	return letter == 's' || letter == 'S' ? MEMORY_STORE : MEMORY_BOTH;
}

static bool condition_holds(uint8_t opcode, uint64_t flags)
{
	bool carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1;
	bool sign = flags >> 7 & 1, overflow = flags >> 11 & 1, less = sign != overflow;
	bool tests[] = { overflow, carry, zero, carry || zero, sign, parity, less, less || zero };

	return tests[opcode >> 1 & 7] != (opcode & 1);
}

static bool loop_goes_on(const struct opcode *op, const struct user_regs_struct *before)
{
	uint64_t count = op->short_address ? (uint32_t)before->rcx : before->rcx;
	bool zero = before->eflags >> 6 & 1;

	if (op->byte == 0xe3)
		return count == 0;
	return count != 1 && (op->byte == 0xe2 || zero == (op->byte == 0xe1));
}

static enum pmukit_work_kind conditional(bool taken)
{
	return taken ? PMUKIT_WORK_COND_TAKEN : PMUKIT_WORK_COND_NOT_TAKEN;
}

static enum pmukit_work_kind branch_kind(const struct opcode *op,
					 const struct user_regs_struct *before)
{
	if (op->vector || op->map > MAP_0F)
		return NOT_A_BRANCH;
	if (op->byte >> 4 == (op->map == MAP_0F ? 8 : 7))
		return conditional(condition_holds(op->byte, before->eflags));
	if (op->map == MAP_0F)
		return op->byte == 0x05 ? PMUKIT_WORK_FAR_BRANCH : NOT_A_BRANCH;
	if (op->byte >= 0xe0 && op->byte <= 0xe3)
		return conditional(loop_goes_on(op, before));
	if (op->byte == 0xe8)
		return PMUKIT_WORK_CALL;
	if (among(op->byte, "\xe9\xeb"))
		return PMUKIT_WORK_JUMP;
	if (among(op->byte, "\xc2\xc3"))
		return PMUKIT_WORK_RETURN;
	if (among(op->byte, "\xca\xcb\xcc\xcd\xcf\xf1"))
		return PMUKIT_WORK_FAR_BRANCH;
	if (op->byte != 0xff || op->digit < 2 || op->digit > 5)
		return NOT_A_BRANCH;
	if (op->digit & 1)
		return PMUKIT_WORK_FAR_BRANCH;
	return op->digit == 2 ? PMUKIT_WORK_INDIRECT_CALL : PMUKIT_WORK_INDIRECT_JUMP;
}

struct instruction_class classify(const uint8_t code[CLASSIFY_BYTES],
				  const struct user_regs_struct *before)
{
	struct opcode op = parse(code);
	bool string =
		op.map == MAP_PRIMARY && among(op.byte, "\xa4\xa5\xa6\xa7\xaa\xab\xac\xad\xae\xaf");

	return (struct instruction_class){
		.branch = branch_kind(&op, before),
		.memory = memory_use(&op),
		.repeated = string && op.selector >= 0xf2,
		.system_call = op.map == MAP_0F && op.byte == 0x05,
	};
}
