/* SPDX-License-Identifier: MIT */
/* A register access becomes a line that names its fields. */
#include "support/testing.h"

#include "output/register_trace.h"
#include "support/capture.h"

TEST(a_trace_line_decodes_the_fields)
{
	static const struct pmukit_access accesses[] = {
		{ 0x5100c0, 0xc0010200, PMUKIT_ACCESS_WRITE_MSR },
		{ 0xf004000ff, 0xc0010202, PMUKIT_ACCESS_WRITE_MSR },
		{ 7, 0xc001020b, PMUKIT_ACCESS_READ_MSR },
		{ 0x30000000f, 0x38f, PMUKIT_ACCESS_WRITE_MSR },
		{ 0xa0, 0x38d, PMUKIT_ACCESS_WRITE_MSR },
		{ 0x400, 0x340, PMUKIT_ACCESS_WRITE_APIC },
		{ 0, 0x10, PMUKIT_ACCESS_READ_MSR },
	};
	FILE *file = capture();

	for (unsigned int i = 0; i < ARRAY_SIZE(accesses); i++)
		register_trace_print(file, i, &accesses[i]);
	fclose(file);
	assert_string_equal(captured,
			    "cpu0 wrmsr 0xc0010200 0x5100c0 PERF_CTL0 event=0xc0 usr int en\n"
			    "cpu1 wrmsr 0xc0010202 0xf004000ff PERF_CTL1 event=0xfff en\n"
			    "cpu2 rdmsr 0xc001020b 0x7 PERF_CTR5\n"
			    "cpu3 wrmsr 0x38f 0x30000000f GLOBAL_CTRL general=0xf fixed=0x3\n"
			    "cpu4 wrmsr 0x38d 0xa0 FIXED_CTR_CTRL usr1 int1\n"
			    "cpu5 wrapic 0x340 0x400 LVT_PERF nmi\n"
			    "cpu6 rdmsr 0x10 0x0 UNKNOWN\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trace_line_decodes_the_fields),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
