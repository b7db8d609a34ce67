/* Messages, or a collective that only moves data, as a list of transfers between pairs. Both ends
 * of a pair list its transfers in the same order. */
#ifndef BASE_TRANSFERS_H
#define BASE_TRANSFERS_H

#include "base/buffer.h"
#include "base/call.h"

struct transfer {
    char *data;
    size_t bytes;
    int peer, tag;
    enum side side;
};

struct transfers {
    struct transfer *items;
    int count;
    struct buffer memory;
};

/* Sends come first, to be on their way sooner. Empty transfers are left out, and so is a
 * collective's own block. */
cohort_status transfers_list(struct transfers *list, const struct call *call, int rank, int size);

cohort_status transfers_add(struct transfers *list, struct transfer transfer);

/* Puts a message among [first, end) by its tag. Equal tags keep the caller's order. */
static ALWAYS_INLINE void transfers_insert(const struct transfer *first, struct transfer *end,
                                           struct message message, size_t element, enum side side)
{
    for (; end > first && end[-1].tag > message.tag; end--)
        *end = end[-1];
    *end =
        (struct transfer){message.data, message.count * element, message.peer, message.tag, side};
}

#endif
