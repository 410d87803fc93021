// SPDX-License-Identifier: MIT
/*
 * Odd corners of the CPU's state. Each piece of assembly jumps to code that has never run, and
 * makes system calls, so the engine's own code runs while the state is odd.
 */
#include "case.h"

#include <cpuid.h>
#include <immintrin.h>

#define DIRECTION_FLAG 0x400
#define ALIGNMENT_FLAG 0x40000
#define ID_FLAG	       0x200000

/* Uses no stack. The call is rt_sigaction() for signal 0, which fails. */
#define THROUGH_THE_ENGINE                                                               \
	"lea 8f(%%rip), %%rax; jmp *%%rax; ud2; 8:"                                      \
	"mov $13, %%eax; xor %%edi, %%edi; xor %%esi, %%esi; xor %%edx, %%edx; syscall;" \
	"lea 9f(%%rip), %%rax; jmp *%%rax; ud2; 9:"
#define SCRATCH "rax", "rcx", "rdx", "rsi", "rdi", "r11", "cc", "memory"

CASE(unusual_flags_stay_set)
{
	const uint64_t unusual = DIRECTION_FLAG | ALIGNMENT_FLAG | ID_FLAG;
	uint64_t flags, in_r11;

	__asm__ volatile("sub $128, %%rsp; pushf; pushf; or %2, (%%rsp); popf;" THROUGH_THE_ENGINE
			 "pushf; pop %0; mov %%r11, %1; popf; add $128, %%rsp"
			 : "=r"(flags), "=r"(in_r11)
			 : "r"(unusual)
			 : SCRATCH);
	CHECK((flags & unusual) == unusual && (in_r11 & unusual) == unusual);
}

CASE(stack_pointer_can_be_just_another_register)
{
	long turns = HOT, saved;

	__asm__ volatile("mov %%rsp, %1; mov $1, %%esp;"
			 "1: add $2, %%rsp;" THROUGH_THE_ENGINE "dec %0; jnz 1b;"
			 "mov %%rsp, %0; mov %1, %%rsp"
			 : "+r"(turns), "=&r"(saved)
			 :
			 : SCRATCH);
	CHECK(turns == 1 + 2 * HOT);
}

CASE(stack_instructions_that_name_the_stack_pointer_work)
{
	uint64_t before, after, pushed;

	__asm__ volatile("sub $128, %%rsp; mov %%rsp, %0;"
			 "push %%rsp; pop %%rsp; push %%rsp; pop %2;"
			 "pushw $1; popw %%ax; enter $32, $0; leave;"
			 "lea 1f(%%rip), %%rax; push %%rax; call *(%%rsp); jmp 2f; 1: ret $8; 2:"
			 "mov %%rsp, %1; add $128, %%rsp"
			 : "=&r"(before), "=&r"(after), "=&r"(pushed)
			 :
			 : SCRATCH);
	CHECK(after == before && pushed == before);
}

CASE(x87_stack_mmx_and_sticky_exceptions_are_kept)
{
	const unsigned int control = _MM_FLUSH_ZERO_ON | _MM_EXCEPT_DIV_ZERO | _MM_MASK_INEXACT;
	unsigned int usual = _mm_getcsr(), found;
	uint64_t value = 0;

	__asm__ volatile(".rept 8; fld1; .endr;" THROUGH_THE_ENGINE
			 ".rept 7; faddp; .endr; fistpq %0"
			 : "=m"(value)
			 :
			 : SCRATCH);
	CHECK(value == 8);
	__asm__ volatile("movq %0, %%mm3; xor %0, %0;" THROUGH_THE_ENGINE "movq %%mm3, %0; emms"
			 : "+r"(value)
			 :
			 : SCRATCH);
	CHECK(value == 8);
	_mm_setcsr(control);
	__asm__ volatile(THROUGH_THE_ENGINE : : : SCRATCH);
	found = _mm_getcsr();
	_mm_setcsr(usual);
	CHECK(found == control);
}

