#include "host/shm/shm.h"

bool shm_scan(struct shm *shm, const struct call *call, size_t offset, size_t bytes)
{
    struct channel *channel = &shm->channel;
    const uint64_t step = channel_next(channel);
    const bool inclusive = call->kind == CALL_SCAN;
    const char *own = (const char *)call->send + offset;
    const char *before = NULL;
    if (channel->rank > 0 && !(before = channel_await(channel, channel->rank - 1, step, bytes)))
        return false;

    /* The last rank has nobody to post for, and makes its prefix only if it keeps it. */
    const bool is_last = channel->rank == channel->size - 1;
    char *prefix = is_last ? (char *)call->recv + offset : channel_claim(channel, step, bytes);
    if (!prefix)
        return false;
    if (!before)
        copy_for_peers(&channel->tuner, prefix, own, bytes);
    else if (!is_last || inclusive)
        call->reduction->combine(prefix, (const void *[]){before, own}, 2,
                                 type_count(call->type, bytes));
    if (!is_last)
        channel_publish(channel, step);

    const char *result = !inclusive ? before : before ? prefix : own;
    if (result && result != (char *)call->recv + offset)
        copy_bytes((char *)call->recv + offset, result, bytes);
    channel_finish(channel);
    return true;
}
