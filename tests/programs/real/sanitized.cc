// SPDX-License-Identifier: MIT
// For AddressSanitizer: clean with no argument, and with one a use after free or a leak.
#include <cstdio>
#include <cstring>
#include <thread>

static char *volatile block;

int main(int argc, char **argv)
{
	std::thread([] { block = new char[100](); }).join();
	if (argc > 1 && !std::strcmp(argv[1], "leak")) {
		block = nullptr;
		return 0;
	}
	delete[] block;
	std::printf("%d\n", argc > 1 ? block[5] : 0);
}
