// SPDX-License-Identifier: MIT
// A region that an exception leaves, in a function with a mangled name.
#include "spin.h"

extern "C" {
SPIN(inside);
SPIN(outside);
}

namespace bench {
struct table {
	__attribute__((noinline)) int operator[](int index);
};

int table::operator[](int index)
{
	inside(100);
	if (index % 2)
		throw index;
	return index;
}

__attribute__((noinline)) void look_up(int index)
{
	table{}[index];
	inside(10);
	__asm__ volatile("");
}
} // namespace bench

int main(int argc, char **)
{
	for (int i = argc; i < argc + 4; i++) {
		try {
			bench::look_up(i);
		} catch (int) {
			outside(100);
		}
		outside(100);
	}
}
