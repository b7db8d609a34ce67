#include "pmpi/route/reasons.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

#include <stdatomic.h>

enum { KIND_COUNT = CALL_ALLTOALLV + 1 };

static const char *const wordings[REASON_COUNT] = {
    [REASON_LITTLE_USED] = "the communicator had seen little use",
    [REASON_CACHE_FULL] = "too many communicators were in use",
    [REASON_MAKING_COMM] = "the program was making another communicator",
    [REASON_NO_GROUP] = "cohort could not be set up for the communicator",
    [REASON_ONE_RANK] = "the communicator has one rank",
    [REASON_OTHER_JOB] = "the communicator spans several jobs",
    [REASON_BEING_FREED] = "the communicator was being freed",
    [REASON_RESULT_MAY_DIFFER] = "cohort's result might differ from MPI's for this type and op",
    [REASON_TOO_LARGE] = "a block of 2 GiB or more",
    [REASON_OP] = "a user op, or one that cohort lacks",
    [REASON_TYPE] = "a type that cohort cannot reduce with this op",
    [REASON_TOO_LARGE_TO_PACK] = "cohort would first have to pack or copy too much data",
    [REASON_UNEQUAL_SIDES] = "an erroneous call, whose send and receive blocks differ in size",
    [REASON_INTER] = "an inter-communicator",
    [REASON_CUDA_AWARE] = "NCCL cannot run it on these buffers, but the CUDA-aware MPI can",
    [REASON_NO_GAIN] = "cohort is faster at this call only if all ranks share memory",
    [REASON_UNEQUAL_COUNTS] = "MPI_Reduce_scatter with counts that differ between ranks",
    [REASON_SHORT_BLOCKS] = "recent calls of this kind had short blocks, or were left to MPI too",
    [REASON_COUNTS_DIFFER] = "an erroneous call, in which the two ends of a block differ in size",
    [REASON_EMPTY] = "no data",
    [REASON_ERRONEOUS] = "an erroneous call",
};

/* Relaxed: they are read only in MPI_Finalize. */
static _Atomic uint64_t counts[KIND_COUNT][REASON_COUNT];

void reasons_count(enum call_kind kind, enum reason reason)
{
    atomic_fetch_add_explicit(&counts[kind][reason], 1, memory_order_relaxed);
}

void reasons_print(void)
{
    int rank = 0;
    int size = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    uint64_t totals[KIND_COUNT][REASON_COUNT];
    PMPI_Reduce((const void *)counts, totals, KIND_COUNT * REASON_COUNT, MPI_UINT64_T, MPI_SUM, 0,
                MPI_COMM_WORLD);
    if (rank != 0)
        return;

    char buffer[2 * ERROR_CAPACITY];
    struct text rows = TEXT_OVER(buffer);
    for (int kind = 0; kind < KIND_COUNT; kind++)
        for (int reason = 0; reason < REASON_COUNT; reason++)
            if (totals[kind][reason])
                text_add(&rows, "\n  %-23s %12.2f  %s", call_shapes[kind].name,
                         (double)totals[kind][reason] / size, wordings[reason]);
    if (rows.length > 0)
        log_at(
            LOG_ERROR, LOG_ERROR,
            "blocking collectives forwarded to MPI, as the mean of %d ranks\n  %-23s %12s  why%s",
            size, "call", "calls", buffer);
}
