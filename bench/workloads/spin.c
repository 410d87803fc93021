// SPDX-License-Identifier: MIT
/* bench-spin THREADS ROUNDS: each thread does the same work, in the same code, sharing no data. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_THREADS 64

static uint64_t rounds;

__attribute__((noinline)) static uint64_t collatz_steps(uint64_t number)
{
	uint64_t steps = 0;

	for (; number != 1; steps++)
		number = number % 2 ? 3 * number + 1 : number / 2;
	return steps;
}

static void *spin(void *result)
{
	uint64_t steps = 0;

	for (uint64_t number = 1; number <= rounds; number++)
		steps += collatz_steps(number);
	*(uint64_t *)result = steps;
	return NULL;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	pthread_t threads[MAX_THREADS];
	uint64_t results[MAX_THREADS];

	if (count < 1 || count > MAX_THREADS) {
		fputs("usage: bench-spin THREADS ROUNDS\n", stderr);
		return 2;
	}
	rounds = strtoull(argv[2], NULL, 10);
	for (long i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, spin, &results[i]))
			return 1;
	for (long i = 0; i < count; i++) {
		pthread_join(threads[i], NULL);
		printf("%llu\n", (unsigned long long)results[i]);
	}
	return 0;
}
