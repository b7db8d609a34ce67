#include "base/call.h"

#include <string.h>

const char *const route_names[ROUTE_COUNT] = {"", "nccl", "shm", "mpi", "staged"};

void call_copy_own_block(const struct call *call, int rank, size_t offset, size_t bytes)
{
    const struct own_part own = call_own_part(call, rank, offset, bytes);
    if (own.bytes)
        memcpy(own.to, own.from, own.bytes);
}

size_t call_side_count(const struct call *call, enum side side, int rank, int size)
{
    size_t count = 0;
    const int blocks = call_block_count(call, side, rank, size);
    if (shape_of(call)->is_message) {
        for (int i = 0; i < call->messages->counts[side]; i++) {
            const struct message message = message_at(call->messages, side, i);
            count += message.peer == COHORT_NO_PEER ? 0 : message.count;
        }
    } else if (shape_of(call)->extent[side] == UNEVEN_BLOCKS) {
        for (int peer = 0; peer < blocks; peer++)
            count += call->uneven->counts[side][peer];
    } else {
        count = (size_t)blocks * call->count;
    }
    return count;
}

size_t call_bytes(const struct call *call, int rank, int size)
{
    return type_size(call->type) * max_size(call_side_count(call, SEND, rank, size),
                                            call_side_count(call, RECV, rank, size));
}
