/* Checks a call's arguments before anything is touched or sent. */
#ifndef DISPATCH_VALIDATE_H
#define DISPATCH_VALIDATE_H

#include "base/transfers.h"

/* Comparing every pair of blocks or messages costs too much beyond this many. */
enum { MAX_COMPARED = 64 };

/* A count that overflows no product, whatever the named type and the number of ranks. Not 0. */
static inline bool arguments_count_is_plain(size_t count)
{
    return count - 1 < UINT32_MAX / LARGEST_REDUCIBLE && sizeof(size_t) >= sizeof(uint64_t);
}

/* `packed` has room for 2 * size offsets, and stands in for those that an uneven call left NULL. */
cohort_status arguments_check(const struct call *call, int rank, int size, size_t *packed);

/* A quick test that passes nearly all good collectives with even blocks, and no bad one; the rest
 * need arguments_check. `data` gets each side's buffer, or NULL where this rank has none. */
static ALWAYS_INLINE bool arguments_are_plain(const struct call *call, int rank, int size,
                                              const void *data[2])
{
    const struct call_shape *shape = shape_of(call);
    data[SEND] = data[RECV] = NULL;
    if (!shape->has_data)
        return true;
    if (!type_is_named(call->type) || !arguments_count_is_plain(call->count) ||
        (shape->reduces && !op_suits(call->op, call->type)) ||
        (shape->is_rooted && (unsigned)call->root >= (unsigned)size))
        return false;

    const size_t block = call->count * type_table[call->type].size;
    const size_t sent = block * (size_t)call_block_count(call, SEND, rank, size);
    const size_t received = block * (size_t)call_block_count(call, RECV, rank, size);
    if ((sent && !call->send) || (received && !call->recv) || call->send == MPI_IN_PLACE ||
        call->recv == MPI_IN_PLACE)
        return false;
    data[SEND] = sent ? call->send : NULL;
    data[RECV] = received ? call->recv : NULL;

    const uintptr_t send = (uintptr_t)call->send;
    const uintptr_t recv = (uintptr_t)call->recv;
    const size_t own = (size_t)rank * block;
    return send + sent <= recv || recv + received <= send ||
           (shape->in_place && send + (shape->extent[SEND] == ONE_BLOCK ? 0 : own) ==
                                   recv + (shape->extent[RECV] == ONE_BLOCK ? 0 : own));
}

/* The same test for messages, which it lists on its way, as transfers_list would. `list` must have
 * room for 2 * MAX_COMPARED. `*bytes` gets call_bytes. */
static ALWAYS_INLINE bool arguments_list_plain_messages(const struct call *call, int size,
                                                        struct transfers *list, size_t *bytes)
{
    const struct messages *messages = call->messages;
    if (!type_is_named(call->type))
        return false;
    const size_t element = type_table[call->type].size;
    struct transfer *const items = list->items, *end = items;
    size_t totals[2] = {0, 0};
#pragma GCC unroll 2
    for (enum side side = SEND; side <= RECV; side++) {
        const int count = messages->counts[side];
        if ((unsigned)count > MAX_COMPARED ||
            (count && (side == SEND ? !messages->sends : !messages->recvs)))
            return false;
        const struct transfer *const first = end;
        for (int i = 0; i < count; i++) {
            const struct message message = call_message(call, side, i);
            if (message.peer == COHORT_NO_PEER)
                continue;
            if ((unsigned)message.peer >= (unsigned)size || !message.data ||
                message.data == MPI_IN_PLACE || !arguments_count_is_plain(message.count))
                return false;
            const struct block block = {message.data, message.count * element};
            for (const struct transfer *other = items; side == RECV && other < end; other++)
                if (blocks_overlap(block, (struct block){other->data, other->bytes}))
                    return false;
            transfers_insert(first, end++, message, element, side);
            totals[side] += block.bytes;
        }
    }
    list->count = (int)(end - items);
    *bytes = max_size(totals[SEND], totals[RECV]);
    return true;
}

/* The name that the public header gives to a side's buffer. */
const char *arguments_buffer_name(const struct call *call, enum side side);

#endif
