/* SPDX-License-Identifier: MIT */
/* Runs a fuzz target without libFuzzer, on seeded random changes to files: ROUNDS FILE... */
#include "fuzz/fuzz.h"

#include "support/testing.h"

#define LARGEST 4096

size_t fuzz_accepted;

struct input {
	uint8_t bytes[LARGEST];
	size_t size;
};

static void load(const char *path, struct input *input)
{
	FILE *file = fopen(path, "rb");

	CHECK(file);
	input->size = fread(input->bytes, 1, LARGEST, file);
	fclose(file);
	CHECK(input->size);
}

/* Changes a byte, cuts a piece out, or puts in a piece of @other. */
static void mutate(struct input *input, const struct input *other, uint64_t *seed)
{
	size_t at = draw(seed, input->size), from = draw(seed, other->size);
	size_t length = 1 + draw(seed, 16), rest = input->size - at;

	switch (draw(seed, 4)) {
	case 0:
		input->bytes[at] = (uint8_t)draw(seed, 256);
		break;
	case 1:
		input->bytes[at] = other->bytes[from];
		break;
	case 2:
		if (length >= rest)
			break;
		memmove(input->bytes + at, input->bytes + at + length, rest - length);
		input->size -= length;
		break;
	default:
		if (from + length > other->size || input->size + length > LARGEST)
			break;
		memmove(input->bytes + at + length, input->bytes + at, rest);
		memcpy(input->bytes + at, other->bytes + from, length);
		input->size += length;
	}
}

int main(int argc, char **argv)
{
	size_t nr_files = argc > 2 ? (size_t)argc - 2 : 0, rounds;
	struct input *files, input;
	uint64_t seed = 1;

	CHECK(nr_files);
	rounds = strtoul(argv[1], NULL, 10);
	files = calloc(nr_files, sizeof(*files));
	CHECK(files);
	for (size_t i = 0; i < nr_files; i++) {
		load(argv[2 + i], &files[i]);
		LLVMFuzzerTestOneInput(files[i].bytes, files[i].size);
	}
	fuzz_accepted = 0;
	for (size_t round = 0; round < rounds; round++) {
		input = files[draw(&seed, nr_files)];
		for (uint32_t changes = 1 + draw(&seed, 3); changes; changes--)
			mutate(&input, &files[draw(&seed, nr_files)], &seed);
		LLVMFuzzerTestOneInput(input.bytes, input.size);
	}
	free(files);
	printf("%zu of %zu inputs were accepted\n", fuzz_accepted, rounds);
	return rounds && (!fuzz_accepted || fuzz_accepted == rounds);
}
