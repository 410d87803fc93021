/* SPDX-License-Identifier: MIT */
/* From a place in translated code back to the program's instruction and its exact counts. */
#ifndef ENGINE_TRANSLATE_LOCATE_H
#define ENGINE_TRANSLATE_LOCATE_H

#include "engine/translate/cache.h"

struct place {
	struct fragment *fragment;
	const struct mark *mark;
	uint64_t pc;
	uint32_t offset; /* from the fragment's entry */
	bool at_start;	 /* of the mark, so that nothing of it has happened */
};

/* Return: false in a landing or in cold code. The caller is busy. */
bool locate(uint32_t offset, struct place *place);

/* Whether the fragment's first counter has run. */
static inline bool place_is_counted(const struct place *place)
{
	const struct mark *counting = first_counting_mark(place->fragment);

	return place->mark > counting || (place->mark == counting && !place->at_start);
}

/* Whether every register and flag holds the program's own value. */
bool place_is_clean(const struct place *place);

/*
 * Adds to @work what takes the counters' account to the truth, if the thread goes no further:
 * the instructions before the place, less what the fragment has charged.
 */
void place_correction(const struct place *place, uint64_t *work);

#endif
