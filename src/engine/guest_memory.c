/* SPDX-License-Identifier: MIT */
/* Reads and writes the program's memory, at addresses that may not be mapped. */
#include "engine/thread.h"

#define NO_SUCH_REQUEST (-1)
#define STRING_CHUNK	64

/* A fault while the kernel blocks SIGSEGV would kill it, so then the kernel tries each page. */
static bool is_accessible(uint64_t address, size_t size, bool writing)
{
	if (!thread_current()->signals.may_block_faults)
		return true;
	if (address < PAGE_BYTES || address + size < address)
		return !size;
	for (uint64_t at = address; at < address + size; at = page_down(at) + PAGE_BYTES) {
		long result =
			writing ? sys(SYS_rt_sigpending, at, 1)
				: sys(SYS_rt_sigprocmask, NO_SUCH_REQUEST, at & -8UL, NULL, 8);

		if (result == -EFAULT)
			return false;
	}
	return true;
}

long guest_read(void *to, uint64_t from, size_t size)
{
	return is_accessible(from, size, false) ? guest_copy(to, (const void *)from, size)
						: -EFAULT;
}

long guest_fetch_code(void *to, uint64_t from, size_t size)
{
	uint32_t rights = keys_open();
	long error = guest_read(to, from, size);

	keys_close(rights);
	return error;
}

long guest_write(uint64_t to, const void *from, size_t size)
{
	return is_accessible(to, size, true) ? guest_copy((void *)to, from, size) : -EFAULT;
}

long guest_read_string(char *to, uint64_t from, size_t size)
{
	char discarded[STRING_CHUNK];

	for (size_t done = 0; done < size;) {
		size_t count = MIN(size - done, STRING_CHUNK - (from + done) % STRING_CHUNK);
		char *chunk = to ? to + done : discarded;

		if (guest_read(chunk, from + done, count))
			return -EFAULT;
		for (size_t i = 0; i < count; i++, done++)
			if (!chunk[i])
				return (long)done;
	}
	return -ENAMETOOLONG;
}
