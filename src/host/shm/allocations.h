/* The host memory that cohort_alloc has given to a group. Each allocation is a window, so a rank
 * can reach a peer's buffer there with a plain pointer. */
#pragma once

#include "base/window.h"

struct allocation {
    struct window window;
    size_t bytes;    /* that this rank has in its part */
    uint32_t number; /* the same on all ranks, and never 0 */
    struct allocation *older;
};

/* Where a buffer lies, in terms that hold for all ranks of the node. */
struct shared_address {
    uint64_t offset; /* in the window */
    uint32_t number; /* 0 for ordinary memory */
};

/* Of bytes of this rank's, which must all lie in one allocation to count. */
static inline struct shared_address allocations_find(const struct allocation *newest,
                                                     int local_rank, const void *data, size_t bytes)
{
    for (const struct allocation *each = newest; each; each = each->older) {
        const uintptr_t start = (uintptr_t)data - (uintptr_t)window_part(&each->window, local_rank);
        if (start < each->bytes && bytes <= each->bytes - start)
            return (struct shared_address){(uintptr_t)data - (uintptr_t)each->window.base,
                                           each->number};
    }
    return (struct shared_address){0};
}

/* NULL for ordinary memory. */
static inline char *allocations_resolve(const struct allocation *newest,
                                        struct shared_address address)
{
    for (const struct allocation *each = newest; each; each = each->older)
        if (each->number == address.number)
            return each->window.base + address.offset;
    return NULL;
}
