/* SPDX-License-Identifier: MIT */
/* Writes the files of /proc/PID with shown ids, and with what would vary fixed. */
#include "engine/repeatable/task_texts.h"

#include "base/text.h"
#include "engine/repeatable/clocks.h"
#include "engine/repeatable/machine.h"
#include "engine/turns/time.h"

#include <string.h>

#define RESIDENT "\t   " TEXT_OF(MACHINE_RESIDENT_KIB) " kB"
#define VIRTUAL	 "\t " TEXT_OF(MACHINE_VIRTUAL_KIB) " kB"
#define NO_KIB	 "\t       0 kB"

void task_texts_status(struct file_text *text)
{
	/* clang-format off */
	static const struct line_rule rules[] = {
		{ "Tgid:\t", NULL }, { "Pid:\t", NULL }, { "PPid:\t", NULL },
		{ "TracerPid:\t", NULL }, { "NStgid:\t", NULL }, { "NSpid:\t", NULL },
		{ "NSpgid:\t", NULL }, { "NSsid:\t", NULL }, { "Ngid:", "\t0" },
		{ "VmPeak:", VIRTUAL }, { "VmSize:", VIRTUAL }, { "VmData:", RESIDENT },
		{ "VmHWM:", RESIDENT }, { "VmRSS:", RESIDENT }, { "RssAnon:", RESIDENT },
		{ "RssFile:", NO_KIB }, { "RssShmem:", NO_KIB }, { "VmStk:", "\t     132 kB" },
		{ "VmExe:", NO_KIB }, { "VmLib:", NO_KIB }, { "VmPTE:", NO_KIB },
		{ "VmSwap:", NO_KIB }, { "FDSize:", "\t1024" }, { "SigQ:", "\t0/32768" },
		{ "Cpus_allowed:", "\t1" }, { "Cpus_allowed_list:", "\t0" },
		{ "Mems_allowed:", "\t1" }, { "Mems_allowed_list:", "\t0" },
		{ "voluntary_ctxt_switches:", "\t0" }, { "nonvoluntary_ctxt_switches:", "\t0" },
	};
	/* clang-format on */

	file_text_filter_lines(text, rules, ARRAY_SIZE(rules));
}

void task_texts_descriptor(struct file_text *text)
{
	static const struct line_rule rules[] = { { "Pid:\t", NULL }, { "NSpid:\t", NULL } };

	file_text_filter_lines(text, rules, ARRAY_SIZE(rules));
}

static uint64_t clock_ticks_of(int64_t ns)
{
	return (uint64_t)MAX(ns, 0) / CLOCKS_NS_PER_TICK;
}

/* Return: whether a stat file's field, numbered as in proc(5), has a fixed *@value. */
static bool fix_field(struct file_text *text, int task, bool is_process, int field, uint64_t *value)
{
	const uint64_t faults_and_times = 0xffUL << 10, delays = 7UL << 42;
	const uint64_t others = 1UL << 9 | 3UL << 29 | 1UL << 35 | 1UL << 39; /* flags, sp, CPU */

	if (field == 14)
		*value = clock_ticks_of(turns_cpu_ns_of(text->thread, task, is_process));
	else if (field == 16 && task == sys(SYS_getpid))
		*value = clock_ticks_of((int64_t)turns_children_cpu_ns(text->thread));
	else if (field == 22)
		*value = clock_ticks_of((int64_t)clocks_base_ns(CLOCK_BOOTTIME));
	else if (field == 23)
		*value = MACHINE_VIRTUAL_KIB * 1024UL;
	else if (field == 24)
		*value = MACHINE_RESIDENT_KIB * 1024UL / PAGE_BYTES;
	else if (field < 64 && (faults_and_times | delays | others) >> field & 1)
		*value = 0;
	else
		return false;
	return true;
}

static void write_stat(struct file_text *text, bool is_process)
{
	const char *at = text->real, *after_name = text->real + text->real_length;
	const int task = (int)text_read_number(&at);

	/* The name may hold anything, parentheses too. */
	while (after_name > at && after_name[-1] != ')')
		after_name--;
	file_text_put_id(text, text->real);
	file_text_put_bytes(text, at, (size_t)(after_name - at));
	at = after_name;
	for (int field = 3; *at == ' '; field++) {
		const char *end = text_until(++at, ' ');
		uint64_t value;

		file_text_put(text, " ");
		if ((field >= 4 && field <= 6) || field == 8) {
			at = file_text_put_id(text, at);
		} else if (fix_field(text, task, is_process, field, &value)) {
			file_text_put_number(text, value, "");
			at = end;
		}
		file_text_put_bytes(text, at, (size_t)(end - at));
		at = end;
	}
}

void task_texts_process_stat(struct file_text *text)
{
	write_stat(text, true);
}

void task_texts_thread_stat(struct file_text *text)
{
	write_stat(text, false);
}

void task_texts_children(struct file_text *text)
{
	for (const char *at = text->real; *at; at += !!*at) {
		at = file_text_put_id(text, at);
		file_text_put(text, " ");
	}
}

/* Leaves out the padding that linux/stack.c has put between the variables. */
void task_texts_environment(struct file_text *text)
{
	for (size_t at = 0; at < text->real_length; at += strlen(text->real + at) + 1)
		if (text->real[at])
			file_text_put_bytes(text, text->real + at, strlen(text->real + at) + 1);
}
