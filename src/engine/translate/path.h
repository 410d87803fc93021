/* SPDX-License-Identifier: MIT */
/* A path is the run of the program's instructions that one fragment will stand for. */
#ifndef ENGINE_TRANSLATE_PATH_H
#define ENGINE_TRANSLATE_PATH_H

#include "engine/translate/cache.h"

/* These keep every entry of a vector within its signed field. */
#define PATH_MAX_STEPS 127
#define PATH_MAX_COST  2000

/* Code that records what it touches is twice as long. */
#define PATH_MAX_RECORDING_STEPS INTERVAL_MAX_LENGTH

/* One for each step and its exit, and one at the end. */
#define FRAGMENT_MAX_COUNTERS (2 * PATH_MAX_STEPS + 1)

struct thread;

struct step {
	uint8_t bytes[16];
	uint64_t pc;
	uint64_t target; /* of a direct branch, or the one expected of an indirect branch */
	const struct shape *shape;
	bool taken;	  /* the path goes on at the target */
	bool rare_exit;	  /* its way off the path gets a counter, so that the path needs none */
	bool is_volatile; /* its bytes may change without notice */
};

struct path {
	struct step steps[PATH_MAX_STEPS];
	unsigned int length;
	unsigned int cost;
	enum fragment_kind kind;
	uint64_t stack; /* where the translating thread's stack pointer was */
	bool loops;
};

static inline uint64_t step_end(const struct step *step)
{
	return step->pc + step->shape->length;
}

static inline uint64_t step_next(const struct step *step)
{
	return step->taken ? step->target : step_end(step);
}

/* Why there is no instruction at an address. */
struct fetch_fault {
	uint64_t address;
	bool mapped_executable;
};

/* All need the lock. */
void path_start(struct path *path, enum fragment_kind kind, const struct thread *thread);

unsigned int path_max_cost(void);

/* Return: the new last step, or NULL if the path is full or no instruction can be fetched. */
struct step *path_extend(struct path *path, uint64_t pc, struct fetch_fault *fault);

/* Whether the path cannot simply go on after this step, at step_next(). */
bool step_ends_path(const struct step *step);

bool step_needs_runtime_after(const struct step *step);

bool path_select_block(struct path *path, uint64_t pc, struct fetch_fault *fault);
bool path_select_trace(struct path *path, const struct thread *thread, const struct fragment *head);

/* Writes the path's code and records. The cache must have room. */
struct fragment *path_translate(const struct path *path, bool landing, uint32_t profile);

#endif
