/* SPDX-License-Identifier: MIT */
/* Puts a copy of hot() in its own place, in one of the ways that programs get huge pages. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define SIZE	  4096
#define WRITABLE  (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

/* 2,000,002 instructions. */
__asm__(".text; .balign 4096; .globl hot; .type hot, @function\n"
	"hot: mov $1000000, %ecx; 1: dec %ecx; jnz 1b; ret; .size hot, . - hot; .balign 4096");
void hot(void);
extern char hot_page[] __asm__("hot");

int main(int argc, char **argv)
{
	const char *how = argv[argc - 1];
	char *copy = memcpy(mmap(NULL, SIZE, WRITABLE, ANONYMOUS, -1, 0), hot_page, SIZE);
	int file = memfd_create("text", 0);

	/* The same loop, moved along: other code, as a compiler may put where a library was. */
	if (!strcmp(how, "other")) {
		memset(copy, 0x50, SIZE);
		copy[0] = (char)0xfc; /* cld */
		memcpy(copy + 1, hot_page, 10);
	}
	if (!strcmp(how, "munmap") || !strcmp(how, "other"))
		munmap(hot_page, SIZE);
	if (!strcmp(how, "mremap"))
		mremap(copy, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, hot_page);
	else if (!strcmp(how, "memfd") && write(file, copy, SIZE) == SIZE)
		(void)mmap(hot_page, SIZE, PROT_READ | PROT_EXEC, MAP_SHARED | MAP_FIXED, file, 0);
	else if (!strcmp(how, "executable"))
		memcpy(mmap(hot_page, SIZE, WRITABLE | PROT_EXEC, ANONYMOUS | MAP_FIXED, -1, 0),
		       copy, SIZE);
	else if (strcmp(how, "untouched") != 0)
		memcpy(mmap(hot_page, SIZE, WRITABLE, ANONYMOUS | MAP_FIXED, -1, 0), copy, SIZE);
	if (strcmp(how, "executable") != 0)
		mprotect(hot_page, SIZE, PROT_READ | PROT_EXEC);
	hot();
	return 0;
}
