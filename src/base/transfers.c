#include "base/transfers.h"

cohort_status transfers_add(struct transfers *list, struct transfer transfer)
{
    TRY(buffer_reserve(&list->memory, ((size_t)list->count + 1) * sizeof transfer));
    list->items = list->memory.data;
    list->items[list->count++] = transfer;
    return COHORT_OK;
}

static inline void add_messages(struct transfers *list, const struct call *call, enum side side)
{
    const size_t element = type_size(call->type);
    const int first = list->count;
    for (int i = 0, count = call->messages->counts[side]; i < count; i++) {
        const struct message message = call_message(call, side, i);
        if (!message_is_skipped(message))
            transfers_insert(list->items + first, list->items + list->count++, message, element,
                             side);
    }
}

static ALWAYS_INLINE void add_blocks(struct transfers *list, const struct call *call,
                                     enum side side, int rank, int size)
{
    if (shape_of(call)->root_only[side] && rank != call->root)
        return;
    /* Each rank starts at its neighbour, so that they do not all meet at rank 0. */
    const bool with_root_only = shape_of(call)->root_only[side == SEND ? RECV : SEND];
    for (int left = with_root_only ? 1 : size - 1, peer = rank; left > 0; left--) {
        peer = with_root_only ? call->root
               : side == SEND ? (peer + 1 < size ? peer + 1 : 0)
                              : (peer > 0 ? peer : size) - 1;
        const struct block block = call_block(call, side, peer);
        if (block.bytes && peer != rank)
            list->items[list->count++] = (struct transfer){block.data, block.bytes, peer, 0, side};
    }
}

cohort_status transfers_list(struct transfers *list, const struct call *call, int rank, int size)
{
    const bool is_message = shape_of(call)->is_message;
    const int *counts = is_message ? call->messages->counts : (const int[]){size, size};
    TRY(buffer_reserve(&list->memory,
                       ((size_t)counts[SEND] + (size_t)counts[RECV]) * sizeof *list->items));
    list->items = list->memory.data;
    list->count = 0;
    if (is_message) {
        add_messages(list, call, SEND);
        add_messages(list, call, RECV);
    } else {
        add_blocks(list, call, SEND, rank, size);
        add_blocks(list, call, RECV, rank, size);
    }
    return COHORT_OK;
}
