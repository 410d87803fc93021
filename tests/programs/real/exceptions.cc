// SPDX-License-Identifier: MIT
// Exceptions through hot frames, in two threads, and out of a signal handler.
// Build with -fnon-call-exceptions.
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>

static thread_local long destroyed;

struct witness {
	~witness() { destroyed++; }
};

[[gnu::noinline]] static int descend(int depth, int volatile *place)
{
	witness frame;

	if (depth > 0)
		return descend(depth - 1, place) + 1;
	if (*place % 3 == 0)
		throw std::runtime_error("thrown");
	return 0;
}

static void work(long *result)
{
	for (int i = 0; i < 3000; i++) {
		try {
			*result += descend(i % 5, i % 500 == 499 ? nullptr : &i);
		} catch (const std::runtime_error &) {
			*result += 100;
		} catch (int signal) {
			*result += 10000 * signal;
		}
	}
	*result += destroyed;
}

int main()
{
	struct sigaction action = {};
	long ours = 0, theirs = 0;

	action.sa_handler = [](int signal) { throw signal; };
	action.sa_flags = SA_NODEFER;
	sigaction(SIGSEGV, &action, nullptr);
	std::thread other(work, &theirs);
	work(&ours);
	other.join();
	std::printf("%ld %ld\n", ours, theirs);
}
