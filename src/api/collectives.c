#include "dispatch/run.h"

cohort_status cohort_barrier(cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_BARRIER, .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_broadcast(void *data, size_t count, cohort_type type, int root,
                               cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_BROADCAST,
                              .send = data,
                              .recv = data,
                              .count = count,
                              .type = type,
                              .root = root,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_allreduce(const void *send, void *recv, size_t count, cohort_type type,
                               cohort_op op, cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_ALLREDUCE,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .op = op,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_reduce(const void *send, void *recv, size_t count, cohort_type type,
                            cohort_op op, int root, cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_REDUCE,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .op = op,
                              .root = root,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_reduce_scatter(const void *send, void *recv, size_t count, cohort_type type,
                                    cohort_op op, cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_REDUCE_SCATTER,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .op = op,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_scan(const void *send, void *recv, size_t count, cohort_type type,
                          cohort_op op, cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_SCAN,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .op = op,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_exscan(const void *send, void *recv, size_t count, cohort_type type,
                            cohort_op op, cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_EXSCAN,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .op = op,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_allgather(const void *send, void *recv, size_t count, cohort_type type,
                               cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_ALLGATHER,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_alltoall(const void *send, void *recv, size_t count, cohort_type type,
                              cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_ALLTOALL,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_gather(const void *send, void *recv, size_t count, cohort_type type, int root,
                            cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_GATHER,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .root = root,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_scatter(const void *send, void *recv, size_t count, cohort_type type, int root,
                             cohort_group *group, cohort_when when)
{
    const struct call call = {.kind = CALL_SCATTER,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .root = root,
                              .when = when_copy(when)};
    return dispatch(group, &call, NULL);
}

cohort_status cohort_allgatherv(const void *send, size_t count, void *recv, const size_t *counts,
                                const size_t *offsets, cohort_type type, cohort_group *group,
                                cohort_when when)
{
    struct uneven uneven = {.counts[RECV] = counts, .offsets[RECV] = offsets};
    const struct call call = {.kind = CALL_ALLGATHERV,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .uneven = &uneven,
                              .when = when_copy(when)};
    return dispatch_any(group, call, NULL);
}

cohort_status cohort_gatherv(const void *send, size_t count, void *recv, const size_t *counts,
                             const size_t *offsets, cohort_type type, int root, cohort_group *group,
                             cohort_when when)
{
    struct uneven uneven = {.counts[RECV] = counts, .offsets[RECV] = offsets};
    const struct call call = {.kind = CALL_GATHERV,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .root = root,
                              .uneven = &uneven,
                              .when = when_copy(when)};
    return dispatch_any(group, call, NULL);
}

cohort_status cohort_scatterv(const void *send, const size_t *counts, const size_t *offsets,
                              void *recv, size_t count, cohort_type type, int root,
                              cohort_group *group, cohort_when when)
{
    struct uneven uneven = {.counts[SEND] = counts, .offsets[SEND] = offsets};
    const struct call call = {.kind = CALL_SCATTERV,
                              .send = send,
                              .recv = recv,
                              .count = count,
                              .type = type,
                              .root = root,
                              .uneven = &uneven,
                              .when = when_copy(when)};
    return dispatch_any(group, call, NULL);
}

cohort_status cohort_alltoallv(const void *send, const size_t *send_counts,
                               const size_t *send_offsets, void *recv, const size_t *recv_counts,
                               const size_t *recv_offsets, cohort_type type, cohort_group *group,
                               cohort_when when)
{
    struct uneven uneven = {{send_counts, recv_counts}, {send_offsets, recv_offsets}};
    const struct call call = {.kind = CALL_ALLTOALLV,
                              .send = send,
                              .recv = recv,
                              .type = type,
                              .uneven = &uneven,
                              .when = when_copy(when)};
    return dispatch_any(group, call, NULL);
}
