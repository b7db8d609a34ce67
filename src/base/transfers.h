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

#endif
