#include "host/shm/channel.h"

static inline bool keep_waiting(struct channel *channel, struct wait *wait)
{
    const cohort_status status = waiter_pause(channel->waiter, wait);
    if (status != COHORT_OK)
        channel->status = status;
    return status == COHORT_OK;
}

bool channel_wait_for_readers(struct channel *channel, uint64_t step)
{
    uint64_t least = UINT64_MAX;
    struct wait wait = {0};
    for (int peer = 0; peer < channel->size; peer++) {
        const _Atomic uint64_t *finished = &channel_mailbox(channel, peer)->finished;
        uint64_t seen = 0;
        /* Acquire: pairs with channel_finish. */
        while ((seen = atomic_load_explicit(finished, memory_order_acquire)) < step)
            if (!keep_waiting(channel, &wait))
                return false;
        least = seen < least ? seen : least;
    }
    channel->all_finished = least;
    return true;
}

bool channel_wait_for_stamp(struct channel *channel, const struct slot *slot, uint64_t stamp)
{
    struct wait wait = {0};
    /* Acquire: pairs with channel_publish. */
    while (atomic_load_explicit(&slot->stamp, memory_order_acquire) != stamp)
        if (!keep_waiting(channel, &wait))
            return false;
    return true;
}
