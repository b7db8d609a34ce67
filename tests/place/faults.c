/* Faults that the linker's --wrap puts under cohort-info --check. FAULT chooses among them. */
#include <cohort.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

__typeof__(cohort_allreduce) __real_cohort_allreduce, __wrap_cohort_allreduce;
__typeof__(cohort_broadcast) __real_cohort_broadcast, __wrap_cohort_broadcast;
__typeof__(cohort_alltoall) __real_cohort_alltoall, __wrap_cohort_alltoall;
__typeof__(cohort_scatter) __real_cohort_scatter, __wrap_cohort_scatter;
__typeof__(cohort_halo_reduce) __real_cohort_halo_reduce, __wrap_cohort_halo_reduce;
__typeof__(MPI_Wtime) __real_MPI_Wtime, __wrap_MPI_Wtime;

static bool has_fault(const char *name)
{
    const char *faults = getenv("FAULT");
    return faults && strstr(faults, name);
}

cohort_status __wrap_cohort_allreduce(const void *send, void *recv, size_t count, cohort_type type,
                                      cohort_op op, cohort_group *group, cohort_when when)
{
    static int calls, calls_on_streams;
    if (has_fault("hang")) {
        cohort_set(group, "timeout=0.3");
        while (cohort_rank(group) == 1)
            pause();
    }
    /* The first call on a stream does not wait for what is ahead of it. */
    if (has_fault("disorder") && when.kind == cohort_on_stream(NULL).kind &&
        calls_on_streams++ == 0)
        when = cohort_now();
    const cohort_status status = __real_cohort_allreduce(send, recv, count, type, op, group, when);
    /* One element in the whole run: the last one, of the first long call, on rank 1. */
    if (has_fault("wrong") && ++calls == 3 && cohort_rank(group) == 1)
        ((double *)recv)[count - 1] += 0.5;
    return status;
}

/* Right only while the root is 0. */
cohort_status __wrap_cohort_broadcast(void *data, size_t count, cohort_type type, int root,
                                      cohort_group *group, cohort_when when)
{
    return __real_cohort_broadcast(data, count, type, has_fault("wrong") ? 0 : root, group, when);
}

/* Stops working after its first long call. */
cohort_status __wrap_cohort_alltoall(const void *send, void *recv, size_t count, cohort_type type,
                                     cohort_group *group, cohort_when when)
{
    static int calls;
    return has_fault("wrong") && ++calls > 3
               ? COHORT_OK
               : __real_cohort_alltoall(send, recv, count, type, group, when);
}

/* Writes one element too many. */
cohort_status __wrap_cohort_scatter(const void *send, void *recv, size_t count, cohort_type type,
                                    int root, cohort_group *group, cohort_when when)
{
    if (has_fault("wrong"))
        ((double *)recv)[count] = 7;
    return __real_cohort_scatter(send, recv, count, type, root, group, when);
}

cohort_status __wrap_cohort_halo_reduce(void *const *fields, int field_count, cohort_op op,
                                        cohort_halo *halo, cohort_when when)
{
    return __real_cohort_halo_reduce(fields, field_count, has_fault("wrong") ? COHORT_MAX : op,
                                     halo, when);
}

/* "late" makes rank 1 alone think that it started an hour ago. "frozen" stops the clock, so that a
 * busy machine never runs out of time. */
double __wrap_MPI_Wtime(void)
{
    static int calls;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (has_fault("frozen"))
        return 0;
    return __real_MPI_Wtime() - (has_fault("late") && rank == 1 && calls++ == 0 ? 3600 : 0);
}
