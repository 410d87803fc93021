/* SPDX-License-Identifier: MIT */
/* In a writable and executable page, new bytes take effect with no other notice,
 * whether stored from outside, by read(), or by the instruction just before. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CONSTANT 6 /* offset of the second instruction */
#define OPERAND	 7

static const unsigned char model[] = {
	0x89, 0x3d, 1, 0, 0, 0, /* mov %edi, OPERAND */
	0xb8, 0,    0, 0, 0,	/* mov $0, %eax */
	0xc3,			/* ret */
};

static int differs(const char *writer, unsigned char *entry, int want)
{
	for (int call = 0; call < 100; call++) {
		int got = ((int (*)(int))entry)(want);

		if (got != want) {
			printf("written by %s: returns %d, not %d\n", writer, got, want);
			return 1;
		}
	}
	return 0;
}

int main(void)
{
	unsigned char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int ends[2];

	if (code == MAP_FAILED || pipe(ends)) {
		perror("setting up");
		return 1;
	}
	memcpy(code, model, sizeof(model));
	for (int value = 1; value < 60; value++) {
		memcpy(code + OPERAND, &value, 4);
		if (differs("a store", code + CONSTANT, value++))
			return 1;
		if (write(ends[1], &value, 4) != 4 || read(ends[0], code + OPERAND, 4) != 4) {
			perror("read() into the code");
			return 1;
		}
		if (differs("read()", code + CONSTANT, value++) ||
		    differs("the code itself", code, value))
			return 1;
	}
	return 0;
}