CASE(cpuid_changes_four_registers_and_no_flag)
{
	for (int i = 0; i < 1500; i++) {
		uint64_t a = ~0UL << 32, b = ~0UL, c = ~0UL << 32, d = ~0UL;
		bool carry;

		__asm__ volatile("stc; cpuid" : "+a"(a), "+b"(b), "+c"(c), "+d"(d), "=@ccc"(carry));
		CHECK(carry && a >= 1 && !((a | b | c | d) >> 32));
	}
}

/* As a dynamic loader's lazy binding does. */
CASE(save_area_is_as_large_as_cpuid_says)
{
	unsigned int a, b, c, d, size;
	uint8_t *pages = map_pages(8 * PAGE, PROT_READ | PROT_WRITE), *area;

	__cpuid(1, a, b, c, d);
	if (!(c & bit_OSXSAVE))
		skip_case("no XSAVE here");
	__cpuid_count(0xd, 0, a, size, c, d);
	area = pages + 7 * PAGE - (size + 63) / 64 * 64;
	CHECK(!mprotect(pages + 7 * PAGE, PAGE, PROT_NONE));
	__asm__ volatile("movd %%ebx, %%xmm4; xor %%ecx, %%ecx; xgetbv; xsave (%1); pxor %%xmm4, "
			 "%%xmm4;" THROUGH_THE_ENGINE
			 "xor %%ecx, %%ecx; xgetbv; xrstor (%1); movd %%xmm4, %0"
			 : "=b"(b)
			 : "r"(area), "b"(77)
			 : "xmm4", SCRATCH);
	CHECK(b == 77);
}

static volatile int faults;

static void open_the_page(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	CHECK(!mprotect((void *)((uintptr_t)info->si_addr & -PAGE), PAGE, PROT_READ));
	faults++;
}

__attribute__((target("avx2"))) static int gather_from_each_page(const int *words)
{
	__m256i places = _mm256_slli_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), 10);
	int found[8], sum = 0;

	_mm256_storeu_si256((__m256i *)found, _mm256_i32gather_epi32(words, places, 4));
	for (int i = 0; i < 8; i++)
		sum += found[i];
	return sum;
}

CASE(gather_resumes_after_each_fault)
{
	int *words = map_pages(8 * PAGE, PROT_READ | PROT_WRITE);

	if (!__builtin_cpu_supports("avx2"))
		skip_case("no AVX2 here");
	for (int i = 0; i < 8; i++)
		words[1024 * i] = 1 << i;
	catch_signal(SIGSEGV, open_the_page, 0);
	CHECK(!mprotect(words, 8 * PAGE, PROT_NONE));
	CHECK(gather_from_each_page(words) == 255 && faults == 8);
}

static volatile char *keyed;

static void touch_keyed_page(void)
{
	*keyed = 1;
}

static void note_rights(int signal, siginfo_t *info, void *context)
{
	(void)signal, (void)context;
	faults = pkey_get(info->si_value.sival_int);
}

CASE(protection_keys_stay_as_the_program_set_them)
{
	int key = pkey_alloc(0, 0);

	if (key < 0)
		skip_case("no protection keys here");
	keyed = map_pages(PAGE, PROT_NONE);
	CHECK(!pkey_mprotect((void *)keyed, PAGE, PROT_READ | PROT_WRITE, key));
	touch_keyed_page();
	CHECK(!pkey_set(key, PKEY_DISABLE_WRITE));
	run_fresh_code(1);
	catch_signal(SIGUSR1, note_rights, 0);
	sigqueue(getpid(), SIGUSR1, (union sigval){ .sival_int = key });
	CHECK(faults == PKEY_DISABLE_ACCESS); /* a handler starts with the kernel's default */
	CHECK(pkey_get(key) == PKEY_DISABLE_WRITE && *keyed == 1);
	CHECK(died_of(status_in_child(touch_keyed_page), SIGSEGV));
}
