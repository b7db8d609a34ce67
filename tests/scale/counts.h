/* The sizes that every test tries, and what it finds there. */
#pragma once

#include <stdint.h>

enum { FEWEST_RANKS = 1000, MAX_RANKS = 100000, FULL_NODE = 128 };

/* Prints one cell of the table that scale.test shows. */
void note(const char *row, int ranks, double count);

/* The basic blocks that this thread has run in the sources that local.mk lists as counted. */
extern _Thread_local uint64_t steps;

/* Only growth is judged, since the number of blocks depends on the compiler's flags. It ends the
 * test at the first size that fails: a quadratic loop would take minutes at the next. */
void expect_n_log_n(const char *row, uint64_t (*steps_at)(int ranks));
