/* SPDX-License-Identifier: MIT */
/* The runtime's own string functions, against the C library's. */
#include "support/testing.h"

#define BYTES  300
#define ROUNDS 20000

void *our_memcpy(void *to, const void *from, size_t size);
void *our_memmove(void *to, const void *from, size_t size);
void *our_memset(void *to, int byte, size_t size);
int our_memcmp(const void *left, const void *right, size_t size);
int our_bcmp(const void *left, const void *right, size_t size);
size_t our_strlen(const char *text);
int our_strcmp(const char *left, const char *right);

static int sign_of(int number)
{
	return (number > 0) - (number < 0);
}

TEST(copies_and_fills_of_any_size_and_overlap_change_the_same_bytes)
{
	unsigned char source[BYTES], ours[BYTES], theirs[BYTES];
	uint64_t seed = 1;

	for (size_t i = 0; i < BYTES; i++)
		source[i] = (unsigned char)draw(&seed, 256);
	for (int round = 0; round < ROUNDS; round++) {
		size_t size = draw(&seed, BYTES / 2), to = draw(&seed, BYTES / 2);
		size_t from = draw(&seed, BYTES / 2);

		memcpy(theirs, memcpy(ours, source, BYTES), BYTES);
		assert_ptr_equal(our_memmove(ours + to, ours + from, size), ours + to);
		memmove(theirs + to, theirs + from, size);
		assert_memory_equal(ours, theirs, BYTES);
		assert_ptr_equal(our_memcpy(ours + from, source + to, size), ours + from);
		memcpy(theirs + from, source + to, size);
		assert_memory_equal(ours, theirs, BYTES);
		assert_ptr_equal(our_memset(ours + to, round, size), ours + to);
		memset(theirs + to, round, size);
		assert_memory_equal(ours, theirs, BYTES);
	}
}

TEST(comparisons_and_lengths_agree)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		char a[5] = "", b[5] = "";
		size_t size = draw(&seed, sizeof(a));

		for (size_t i = 0; i + 1 < sizeof(a); i++) {
			a[i] = "a\xff"[draw(&seed, 3)];
			b[i] = "a\xff"[draw(&seed, 3)];
		}
		assert_int_equal(sign_of(our_memcmp(a, b, size)), sign_of(memcmp(a, b, size)));
		assert_int_equal(our_bcmp(a, b, size) == 0, memcmp(a, b, size) == 0);
		assert_int_equal(sign_of(our_strcmp(a, b)), sign_of(strcmp(a, b)));
		assert_int_equal(our_strlen(a), strlen(a));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(copies_and_fills_of_any_size_and_overlap_change_the_same_bytes),
		cmocka_unit_test(comparisons_and_lengths_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
