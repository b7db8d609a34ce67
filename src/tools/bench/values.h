/* What each rank sends and must receive. The data repeats after a prime number of elements, so
 * that writing and checking it run at the speed of memcpy, yet a misplaced chunk still shows. */
#pragma once

#include "base/types.h"
#include "collectives.h"

enum { PERIOD = 1021 };

struct values {
    unsigned char sent[PERIOD * LARGEST_REDUCIBLE];
    unsigned char expected[PERIOD * LARGEST_REDUCIBLE];
};

void values_make(struct values *values, const struct job *job);

/* Both work on host memory, which stands in for the call's own buffer where that is on a GPU.
 * A halo's buffer is its field. */
void values_write(const struct values *values, const struct call *call, void *send);
size_t values_count_wrong(const struct values *values, const struct call *call, const void *recv);
