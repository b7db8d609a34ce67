#include "host/shm/channel.h"

static inline bool keep_waiting(struct channel *channel, struct wait *wait)
{
    const cohort_status status = waiter_pause(channel->waiter, wait);
    if (status != COHORT_OK)
        channel->status = status;
    return status == COHORT_OK;
}

bool channel_wait_for_count(struct channel *channel, const _Atomic uint64_t *count, uint64_t least,
                            uint64_t *seen)
{
    struct wait wait = {0};
    /* Acquire: pairs with channel_finish and kinds_show. */
    while ((*seen = atomic_load_explicit(count, memory_order_acquire)) < least)
        if (!keep_waiting(channel, &wait))
            return false;
    return true;
}

bool channel_wait_for_readers(struct channel *channel, uint64_t step)
{
    uint64_t least = UINT64_MAX;
    for (int peer = 0; peer < channel->size; peer++) {
        uint64_t seen = 0;
        if (!channel_wait_for_count(channel, &channel_mailbox(channel, peer)->finished, step,
                                    &seen))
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
