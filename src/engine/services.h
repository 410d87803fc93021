/* SPDX-License-Identifier: MIT */
/* What a client may ask of the engine, from within one of its own functions. */
#ifndef ENGINE_SERVICES_H
#define ENGINE_SERVICES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The program's memory. These return 0 or a length; or -EFAULT. A string's @to may be NULL. */
long guest_read(void *to, uint64_t from, size_t size);
long guest_write(uint64_t to, const void *from, size_t size);
long guest_read_string(char *to, uint64_t from, size_t size);

/*
 * Makes a system call as the engine would for the program; it may block. Only for the client's
 * syscall().
 * Return: what syscall() must give as its result unless engine_call_completed() says otherwise.
 */
long engine_syscall(long number, const uint64_t arguments[6]);

/* False if a signal came first: the program will ask again after its handler. */
bool engine_call_completed(long result);

/* Zero-filled memory out of the program's way, committed as it is touched. Return: it, or NULL. */
void *engine_allocate(size_t size);

/* The return addresses of the instruction being reported, innermost first. Return: how many. */
size_t engine_call_chain(uint64_t *addresses, size_t most);

/* One instruction of the program, and how often it ran. */
struct execution {
	uint64_t pc;
	int64_t times;	/* negative if it takes back part of an earlier or later report */
	uint32_t epoch; /* it lay in the newest code mapping there with this epoch or a lower one */
	uint16_t kinds; /* bit n is work kind n, from instructions to stores */
	uint8_t fp_kind; /* 0 if none */
};

/* The epoch of the newest code mapping. A forked child goes on from its parent's. */
uint32_t engine_epoch(void);

enum mapping_kind {
	MAPPING_DATA,
	MAPPING_CODE, /* it may come from a file */
	MAPPING_ANONYMOUS_CODE,
};

#endif
