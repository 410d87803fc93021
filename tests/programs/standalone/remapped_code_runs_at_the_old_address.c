/* SPDX-License-Identifier: MIT */
/* Hot code replaced by an mprotect() flip, MAP_FIXED or mremap() is replaced
 * for every caller, including a direct jump from a page that did not change. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096
#define RW   (PROT_READ | PROT_WRITE)
#define RX   (PROT_READ | PROT_EXEC)
#define ANON (MAP_PRIVATE | MAP_ANONYMOUS)

static const char *const ways[] = { "mprotect", "MAP_FIXED", "mremap" };

/* Write one instruction with a 32-bit operand and a ret, then seal the page. */
static void emit(unsigned char *page, unsigned char opcode, int operand)
{
	page[0] = opcode;
	memcpy(page + 1, &operand, 4);
	page[5] = 0xc3;
	mprotect(page, PAGE, RX);
}

static void replace(unsigned char *page, int way, int value)
{
	unsigned char *draft = page;

	if (way == 0)
		mprotect(page, PAGE, RW);
	else if (way == 1)
		(void)mmap(page, PAGE, RW, ANON | MAP_FIXED, -1, 0);
	else
		draft = mmap(NULL, PAGE, RW, ANON, -1, 0);
	emit(draft, 0xb8, value); /* mov $value, %eax */
	if (draft != page)
		mremap(draft, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, page);
}

int main(void)
{
	unsigned char *stub = mmap(NULL, 2 * PAGE, RW, ANON, -1, 0), *body = stub + PAGE;

	emit(stub, 0xe9, PAGE - 5); /* jmp body */
	for (int version = 0; version < 60; version++) {
		replace(body, version % 3, version);
		for (int call = 0; call < 1000; call++) {
			int got = ((int (*)(void))(call & 1 ? body : stub))();

			if (got != version) {
				printf("after %s, version %d ran, not %d\n", ways[version % 3], got,
				       version);
				return 1;
			}
		}
	}
	return 0;
}
