/* Quick hashes that are the same in every process. */
#pragma once

#include "base/util.h"

#include <stdint.h>

static ALWAYS_INLINE uint64_t hash_words(uint64_t a, uint64_t b, uint64_t c, uint64_t d)
{
    const uint64_t odd = 0x9e3779b97f4a7c15U;
    const uint64_t sum = (((d * odd + c) * odd + b) * odd + a) * odd;
    return sum ^ sum >> 32;
}

/* Mixed well enough for sums of such terms to differ. */
static inline uint64_t hash_term(uint64_t a, uint64_t b, uint64_t c)
{
    return hash_words(hash_words(a, b, c, 0), 0, 0, 0);
}
