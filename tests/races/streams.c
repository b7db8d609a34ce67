/* Calls stall on a stream. The watchdog polls them and reports, while the program goes on using the
 * same group. */
#include "races/job.h"

#include <cohort.h>
#include <cuda_runtime_api.h>

static cudaStream_t stream;
static int *values;

/* NCCL's first use of a collective waits for the peers. */
static void warm_up(cohort_group *group)
{
    cohort_allreduce(values, values, 1, COHORT_I32, COHORT_MAX, group, cohort_on_stream(stream));
    cohort_barrier(group, cohort_on_stream(stream));
    EXPECT(cudaStreamSynchronize(stream) == cudaSuccess);
}

static void work_during_a_stall(cohort_group *group, const char *name)
{
    enum { CALLS = 8 };
    warm_up(group);
    be_late_for("allreduce", name);
    for (int i = 0; i < CALLS; i++) {
        cohort_allreduce(values, values, 1, COHORT_I32, COHORT_MAX, group,
                         cohort_on_stream(stream));
        cohort_set(group, i % 2 ? "timeout=1h" : "timeout=2h");
        nap(job.rank == job.late_rank ? 0 : 0.05);
    }
    while (cudaStreamQuery(stream) == cudaErrorNotReady) {
        cohort_set(group, "log=warn");
        nap(0.01);
    }
}

/* A helper thread sits in the first use, while this one adds to its queue and tests. */
static void defer_behind_a_first_use(cohort_group *group, const char *name)
{
    enum { CALLS = 4 };
    cohort_request *requests[CALLS];
    be_late_for("send", name);
    for (int i = 0; i < CALLS; i++) {
        if (job.rank == 0)
            cohort_send(values, 1, COHORT_I32, 1, group, cohort_later(&requests[i]));
        else
            cohort_recv(values, 1, COHORT_I32, 0, group, cohort_later(&requests[i]));
        cohort_test(&requests[0], &(int){0});
    }
    cohort_wait_all(requests, CALLS);
    cohort_barrier(group, cohort_on_stream(stream));
    cohort_wait_stream(stream, group);
}

/* With a graph, the watchdog polls for as long as the group lives. */
static void capture_a_call(cohort_group *group)
{
    cudaGraph_t graph = NULL;
    EXPECT(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal) == cudaSuccess);
    cohort_barrier(group, cohort_on_stream(stream));
    EXPECT(cudaStreamEndCapture(stream, &graph) == cudaSuccess);
    EXPECT(cudaGraphDestroy(graph) == cudaSuccess);
}

int main(void)
{
    job_start();
    cohort_group *world = NULL;
    cohort_init(MPI_COMM_WORLD, "backend=nccl", &world);
    EXPECT(cudaStreamCreate(&stream) == cudaSuccess);
    EXPECT(cudaMalloc((void **)&values, sizeof *values) == cudaSuccess);
    work_during_a_stall(world, "world");

    cohort_group *child = NULL;
    cohort_group_split(world, 0, 0, "name=child", &child);
    work_during_a_stall(child, "child");
    defer_behind_a_first_use(child, "child");
    capture_a_call(child);
    be_late_for("broadcast", "child");
    cohort_broadcast(values, 1, COHORT_I32, job.late_rank, child, cohort_now());
    cohort_group_free(&child);

    be_late_for("finalize", "world");
    cohort_barrier(world, cohort_on_stream(stream));
    cohort_finalize(&world);
    return MPI_Finalize();
}
