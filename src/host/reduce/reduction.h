/* A type and an op, resolved once into all that the host routes need to reduce with them. */
#pragma once

#include "base/call.h"
#include "base/layout.h"
#include "host/reduce/kernels.h"

/* What the routes leave undone: AVG runs as SUM, and a logical op not at all on a single input. */
enum last_step { LAST_STEP_NONE, LAST_STEP_DIVIDE, LAST_STEP_NORMALISE };

struct reduction {
    cohort_type type; /* F32, if halves are widened */
    combine_kernel *combine;
    int inputs; /* of this rank's result; 0 if it gets none */
    enum last_step last_step;
    /* Set only if MPI may run it. */
    MPI_Datatype mpi_type;
    MPI_Op mpi_op;
};

static ALWAYS_INLINE void reduction_resolve(struct reduction *reduction, const struct call *call,
                                            cohort_type type, const struct layout *layout,
                                            kernels_by_op *kernels)
{
    const int inputs = !call_block_count(call, RECV, layout->rank, 1) ? 0
                       : call->kind == CALL_SCAN                      ? layout->rank + 1
                       : call->kind == CALL_EXSCAN                    ? layout->rank
                                                                      : layout->size;
    reduction->type = type;
    reduction->inputs = inputs;
    reduction->last_step = LAST_STEP_NONE;
    if (UNLIKELY(call->op == COHORT_AVG) && inputs)
        reduction->last_step = LAST_STEP_DIVIDE;
    if (inputs == 1 && (call->op == COHORT_LAND || call->op == COHORT_LOR))
        reduction->last_step = LAST_STEP_NORMALISE;
    reduction->combine = kernels[type][call->op - COHORT_SUM];
}

static inline void reduction_finish(const struct reduction *reduction, void *result, size_t count)
{
    if (reduction->last_step == LAST_STEP_NONE || count == 0)
        return;
    if (reduction->last_step == LAST_STEP_DIVIDE)
        kernel_divide(result, count, reduction->type, reduction->inputs);
    else
        reduction->combine(result, (const void *[]){result, result}, 2, count);
}
