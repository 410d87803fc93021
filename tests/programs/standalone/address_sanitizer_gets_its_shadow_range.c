/* SPDX-License-Identifier: MIT */
/* flags: -fsanitize=address -static-libasan -no-pie */
/* AddressSanitizer can claim its fixed terabytes of shadow at start-up, and
 * the shadow then describes the program's heap, stack and data correctly. */
#include <stdio.h>
#include <stdlib.h>

#define SHADOW_OFFSET 0x7fff8000UL

static char global[13] = "initialised";

const char *__asan_default_options(void);

/* The leak check needs ptrace(), which not every host allows. */
const char *__asan_default_options(void)
{
	return "detect_leaks=0";
}

static __attribute__((noipa, no_sanitize_address)) int shadow(char *object, int offset)
{
	return *(signed char *)((unsigned long)(object + offset) / 8 + SHADOW_OFFSET);
}

/* 13 bytes are a whole granule of 8, then 5 usable bytes, then a red zone. */
static int differs(const char *where, char *object)
{
	int whole = shadow(object, 0), part = shadow(object, 8), beyond = shadow(object, 16);

	if (whole == 0 && part == 5 && beyond < 0)
		return 0;
	printf("%s: shadow bytes are %d %d %d, not 0 5 and a negative\n", where, whole, part,
	       beyond);
	return 1;
}

int main(void)
{
	char local[13] = "", *heap = calloc(13, 1);
	int failed = differs("heap", heap) | differs("stack", local) | differs("data", global);

	free(heap);
	return failed;
}
