/* Why a call goes to MPI, and the table of those calls that stats=on prints. */
#pragma once

#include "base/call.h"

/* Of two reasons, the later one counts. */
enum reason {
    REASON_NONE,
    REASON_LITTLE_USED,
    REASON_CACHE_FULL,
    REASON_MAKING_COMM,
    REASON_NO_GROUP,
    REASON_ONE_RANK,
    REASON_OTHER_JOB,
    REASON_BEING_FREED,
    REASON_RESULT_MAY_DIFFER,
    REASON_TOO_LARGE,
    REASON_OP,
    REASON_TYPE,
    REASON_UNEQUAL_SIDES,
    REASON_INTER,
    REASON_TOO_LARGE_TO_PACK,
    REASON_CUDA_AWARE,
    REASON_NO_GAIN,
    REASON_SHORT_BLOCKS,
    REASON_COUNTS_DIFFER,
    REASON_UNEQUAL_COUNTS,
    REASON_EMPTY,
    REASON_ERRONEOUS,
    REASON_COUNT
};

/* Does it hold for good? If not, the communicator has a group, or may yet get one. */
static inline bool reason_is_lasting(enum reason reason)
{
    return reason >= REASON_NO_GROUP;
}

/* The ranks have agreed on it, or the call never reaches the others. */
static inline bool reason_is_shared(enum reason reason)
{
    return reason >= REASON_TOO_LARGE_TO_PACK;
}

void reasons_count(enum call_kind kind, enum reason reason);

/* Collective over MPI_COMM_WORLD. */
void reasons_print(void);
