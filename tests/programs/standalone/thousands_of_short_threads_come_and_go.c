/* SPDX-License-Identifier: MIT */
/* Thousands of short threads each start with fresh thread-local data, return
 * their own result and run their key's destructor exactly once. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#define BATCHES 150
#define WIDTH	16

static __thread volatile long local = 5;
static atomic_long destroyed;
static pthread_key_t key;

static void destroy(void *value)
{
	(void)value;
	destroyed++;
}

static void *worker(void *number)
{
	local += 3 * (long)number;
	pthread_setspecific(key, &key);
	return (void *)local;
}

int main(void)
{
	pthread_t threads[WIDTH];
	pthread_attr_t attr;

	pthread_key_create(&key, destroy);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, 1 << 16);
	for (long first = 0; first < BATCHES * WIDTH; first += WIDTH) {
		for (long i = 0; i < WIDTH; i++) {
			int error = pthread_create(&threads[i], &attr, worker, (void *)(first + i));

			if (error) {
				printf("thread %ld: %s\n", first + i, strerror(error));
				return 1;
			}
		}
		for (long i = 0; i < WIDTH; i++) {
			void *result = NULL;

			pthread_join(threads[i], &result);
			if ((long)result != 5 + 3 * (first + i)) {
				printf("thread %ld returned %ld\n", first + i, (long)result);
				return 1;
			}
		}
	}
	if (destroyed == BATCHES * WIDTH && local == 5)
		return 0;
	printf("%ld destructors ran; the main thread's data is %ld\n", (long)destroyed, local);
	return 1;
}
