/* SPDX-License-Identifier: MIT */
/* What the plugin prints: the trace of register accesses, and the models' diagnostics. */
#ifndef QEMU_LOG_H
#define QEMU_LOG_H

#include "output/register_trace.h"
#include "util/error.h"

#define REMEMBERED_WRITES 64

struct vcpu;

/* A running counter's problem shows later than the write that caused it, so writes are kept. */
struct access_history {
	struct logged_access {
		struct pmukit_access access;
		uint64_t ip;
	} current, writes[REMEMBERED_WRITES]; /* the last to each register */
	unsigned int nr_writes;
};

static inline bool is_write(const struct pmukit_access *access)
{
	return access->kind == PMUKIT_ACCESS_WRITE_MSR || access->kind == PMUKIT_ACCESS_WRITE_APIC;
}

bool log_open(struct error *error);

/* Return: false if there were diagnostics. */
bool log_close(void);

/* These bracket an access to a CPU's model. A read has its value only at the end. */
void log_begin_access(struct vcpu *vcpu, const struct pmukit_access *access);
void log_end_access(struct vcpu *vcpu, const struct pmukit_access *access);

/* The log of a model, whose @context is its vcpu. Each distinct problem is printed once. */
void log_diagnostic(void *context, const struct pmukit_model_diagnostic *diagnostic);

/* @diagnostic may be NULL. */
void log_uncore_access(const struct vcpu *vcpu, const struct pmukit_uncore_access *access,
		       const struct pmukit_model_diagnostic *diagnostic);

#endif
