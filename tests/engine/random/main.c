// SPDX-License-Identifier: MIT
/* random-program SEED SIZE ROUNDS PATH: writes one program, to reproduce a failure by hand. */
#include "random_program.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	struct program_shape shape;

	if (argc != 5) {
		fputs("usage: random-program SEED SIZE ROUNDS PATH\n", stderr);
		return 2;
	}
	shape.seed = strtoull(argv[1], NULL, 0);
	shape.size = (unsigned int)strtoul(argv[2], NULL, 0);
	shape.rounds = (unsigned int)strtoul(argv[3], NULL, 0);
	if (!random_program_write(&shape, argv[4])) {
		perror(argv[4]);
		return 1;
	}
	return 0;
}
