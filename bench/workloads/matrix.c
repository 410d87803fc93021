// SPDX-License-Identifier: MIT
/* bench-matrix ROUNDS: matrix products in a short vector loop, with AVX2 where there is any. */
#include <stdio.h>
#include <stdlib.h>

#define ORDER	256
#define LANES	8
#define VECTORS (ORDER / LANES)

typedef float vector __attribute__((vector_size(LANES * sizeof(float))));

static float left[ORDER][ORDER];
static vector right[ORDER][VECTORS], product[ORDER][VECTORS];

/* Not AVX-512, which Cachegrind cannot run. */
__attribute__((target_clones("avx2", "default"))) static void multiply(void)
{
	for (int i = 0; i < ORDER; i++)
		for (int k = 0; k < ORDER; k++) {
			float factor = left[i][k];

			for (int j = 0; j < VECTORS; j++)
				product[i][j] += factor * right[k][j];
		}
}

int main(int argc, char **argv)
{
	long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
	double trace = 0;

	for (int i = 0; i < ORDER; i++)
		for (int j = 0; j < ORDER; j++) {
			left[i][j] = (float)((i * 7 + j) % 5);
			right[i][j / LANES][j % LANES] = (float)((i + j * 3) % 7);
		}
	while (rounds--)
		multiply();
	for (int i = 0; i < ORDER; i++)
		trace += product[i][i / LANES][i % LANES];
	printf("%.0f\n", trace);
	return 0;
}
