/* Three wrong collectives of F32, a wrong halo and a wrong plan, which the linker's --wrap puts
 * under cohort-bench. */
#include <cohort.h>

__typeof__(cohort_allreduce) __real_cohort_allreduce, __wrap_cohort_allreduce;
__typeof__(cohort_broadcast) __real_cohort_broadcast, __wrap_cohort_broadcast;
__typeof__(cohort_alltoall) __real_cohort_alltoall, __wrap_cohort_alltoall;
__typeof__(cohort_halo_grid) __real_cohort_halo_grid, __wrap_cohort_halo_grid;
__typeof__(cohort_plan_run) __real_cohort_plan_run, __wrap_cohort_plan_run;

/* Spoils one element in the whole run: the last one, of the third call, on rank 1. */
cohort_status __wrap_cohort_allreduce(const void *send, void *recv, size_t count, cohort_type type,
                                      cohort_op op, cohort_group *group, cohort_when when)
{
    static int calls;
    const cohort_status status = __real_cohort_allreduce(send, recv, count, type, op, group, when);
    if (++calls == 3 && cohort_rank(group) == 1)
        ((float *)recv)[count - 1] *= 1.001F;
    return status;
}

/* Right only while the root is 0. */
cohort_status __wrap_cohort_broadcast(void *data, size_t count, cohort_type type, int root,
                                      cohort_group *group, cohort_when when)
{
    (void)root;
    return __real_cohort_broadcast(data, count, type, 0, group, when);
}

/* Stops working after the first call, and leaves whatever `recv` held. */
cohort_status __wrap_cohort_alltoall(const void *send, void *recv, size_t count, cohort_type type,
                                     cohort_group *group, cohort_when when)
{
    static int calls;
    return calls++ ? COHORT_OK : __real_cohort_alltoall(send, recv, count, type, group, when);
}

/* Of three axes, the second never wraps. */
cohort_status __wrap_cohort_halo_grid(const cohort_axis *axes, int axis_count,
                                      cohort_stencil stencil, size_t count, cohort_type type,
                                      cohort_group *group, cohort_halo **halo)
{
    cohort_axis walled[] = {axes[0], axes[1], axes[2]};
    walled[1].periodic = 0;
    return __real_cohort_halo_grid(walled, axis_count, stencil, count, type, group, halo);
}

/* Skips the first run. */
cohort_status __wrap_cohort_plan_run(cohort_plan *plan, cohort_when when)
{
    static int calls;
    return calls++ ? __real_cohort_plan_run(plan, when) : COHORT_OK;
}
