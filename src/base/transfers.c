#include "base/transfers.h"

cohort_status transfers_add(struct transfers *list, struct transfer transfer)
{
    TRY(buffer_reserve(&list->memory, ((size_t)list->count + 1) * sizeof transfer));
    list->items = list->memory.data;
    list->items[list->count++] = transfer;
    return COHORT_OK;
}

static cohort_status add_messages(struct transfers *list, const struct call *call, enum side side)
{
    const int first = list->count;
    for (int i = 0; i < call->messages->counts[side]; i++) {
        const struct message message = call_message(call, side, i);
        if (message_is_skipped(message))
            continue;
        const struct transfer transfer = {message.data, message.count * type_size(call->type),
                                          message.peer, message.tag, side};
        TRY(transfers_add(list, transfer));

        /* An insertion sort keeps equal tags in the caller's order. */
        int place = list->count - 1;
        for (; place > first && list->items[place - 1].tag > transfer.tag; place--)
            list->items[place] = list->items[place - 1];
        list->items[place] = transfer;
    }
    return COHORT_OK;
}

static cohort_status add_blocks(struct transfers *list, const struct call *call, enum side side,
                                int rank, int size)
{
    /* Each rank starts at its neighbour, so that they do not all meet at rank 0. */
    for (int distance = 1; distance < size; distance++) {
        const int peer = (rank + (side == SEND ? distance : size - distance)) % size;
        if (!(side == SEND ? call_connects(call, rank, peer) : call_connects(call, peer, rank)))
            continue;
        const struct block block = call_block(call, side, peer);
        if (block.bytes)
            TRY(transfers_add(list, (struct transfer){block.data, block.bytes, peer, 0, side}));
    }
    return COHORT_OK;
}

cohort_status transfers_list(struct transfers *list, const struct call *call, int rank, int size)
{
    list->count = 0;
    if (shape_of(call)->is_message) {
        TRY(add_messages(list, call, RECV));
        return add_messages(list, call, SEND);
    }
    TRY(add_blocks(list, call, RECV, rank, size));
    return add_blocks(list, call, SEND, rank, size);
}
