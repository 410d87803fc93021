/* SPDX-License-Identifier: MIT */
/* A fused branch's source in AMD's LBR. The assembler says how long each instruction is. */
#include "driver/amd.h"

/* Each case is its length, its branch's length, and then the two instructions. */
#define CASE(first, branch) ".byte 2f - 1f, 3f - 2f\n1: " first "\n2: " branch "\n3:\n"
#define SHORT(first)	    CASE(first, "jne 1b")
#define LIST(name, cases)            \
	extern const uint8_t name[]; \
	__asm__(".pushsection .rodata\n" #name ":\n" cases ".byte 0\n.code64\n.popsection")

/* clang-format off */
LIST(fusible,
     SHORT("cmp %eax, %ebx") SHORT("cmp %r8, %r15") SHORT("cmp %al, (%rbx)")
     SHORT("cmp 8(%rsp), %rax") SHORT("cmp 0x1000(%rax, %rcx, 8), %edx")
     SHORT("cmp 0x75(%rip), %ecx") SHORT("cmp 0x75(, %rcx, 4), %ecx") SHORT("cmp %fs:0x28, %rax")
     SHORT("cmp (%eax), %ecx") SHORT("cmp $1, %al") SHORT("cmp $0x1234, %ax")
     SHORT("cmp $0x75757575, %eax") SHORT("cmp $0x1000, %rax") SHORT("cmp $1, %rcx")
     SHORT("cmp $0x1234, %cx") SHORT("cmpb $0, 1(%r13)") SHORT("cmpq $0x1000, (%r12)")
     SHORT(".byte 0x66; cmp $0x1000, %rcx") SHORT("test %eax, %eax") SHORT("test %sil, %sil")
     SHORT("test $1, %al") SHORT("test $0x100, %eax") SHORT("testb $1, (%rdi)")
     SHORT("testl $1, 4(%rdi)") SHORT("test $0x100, %cx") SHORT("add $8, %rdi")
     SHORT("sub %rcx, %rdx") SHORT("and $0x100, %eax") SHORT("or %ecx, %edx")
     SHORT("xor %ecx, %edx") SHORT("inc %rcx") SHORT("dec %cl")
     CASE("cmp %eax, %ebx", ".byte 0x0f, 0x85; .long 1b - 3f") CASE("dec %ecx", ".byte 0xf2; jg 1b")
     ".code32\n" SHORT("dec %ecx") SHORT("inc %eax") SHORT("dec %cx") SHORT("cmp 0x1000, %ecx"));

/* Branches in their own right, and what does not fuse, each before a branch to the same place. */
LIST(others,
     SHORT("jmp 1b") SHORT("je 1b") SHORT("call 1b") SHORT("ret") SHORT("jmp *%rax")
     SHORT("call *8(%r8)") SHORT("notrack jmp *%rax") SHORT("syscall") SHORT("neg %eax")
     SHORT("mov %eax, %ebx") CASE("cmp %eax, %ebx", "jne 2b") CASE("cmp %eax, %ebx", "jmp 1b"));
/* clang-format on */

/* The source that the driver reports for a branch back to the start of @code. */
static uint64_t source_of(struct rig *rig, const uint8_t *code, uint64_t address, uint32_t flags)
{
	struct pmukit_event *event = rig_start(
		rig, ATTR(.config = INSTRUCTIONS, .period = 2, .branches = PMUKIT_BRANCHES_ANY));
	uint64_t source;

	rig->code = code + 2;
	rig->code_size = (size_t)code[0] + code[1];
	rig_step(rig, INSTRUCTION(.address = address, .next = RIG_CODE, .flags = flags,
				  .branch = PMUKIT_WORK_COND_TAKEN));
	rig_run(rig, PMUKIT_WORK_INSTRUCTIONS, 1);
	assert_int_equal(rig_sample(rig, 0)->nr_branches, 1);
	source = rig_sample(rig, 0)->branches[0].from;
	assert_int_equal(pmukit_group_remove(&rig->cpu, event), 0);
	rig_forget(rig);
	return source;
}

TEST(a_fused_branch_has_the_source_of_the_instruction_before_unless_the_code_is_read)
{
	struct rig *rigs[] = { rig_open("zen4", NULL),
			       rig_open_without("zen4", PMUKIT_FIX_LBR_FUSION),
			       rig_open("zen4", &(struct rig_options){ .no_code = true }) };

	for (size_t i = 0; i < ARRAY_SIZE(rigs); i++) {
		for (const uint8_t *code = fusible; *code; code += 2 + code[0] + code[1]) {
			uint64_t branch = RIG_CODE + code[0];

			assert_int_equal(
				source_of(rigs[i], code, branch, PMUKIT_MODEL_FUSED(code[0])),
				i ? RIG_CODE : branch);
			assert_int_equal(source_of(rigs[i], code, branch, 0), branch);
		}
		rig_close(rigs[i]);
	}
}

TEST(any_other_source_stays)
{
	struct rig *rig = rig_open("zen5", NULL);

	for (const uint8_t *code = others; *code; code += 2 + code[0] + code[1])
		assert_int_equal(source_of(rig, code, RIG_CODE, 0), RIG_CODE);
	assert_int_equal(source_of(rig, fusible, 0x1234, 0), 0x1234);
	rig_close(rig);
}

TEST(a_run_of_prefixes_ends_with_the_bytes_that_were_read)
{
	struct rig *rig = rig_open("zen5", NULL);
	uint8_t code[66];

	memset(code, 0x66, sizeof(code));
	code[0] = code[1] = 32;
	assert_int_equal(source_of(rig, code, RIG_CODE, 0), RIG_CODE);
	rig_close(rig);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_fused_branch_has_the_source_of_the_instruction_before_unless_the_code_is_read),
		cmocka_unit_test(any_other_source_stays),
		cmocka_unit_test(a_run_of_prefixes_ends_with_the_bytes_that_were_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
