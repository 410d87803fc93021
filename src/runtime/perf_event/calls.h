/* SPDX-License-Identifier: MIT */
/* Emulates perf_event_open(), and all that follows from it, for a program that counts by itself. */
#ifndef RUNTIME_PERF_EVENT_CALLS_H
#define RUNTIME_PERF_EVENT_CALLS_H

#include "engine/isa.h"

#include <pmukit/pmukit.h>

struct runtime_thread;

#define STAND_IN_PATH_SIZE 256

/* This directory's part of a thread's state. */
struct perf_thread {
	struct runtime_thread *next; /* among all that this address space has ever had */
	struct runtime_thread *child;
	uint32_t process; /* a number that only the threads of one process share */
	int tid;
	_Atomic uint32_t task;	   /* in the store, or 0 if no event watches it */
	_Atomic uint32_t visitors; /* other threads that are using its CPU */
	_Atomic bool running;
	bool listed;
	bool first;    /* of its program */
	bool forked;   /* so it has copies of its parent's variables */
	bool borrows;  /* its parent's memory, though not its descriptors */
	bool in_store; /* whoever uses its CPU holds the store's lock */
	char stand_in_path[STAND_IN_PATH_SIZE];
};

/* In the parent. @parent is NULL for a program's first thread. */
void perf_thread_prepare(struct runtime_thread *state, struct runtime_thread *parent,
			 bool new_process, bool new_address_space);

/* In the parent, with the child's id or a negated errno. */
void perf_thread_created(struct runtime_thread *parent, long tid);

/* The thread's CPU has started, and is still there at its end and at an exec, which may fail. */
void perf_thread_start(struct runtime_thread *state);
void perf_thread_end(struct runtime_thread *state, bool process_ends);
void perf_exec_begin(struct runtime_thread *state);

/* Sees every system call first. Return: false to leave it to the engine. */
bool perf_syscall(struct runtime_thread *state, long number, uint64_t arguments[6], long *result);

/* May change what the program is about to be told. */
void perf_cpuid(void *state, uint32_t leaf, uint32_t subleaf, struct cpuid *answer);

/* Return: false for a protection fault. */
bool perf_read_counter(void *opaque, uint32_t index, uint64_t *value);

/* From the driver's callback, for an event that is not the setup's. */
void perf_sample(struct runtime_thread *state, const struct pmukit_sample *sample);

/* Another thread waits for this one to serve its requests, or has served them. */
void perf_safepoint(void *opaque);

/* The driver has rotated its events. This runs inside feeder_enter()'s bracket. */
void perf_rotated(struct runtime_thread *state);

#endif
