/* SPDX-License-Identifier: MIT */
/* From a Multiboot loader to C in long mode, with 4 GiB mapped one to one; and the traps' entries. */

#define MULTIBOOT_MAGIC	0x1badb002
#define HAS_ADDRESSES	0x10000	/* so that the loader need not understand a 64-bit ELF file */

#define PRESENT_WRITABLE 0x03
#define UNCACHED	0x18
#define LARGE_PAGE	0x80
#define APIC_PAGE	(0xfee00000 >> 21)

#define CR0_PAGING	0x80000000
#define CR4_PAE		0x20
#define MSR_EFER	0xc0000080
#define EFER_LONG_MODE	0x100

	.section .multiboot, "a"
	.balign 4
header:
	.long MULTIBOOT_MAGIC, HAS_ADDRESSES, -(MULTIBOOT_MAGIC + HAS_ADDRESSES)
	.long header, image_start, data_end, image_end, start

	.text
	.code32
	.globl start
start:
	mov $stack_top, %esp
	movl $gigabytes + PRESENT_WRITABLE, top_table
	xor %ecx, %ecx
1:	mov %ecx, %eax
	shl $12, %eax
	add $large_pages + PRESENT_WRITABLE, %eax
	mov %eax, gigabytes(, %ecx, 8)
	inc %ecx
	cmp $4, %ecx
	jne 1b

	xor %ecx, %ecx
2:	mov %ecx, %eax
	shl $21, %eax
	or $LARGE_PAGE | PRESENT_WRITABLE, %eax
	mov %eax, large_pages(, %ecx, 8)
	inc %ecx
	cmp $4 * 512, %ecx
	jne 2b
	orl $UNCACHED, large_pages + 8 * APIC_PAGE

	mov $top_table, %eax
	mov %eax, %cr3
	mov $CR4_PAE, %eax
	mov %eax, %cr4
	mov $MSR_EFER, %ecx
	rdmsr
	or $EFER_LONG_MODE, %eax
	wrmsr
	mov %cr0, %eax
	or $CR0_PAGING, %eax
	mov %eax, %cr0
	lgdt gdt_pointer
	ljmp $8, $long_mode

	.code64
long_mode:
	xor %eax, %eax
	mov %eax, %ss
	mov $stack_top, %esp
	cld
	call kernel_main

/* Sixteen bytes for each exception, which leave a struct trap on the stack. */
	.balign 16
	.globl trap_entries
trap_entries:
	.set vector, 0
	.rept 32
	.balign 16
	.if (0x60227d00 >> vector & 1) == 0	/* the CPU pushes no error code */
	push $0
	.endif
	push $vector
	jmp trap
	.set vector, vector + 1
	.endr

trap:
	.irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
	push %\register
	.endr
	lea 9 * 8(%rsp), %rdi
	cld
	call handle_trap
	.irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
	pop %\register
	.endr
	add $16, %rsp
	iretq

	.data
	.balign 8
gdt:
	.quad 0, 0x00209a0000000000	/* nothing, and 64-bit code */
gdt_pointer:
	.word gdt_pointer - gdt - 1
	.long gdt

	.bss
	.balign 4096
top_table:
	.skip 4096
gigabytes:
	.skip 4096
large_pages:
	.skip 4 * 4096
	.skip 16384
stack_top:

	.section .note.GNU-stack, "", @progbits
