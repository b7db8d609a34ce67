#include "host/shm/kinds.h"

static unsigned kinds_in(uint64_t word)
{
    return word & ((1U << KINDS_BITS) - 1);
}

/* A rank that has heard from all leaves its verdict. It cannot leave another before this rank has
 * begun a later round. So one that has gone on without a verdict knew of host buffers. */
static unsigned kinds_of_past_round(const struct mailbox *peer, uint64_t round)
{
    /* Relaxed: the peer's later round has published it. */
    const uint64_t verdict = atomic_load_explicit(&peer->kinds_verdict, memory_order_relaxed);
    return verdict >> KINDS_BITS == round ? kinds_in(verdict) : IN_HOST;
}

bool kinds_await(struct channel *channel, unsigned *kinds)
{
    const uint64_t round = channel->kinds_round;
    for (int peer = 0; peer < channel->size && !(*kinds & IN_HOST); peer++) {
        const struct mailbox *mailbox = channel_mailbox(channel, peer);
        uint64_t shown = 0;
        if (!channel_wait_for_count(channel, &mailbox->kinds_shown, round << KINDS_BITS, &shown))
            return false;
        *kinds |=
            shown >> KINDS_BITS == round ? kinds_in(shown) : kinds_of_past_round(mailbox, round);
    }
    if (!(*kinds & IN_HOST))
        atomic_store_explicit(&channel_mailbox(channel, channel->rank)->kinds_verdict,
                              round << KINDS_BITS | *kinds, memory_order_relaxed);
    return true;
}
