#include "dispatch/run.h"

#define NO_OP ((cohort_op)0)
enum { NO_ROOT = 0 };

/* Kind, type, op, root, send, recv and count, in the order of struct call. */
#define CALL(...) (&(struct call){__VA_ARGS__, .when = when_copy(when)})

cohort_status cohort_barrier(cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_BARRIER), NULL);
}

cohort_status cohort_broadcast(void *data, size_t count, cohort_type type, int root,
                               cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_BROADCAST, type, NO_OP, root, data, data, count), NULL);
}

cohort_status cohort_allreduce(const void *send, void *recv, size_t count, cohort_type type,
                               cohort_op op, cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_ALLREDUCE, type, op, NO_ROOT, send, recv, count), NULL);
}

cohort_status cohort_reduce(const void *send, void *recv, size_t count, cohort_type type,
                            cohort_op op, int root, cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_REDUCE, type, op, root, send, recv, count), NULL);
}

cohort_status cohort_reduce_scatter(const void *send, void *recv, size_t count, cohort_type type,
                                    cohort_op op, cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_REDUCE_SCATTER, type, op, NO_ROOT, send, recv, count), NULL);
}

cohort_status cohort_scan(const void *send, void *recv, size_t count, cohort_type type,
                          cohort_op op, cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_SCAN, type, op, NO_ROOT, send, recv, count), NULL);
}

cohort_status cohort_exscan(const void *send, void *recv, size_t count, cohort_type type,
                            cohort_op op, cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_EXSCAN, type, op, NO_ROOT, send, recv, count), NULL);
}

cohort_status cohort_allgather(const void *send, void *recv, size_t count, cohort_type type,
                               cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_ALLGATHER, type, NO_OP, NO_ROOT, send, recv, count), NULL);
}

cohort_status cohort_alltoall(const void *send, void *recv, size_t count, cohort_type type,
                              cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_ALLTOALL, type, NO_OP, NO_ROOT, send, recv, count), NULL);
}

cohort_status cohort_gather(const void *send, void *recv, size_t count, cohort_type type, int root,
                            cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_GATHER, type, NO_OP, root, send, recv, count), NULL);
}

cohort_status cohort_scatter(const void *send, void *recv, size_t count, cohort_type type, int root,
                             cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    return dispatch(group, CALL(CALL_SCATTER, type, NO_OP, root, send, recv, count), NULL);
}

cohort_status cohort_allgatherv(const void *send, size_t count, void *recv, const size_t *counts,
                                const size_t *offsets, cohort_type type, cohort_group *group,
                                cohort_when when)
{
    group_note_site(group, CALL_SITE());
    struct uneven uneven = {.counts[RECV] = counts, .offsets[RECV] = offsets};
    return dispatch(
        group, CALL(CALL_ALLGATHERV, type, NO_OP, NO_ROOT, send, recv, count, .uneven = &uneven),
        NULL);
}

cohort_status cohort_gatherv(const void *send, size_t count, void *recv, const size_t *counts,
                             const size_t *offsets, cohort_type type, int root, cohort_group *group,
                             cohort_when when)
{
    group_note_site(group, CALL_SITE());
    struct uneven uneven = {.counts[RECV] = counts, .offsets[RECV] = offsets};
    return dispatch(
        group, CALL(CALL_GATHERV, type, NO_OP, root, send, recv, count, .uneven = &uneven), NULL);
}

cohort_status cohort_scatterv(const void *send, const size_t *counts, const size_t *offsets,
                              void *recv, size_t count, cohort_type type, int root,
                              cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    struct uneven uneven = {.counts[SEND] = counts, .offsets[SEND] = offsets};
    return dispatch(
        group, CALL(CALL_SCATTERV, type, NO_OP, root, send, recv, count, .uneven = &uneven), NULL);
}

cohort_status cohort_alltoallv(const void *send, const size_t *send_counts,
                               const size_t *send_offsets, void *recv, const size_t *recv_counts,
                               const size_t *recv_offsets, cohort_type type, cohort_group *group,
                               cohort_when when)
{
    group_note_site(group, CALL_SITE());
    struct uneven uneven = {{send_counts, recv_counts}, {send_offsets, recv_offsets}};
    return dispatch(
        group, CALL(CALL_ALLTOALLV, type, NO_OP, NO_ROOT, send, recv, .uneven = &uneven), NULL);
}

cohort_status cohort_sum_exact(const double *terms, size_t count, size_t stride, size_t fields,
                               double *sums, cohort_group *group, cohort_when when)
{
    group_note_site(group, CALL_SITE());
    const struct terms each = {count, stride};
    return dispatch_any(group,
                        CALL(CALL_SUM_EXACT, COHORT_F64, NO_OP, NO_ROOT, count ? terms : NULL, sums,
                             fields, .terms = &each),
                        NULL);
}
