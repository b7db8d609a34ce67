/* Faults of NCCL and CUDA, on the simulator. A variant is a list of its faults. */
#include "failure/faults/faults.h"
#include "gpusim/gpusim.h"

#include <cuda_runtime_api.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

void *device_memory(size_t bytes)
{
    void *memory = NULL;
    EXPECT(!cudaMalloc(&memory, bytes) && !cudaMemset(memory, 0, bytes));
    return memory;
}

void open_stream(void)
{
    cudaStream_t stream = NULL;
    EXPECT(!cudaStreamCreate(&stream));
    job.stream = stream;
}

static void inject(void)
{
    if (job.is_culprit && variant_is("SIGKILL"))
        raise(SIGKILL);
    if (job.is_culprit)
        gpusim_inject(job.variant);
}

/* The program would use the result now. */
static void claim(bool success)
{
    if (success)
        printf("faults: rank %d trusts its result\n", job.rank);
}

static void await_stream(void)
{
    claim(cudaStreamSynchronize(job.stream) == cudaSuccess);
    stay_away();
}

static void fault_now(void)
{
    inject();
    const cohort_status status = sum(job.world, cohort_now());
    claim(status == COHORT_OK);
    printf("faults: rank %d got %s\n", job.rank, cohort_status_name(status));
}

static void fault_on_stream(void)
{
    inject();
    EXPECT(!sum(job.world, cohort_on_stream(job.stream)));
    await_stream();
}

