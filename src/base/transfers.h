/* Messages, or a collective that only moves data, as a list of transfers between pairs. Both ends
 * of a pair list its transfers in the same order. */
#pragma once

#include "base/buffer.h"
#include "base/call.h"

struct transfer {
    char *data;
    size_t bytes;
    int peer, tag;
    enum side side;
    int index; /* in the caller's array */
};

static inline cohort_status fail_for_size(int sender, size_t sent, size_t expected)
{
    return FAIL(COHORT_ERR_MISMATCH, "rank %d sent %zu bytes, not the %zu expected", sender, sent,
                expected);
}

/* For a message that MPI has truncated, so that its size is not known. */
static inline cohort_status fail_for_excess(int sender, size_t expected)
{
    return FAIL(COHORT_ERR_MISMATCH, "rank %d sent more than the %zu bytes expected", sender,
                expected);
}

/* Starts zeroed. */
struct transfers {
    struct transfer *items;
    int count;
    size_t capacity;
};

cohort_status transfers_grow(struct transfers *list, size_t count);
/* Frees a list that has room for more than `max_kept` transfers. */
void transfers_trim(struct transfers *list, size_t max_kept);

static inline cohort_status transfers_reserve(struct transfers *list, size_t count)
{
    return count <= list->capacity ? COHORT_OK : transfers_grow(list, count);
}

static inline cohort_status transfers_add(struct transfers *list, struct transfer transfer)
{
    TRY(transfers_reserve(list, (size_t)list->count + 1));
    list->items[list->count++] = transfer;
    return COHORT_OK;
}

/* Adds a collective's blocks to and from other ranks that are over `limit` bytes. Sends come first,
 * to be on their way sooner. */
cohort_status transfers_add_blocks(struct transfers *list, const struct call *call, int rank,
                                   int size, size_t limit);

/* Adds both ends of the block that `rank` sends to itself, unless it is empty. */
cohort_status transfers_add_own_block(struct transfers *list, const struct call *call, int rank);

/* Sends first, and then by tag, or by peer and tag. Ties keep the caller's order. */
void transfers_sort_by_tag(struct transfers *list);
void transfers_sort_by_peer(struct transfers *list);

/* Does any send overlap any receive? It reorders the list. */
bool transfers_sides_overlap(struct transfers *list);
