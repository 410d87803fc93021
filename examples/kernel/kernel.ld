/* SPDX-License-Identifier: MIT */
/* An image at 1 MiB, which lies in the file as it will in memory. */
ENTRY(start)

PHDRS { text PT_LOAD; data PT_LOAD; }

SECTIONS
{
	. = 1M;
	image_start = .;
	.text : { KEEP(*(.multiboot)) *(.text .text.*) } :text
	.data : { *(.rodata .rodata.* .data .data.* .got .got.*) } :data
	data_end = .;
	.bss : { *(.bss .bss.* COMMON) }
	image_end = .;

	/DISCARD/ : { *(.eh_frame .note.*) }
}
