/* Why a call goes to MPI, and the table of those calls that stats=on prints. */
#pragma once

#include "base/call.h"

/* Of two reasons, the later one counts. */
enum reason {
    REASON_NONE,
    /* MPI gets a host copy of any device buffer. */
    REASON_LITTLE_USED,
    REASON_CACHE_FULL,
    REASON_MAKING_COMM,
    REASON_NO_GROUP,
    REASON_ONE_RANK,
    REASON_OTHER_JOB,
    REASON_BEING_FREED,
    REASON_RESULT_MAY_DIFFER,
    REASON_TOO_LARGE,
    /* MPI gets the call untouched. */
    REASON_OP,
    REASON_TYPE,
    REASON_TOO_LARGE_TO_PACK,
    REASON_UNEQUAL_SIDES,
    REASON_INTER,
    REASON_EMPTY,
    REASON_ERRONEOUS,
    REASON_COUNT
};

/* Else the communicator has a group, or may yet get one. */
static inline bool reason_is_lasting(enum reason reason)
{
    return reason >= REASON_NO_GROUP;
}

static inline bool reason_leaves_untouched(enum reason reason)
{
    return reason >= REASON_OP;
}

void reasons_count(enum call_kind kind, enum reason reason);

/* Collective over MPI_COMM_WORLD. */
void reasons_print(void);
