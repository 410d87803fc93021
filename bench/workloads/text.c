// SPDX-License-Identifier: MIT
/* bench-text BYTES: always the same made-up prose, which compresses about as English does. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define VOCABULARY_BITS 14

static uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (uint32_t)(*state >> 33);
}

int main(int argc, char **argv)
{
	static const char letters[] = "eeeeetttaaaooiinnsshrrdlcumwfgypbvk";
	long left = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
	uint64_t state = 1;

	while (left > 0) {
		/* A word's frequency falls with its rank, and its length grows. */
		uint32_t rarity = 1 + next_random(&state) % VOCABULARY_BITS;
		uint64_t word = next_random(&state) % (1U << rarity) + (1U << rarity);
		uint32_t length = 1 + rarity / 3 + next_random(&word) % 4;

		left -= length + 1;
		while (length--)
			putchar(letters[next_random(&word) % (sizeof(letters) - 1)]);
		putchar(next_random(&state) % 12 ? ' ' : '\n');
	}
	return 0;
}
