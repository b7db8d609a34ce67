/* Checks a call's arguments before anything is touched or sent. */
#ifndef BASE_ARGUMENTS_H
#define BASE_ARGUMENTS_H

#include "base/call.h"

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
    /* Below these limits no product overflows. */
    if (!type_is_named(call->type) || call->count - 1 >= UINT32_MAX / LARGEST_REDUCIBLE ||
        sizeof(size_t) < sizeof(uint64_t) || (shape->reduces && !op_suits(call->op, call->type)) ||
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

/* The name that the public header gives to a side's buffer. */
const char *arguments_buffer_name(const struct call *call, enum side side);

#endif