static cudaGraphExec_t capture_sum(void)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    EXPECT(!cudaStreamBeginCapture(job.stream, cudaStreamCaptureModeGlobal));
    EXPECT(!sum(job.world, cohort_on_stream(job.stream)));
    EXPECT(!cudaStreamEndCapture(job.stream, &graph));
    EXPECT(!cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

static void late_to_replay(void)
{
    cudaGraphExec_t executable = capture_sum();
    if (job.is_culprit)
        stay_away();
    EXPECT(!cudaGraphLaunch(executable, job.stream));
    claim(cohort_wait_stream(job.stream, job.world) == COHORT_OK);
}

static void fault_in_replay(void)
{
    cudaGraphExec_t executable = capture_sum();
    /* Long enough for an idle watchdog to fall asleep. */
    nap(1);
    inject();
    EXPECT(!cudaGraphLaunch(executable, job.stream));
    if (variant_is("stall"))
        EXPECT(!cohort_barrier(job.world, cohort_on_stream(job.stream)));
    await_stream();
}

/* Under errors=return the program gives up a group, but still has a call of it on its stream. */
static void stranded(void)
{
    const cohort_when when = cohort_on_stream(job.stream);
    inject();
    EXPECT(!sum(job.world, when));
    cohort_allreduce(job.send, job.recv, COUNT, COHORT_F64,
                     job.is_culprit ? COHORT_MAX : COHORT_SUM, job.world, cohort_now());
    cohort_finalize(&job.world);
    await_stream();
}

/* Only the culprit's stream makes its call unsupported. Its next would fit the others' first. */
static void unsupported_alone(void)
{
    const cohort_when when = cohort_on_stream(job.stream);
    cudaGraph_t graph = NULL;
    if (job.is_culprit && variant_is("captures")) {
        EXPECT(!cudaStreamBeginCapture(job.stream, cudaStreamCaptureModeGlobal));
        EXPECT(sum(job.world, when) == COHORT_ERR_UNSUPPORTED);
        EXPECT(!cudaStreamEndCapture(job.stream, &graph));
    } else if (job.is_culprit) {
        EXPECT(sum(job.world, cohort_on_stream(cudaStreamPerThread)) == COHORT_ERR_UNSUPPORTED);
    }
    const cohort_status status = sum(job.world, when);
    if (job.is_culprit)
        puts(cohort_last_error());
    claim(status == COHORT_OK && cudaStreamSynchronize(job.stream) == cudaSuccess);
}

static cohort_status gather_unevenly(const void *send)
{
    size_t counts[ROOM / COUNT];
    for (int rank = 0; rank < job.size; rank++)
        counts[rank] = COUNT;
    return cohort_gatherv(send, COUNT, job.recv, counts, NULL, COHORT_F64, 0, job.world,
                          cohort_on_stream(job.stream));
}

/* A gatherv goes by messages, so the culprit's own message would fit the root's receive. */
static void message_after_refusal(void)
{
    /* NCCL's first use of a peer would wait for the culprit. */
    EXPECT(!gather_unevenly(job.send));
    cohort_status status = job.is_culprit ? COHORT_OK : gather_unevenly(job.send);
    MPI_Barrier(MPI_COMM_WORLD);
    if (job.is_culprit) {
        EXPECT(gather_unevenly(NULL) == COHORT_ERR_ARGUMENT);
        status =
            cohort_send(job.send, COUNT, COHORT_F64, 0, job.world, cohort_on_stream(job.stream));
        puts(cohort_last_error());
    }
    if (job.is_culprit || job.rank == 0)
        claim(status == COHORT_OK && cudaStreamSynchronize(job.stream) == cudaSuccess);
}

/* No rank can learn from CUDA how far its stream is. */
static void blinded(void)
{
    EXPECT(!sum(job.world, cohort_on_stream(job.stream)));
    EXPECT(!cudaStreamSynchronize(job.stream));
    if (job.is_culprit)
        stay_away();
    gpusim_inject("query-hang");
    EXPECT(!sum(job.world, cohort_on_stream(job.stream)));
    await_stream();
}

static void work_for_long(void *unused)
{
    (void)unused;
    nap(6);
}

/* The message has come and its sender has left, but its copy waits behind the program's work. */
static void slow_copy(void)
{
    if (job.rank == 0) {
        EXPECT(!cudaLaunchHostFunc(NULL, work_for_long, NULL));
        EXPECT(!cohort_recv(job.recv, 1, COHORT_F64, job.culprit, job.world, cohort_now()));
    } else if (job.is_culprit) {
        nap(0.5);
        EXPECT(!cohort_send(job.send, 1, COHORT_F64, 0, job.world, cohort_now()));
    }
}

/* Slow enough for the watchdog to look at the streams once more. */
static void finalize_slowly(void)
{
    nap(0.5);
    EXPECT(!cohort_finalize(&job.world));
    printf("faults: rank %d is through\n", job.rank);
}

/* As a C++ singleton that is older than CUDA does. */
static void finalizes_at_exit(void)
{
    atexit(finalize_slowly);
    start();
    EXPECT(!sum(job.world, cohort_on_stream(job.stream)));
    EXPECT(!cudaStreamSynchronize(job.stream));
    exit(0);
}

static void starts(void)
{
    note_fault();
    inject();
    start();
    printf("faults: route %s\n", cohort_last_route(job.world));
}

static void slow_kernel(void)
{
    enum { BYTES = 64 << 20 };
    void *data = device_memory(BYTES);
    MPI_Barrier(MPI_COMM_WORLD);
    gpusim_inject("slow");
    EXPECT(!cohort_broadcast(data, BYTES, COHORT_U8, 0, job.world, cohort_now()));
    EXPECT(!cohort_set(job.world, "timeout=0 warn_after=0"));
}

static void shows_nccl_debug(void)
{
    const char *value = getenv("NCCL_DEBUG");
    printf("faults: NCCL_DEBUG is %s\n", value ? value : "unset");
}

/* Only reduce and exchange are on device memory. */
static void mixes_memory(void)
{
    double host[2] = {0};
    const int other = 1 - job.rank;
    const cohort_when now = cohort_now();
    EXPECT(!cohort_scan(host, host, 1, COHORT_F64, COHORT_SUM, job.world, now));
    EXPECT(!cohort_reduce(job.send, job.recv, 1, COHORT_F64, COHORT_SUM, 0, job.world,
                          cohort_on_stream(job.stream)));
    EXPECT(!cohort_barrier(job.world, now));
    EXPECT(!cohort_exchange(&(cohort_outgoing){job.send, 1, other, 0}, 1,
                            &(cohort_incoming){job.recv, 1, other, 0}, 1, COHORT_F64, job.world,
                            now));
    EXPECT(!(job.rank ? cohort_recv(host, 1, COHORT_F64, other, job.world, now)
                      : cohort_send(host, 1, COHORT_F64, other, job.world, now)));
}

const struct scenario device_scenarios[] = {
    {"fault-now", fault_now, false},
    {"fault-on-stream", fault_on_stream, false},
    {"fault-in-replay", fault_in_replay, false},
    {"late-to-replay", late_to_replay, false},
    {"stranded", stranded, false},
    {"unsupported-alone", unsupported_alone, false},
    {"message-after-refusal", message_after_refusal, false},
    {"blinded", blinded, false},
    {"slow-copy", slow_copy, false},
    {"finalizes-at-exit", finalizes_at_exit, true},
    {"starts", starts, true},
    {"slow-kernel", slow_kernel, false},
    {"shows-nccl-debug", shows_nccl_debug, false},
    {"mixes-memory", mixes_memory, false},
    {0},
};
