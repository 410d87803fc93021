// SPDX-License-Identifier: MIT
// Leaves frames in every way but returning, and does some work at each depth afterwards.
#include <csetjmp>
#include <csignal>
#include <unistd.h>

#define APART __attribute__((noinline))

static volatile int sink;
static jmp_buf plain;
static sigjmp_buf from_handler;

static APART void work()
{
	for (int i = 0; i < 40; i++)
		sink = sink + 1;
}

struct cleanup {
	~cleanup() { work(); }
};

static APART void descend(int depth, void (*leave)())
{
	cleanup on_the_way_out;

	work();
	if (depth)
		descend(depth - 1, leave);
	else
		leave();
}

static void returning_handler(int)
{
	descend(1, work);
}

static void jumping_handler(int)
{
	descend(1, [] { siglongjmp(from_handler, 1); });
}

static APART void one_round(int depth)
{
	if (!setjmp(plain))
		descend(depth, [] { longjmp(plain, 1); });
	work();
	try {
		descend(depth, [] { throw 1; });
	} catch (int) {
		work();
	}
	descend(depth, [] { raise(SIGUSR1); });
	if (!sigsetjmp(from_handler, 1))
		descend(depth, [] { raise(SIGUSR2); });
	work();
}

int main()
{
	signal(SIGUSR1, returning_handler);
	signal(SIGUSR2, jumping_handler);
	getppid(); // tells the test that start-up is over
	for (int depth = 0; depth < 3; depth++)
		one_round(depth);
}
