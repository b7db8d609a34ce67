/* Tells the ranks that have device buffers whether any other rank has host buffers. A rank with
 * host buffers only writes one word of its own, and never waits.
 *
 * The ranks number their rounds alike, one for each call. A word holds a round above some kinds. */
#pragma once

#include "base/call.h"
#include "host/shm/channel.h"

enum { KINDS_BITS = 2 };

/* Begins a round. */
static inline void kinds_show(struct channel *channel, unsigned kinds)
{
    /* Release: a peer that sees a later round also sees the verdict of an earlier one. */
    atomic_store_explicit(&channel_mailbox(channel, channel->rank)->kinds_shown,
                          ++channel->kinds_round << KINDS_BITS | kinds, memory_order_release);
}

/* After kinds_show: waits until `*kinds`, which starts as this rank's, has IN_HOST or is that of
 * all ranks. False once the channel has failed. */
bool kinds_await(struct channel *channel, unsigned *kinds);
