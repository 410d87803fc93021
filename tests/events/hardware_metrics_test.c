/* SPDX-License-Identifier: MIT */
/* stat --hardware -M, on the modelled machine of the hosts' tests. */
#include "hardware/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void run_with_metrics(const char *json, const char *options)
{
	int file = memfd_create("metrics", 0);
	char command[200];

	assert_int_equal(write(file, json, strlen(json)), strlen(json));
	snprintf(command, sizeof(command), "stat --hardware -x, --event-dir /proc/self/fd/%d %s",
		 file, options);
	assert_int_equal(machine_run(command), 0);
	close(file);
}

TEST(a_metric_knows_the_real_machine)
{
	machine_boot("zen4");
	run_with_metrics("[{\"MetricName\": \"cpus\", \"MetricExpr\": \"#num_cpus_online\"},"
			 "{\"MetricName\": \"tsc\", \"MetricExpr\": \"TSC\"}]",
			 "-M cpus,tsc,ipc");
	assert_says(",4.000,cpus\n");
	assert_says(",0.500,ipc\n");
	assert_says("No value of tsc: --hardware lacks msr/tsc/");
}

TEST(top_down_events_of_several_metrics_share_one_slots)
{
	machine_boot("sapphirerapids");
	run_with_metrics(
		"[{\"MetricName\": \"a\", \"MetricExpr\": \"topdown\\\\-retiring + cycles\"},"
		"{\"MetricName\": \"b\", \"MetricExpr\": \"topdown\\\\-fe\\\\-bound\"}]",
		"-M a,b");
	assert_int_equal(percent_of("slots"), 100);
	assert_int_equal(percent_of("topdown-retiring"), 100);
	assert_int_equal(percent_of("topdown-fe-bound"), 100);
	assert_says("0.000,b\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_metric_knows_the_real_machine),
		cmocka_unit_test(top_down_events_of_several_metrics_share_one_slots),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
