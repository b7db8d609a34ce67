/* Who waits for whom: from one rank to the next, for as long as they can be seen from this node. */
#pragma once

#include "monitor/monitor.h"

enum { LONGEST_CHAIN = 1024 };

struct chain {
    int ranks[LONGEST_CHAIN]; /* in the world; each waits for the next */
    int length;
    int ring; /* the place of the rank that the last one waits for, or -1 */
    bool is_deadlock;
    bool has_threads; /* which could yet break the ring */
};

void chain_follow(struct chain *chain, const struct monitor *monitor, int rank);

static inline int chain_end(const struct chain *chain)
{
    return chain->ranks[chain->length - 1];
}

/* Does its first rank only wait, in the end, for another that is neither this rank nor in a ring?
 */
bool chain_leads_on(const struct chain *chain, const struct monitor *monitor);

/* ", inside recv,\n which waits for rank 3 (...), inside ...", for its first `length` ranks. */
void describe_chain(struct text *text, const struct monitor *monitor, const struct chain *chain,
                    int length);

/* Lines that show the ring and say what to do. The chain must be a deadlock. */
void describe_deadlock(struct text *text, const struct monitor *monitor, const struct chain *chain);
