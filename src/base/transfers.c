#include "base/transfers.h"

cohort_status transfers_grow(struct transfers *list, size_t count)
{
    struct buffer memory = {list->items, list->capacity * sizeof *list->items};
    TRY(buffer_reserve(&memory, count * sizeof *list->items));
    *list = (struct transfers){memory.data, list->count, memory.capacity / sizeof *list->items};
    return COHORT_OK;
}

void transfers_trim(struct transfers *list, size_t max_kept)
{
    if (list->capacity <= max_kept)
        return;
    free(list->items);
    *list = (struct transfers){0};
}

static ALWAYS_INLINE cohort_status add_side(struct transfers *list, const struct call *call,
                                            enum side side, int rank, int size, size_t limit)
{
    if (shape_of(call)->root_only[side] && rank != call->root)
        return COHORT_OK;
    /* Each rank starts at its neighbour, so that they do not all meet at rank 0. */
    const bool with_root_only = shape_of(call)->root_only[other_side(side)];
    for (int left = with_root_only ? 1 : size - 1, peer = rank; left > 0; left--) {
        peer = with_root_only ? call->root
               : side == SEND ? (peer + 1 < size ? peer + 1 : 0)
                              : (peer > 0 ? peer : size) - 1;
        const struct block block = call_block(call, side, peer);
        if (block.bytes > limit && peer != rank)
            TRY(transfers_add(list,
                              (struct transfer){block.data, block.bytes, peer, .side = side}));
    }
    return COHORT_OK;
}

cohort_status transfers_add_blocks(struct transfers *list, const struct call *call, int rank,
                                   int size, size_t limit)
{
    TRY(add_side(list, call, SEND, rank, size, limit));
    return add_side(list, call, RECV, rank, size, limit);
}

cohort_status transfers_add_own_block(struct transfers *list, const struct call *call, int rank)
{
    for (enum side side = SEND; side <= RECV && call_connects(call, rank, rank); side++) {
        const struct block own = call_block(call, side, rank);
        if (own.bytes)
            TRY(transfers_add(list, (struct transfer){own.data, own.bytes, rank, .side = side}));
    }
    return COHORT_OK;
}

/* ---- Sorting ---- */

static inline int by_tag(const struct transfer *a, const struct transfer *b)
{
    return a->side != b->side ? COMPARE(a->side, b->side)
           : a->tag != b->tag ? COMPARE(a->tag, b->tag)
                              : COMPARE(a->index, b->index);
}

static inline int by_peer(const struct transfer *a, const struct transfer *b)
{
    return a->side == b->side && a->peer != b->peer ? COMPARE(a->peer, b->peer) : by_tag(a, b);
}

static inline int by_address(const struct transfer *a, const struct transfer *b)
{
    return COMPARE((uintptr_t)a->data, (uintptr_t)b->data);
}

/* Shell's sort. qsort would allocate, which a call on a stream or in shared memory must not. */
static ALWAYS_INLINE void sort(struct transfers *list,
                               int (*compare)(const struct transfer *, const struct transfer *))
{
    struct transfer *const items = list->items;
    for (int gap = list->count; gap > 1;) {
        gap = gap / 9 * 4 | 1;
        for (int i = gap; i < list->count; i++) {
            const struct transfer next = items[i];
            int place = i;
            for (; place >= gap && compare(&items[place - gap], &next) > 0; place -= gap)
                items[place] = items[place - gap];
            items[place] = next;
        }
    }
}

void transfers_sort_by_tag(struct transfers *list)
{
    sort(list, by_tag);
}

void transfers_sort_by_peer(struct transfers *list)
{
    sort(list, by_peer);
}

bool transfers_sides_overlap(struct transfers *list)
{
    sort(list, by_address);
    uintptr_t ends[2] = {0, 0};
    for (int i = 0; i < list->count; i++) {
        const struct transfer *transfer = &list->items[i];
        const uintptr_t start = (uintptr_t)transfer->data;
        if (start < ends[other_side(transfer->side)])
            return true;
        ends[transfer->side] = max_size(ends[transfer->side], start + transfer->bytes);
    }
    return false;
}
