/* Faults of NCCL and CUDA, on the simulator. A variant is a list of its faults. */
#include "failure/stage/stage.h"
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
    stage.stream = stream;
}

static void inject(void)
{
    if (stage.is_culprit && variant_is("SIGKILL"))
        raise(SIGKILL);
    if (stage.is_culprit)
        gpusim_inject(stage.variant);
}

/* The program would use the result now. */
static void claim(bool success)
{
    if (success)
        printf("stage: rank %d trusts its result\n", stage.rank);
}

static void await_stream(void)
{
    claim(cudaStreamSynchronize(stage.stream) == cudaSuccess);
    stay_away();
}

static void fault_now(void)
{
    inject();
    const cohort_status status = sum(stage.world, cohort_now());
    claim(status == COHORT_OK);
    printf("stage: rank %d got %s\n", stage.rank, cohort_status_name(status));
}

static void fault_on_stream(void)
{
    inject();
    EXPECT(!sum(stage.world, cohort_on_stream(stage.stream)));
    await_stream();
}

static void fault_in_replay(void)
{
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    EXPECT(!cudaStreamBeginCapture(stage.stream, cudaStreamCaptureModeGlobal));
    EXPECT(!sum(stage.world, cohort_on_stream(stage.stream)));
    EXPECT(!cudaStreamEndCapture(stage.stream, &graph));
    EXPECT(!cudaGraphInstantiate(&executable, graph, 0));
    /* Long enough for an idle watchdog to fall asleep. */
    nap(1);
    inject();
    EXPECT(!cudaGraphLaunch(executable, stage.stream));
    if (variant_is("stall"))
        EXPECT(!cohort_barrier(stage.world, cohort_on_stream(stage.stream)));
    await_stream();
}

/* Under errors=return the program gives up a group, but still has a call of it on its stream. */
static void stranded(void)
{
    const cohort_when when = cohort_on_stream(stage.stream);
    inject();
    EXPECT(!sum(stage.world, when));
    cohort_allreduce(stage.send, stage.recv, COUNT, COHORT_F64,
                     stage.is_culprit ? COHORT_MAX : COHORT_SUM, stage.world, cohort_now());
    cohort_finalize(&stage.world);
    await_stream();
}

/* Only the culprit's stream makes its call unsupported. Its next would fit the others' first. */
static void unsupported_alone(void)
{
    const cohort_when when = cohort_on_stream(stage.stream);
    cudaGraph_t graph = NULL;
    if (stage.is_culprit && variant_is("captures")) {
        EXPECT(!cudaStreamBeginCapture(stage.stream, cudaStreamCaptureModeGlobal));
        EXPECT(sum(stage.world, when) == COHORT_ERR_UNSUPPORTED);
        EXPECT(!cudaStreamEndCapture(stage.stream, &graph));
    } else if (stage.is_culprit) {
        EXPECT(sum(stage.world, cohort_on_stream(cudaStreamPerThread)) == COHORT_ERR_UNSUPPORTED);
    }
    const cohort_status status = sum(stage.world, when);
    if (stage.is_culprit)
        puts(cohort_last_error());
    claim(status == COHORT_OK && cudaStreamSynchronize(stage.stream) == cudaSuccess);
}

static cohort_status gather_unevenly(const void *send)
{
    size_t counts[ROOM / COUNT];
    for (int rank = 0; rank < stage.size; rank++)
        counts[rank] = COUNT;
    return cohort_gatherv(send, COUNT, stage.recv, counts, NULL, COHORT_F64, 0, stage.world,
                          cohort_on_stream(stage.stream));
}

/* A gatherv goes by messages, so the culprit's own message would fit the root's receive. */
static void message_after_refusal(void)
{
    /* NCCL's first use of a peer would wait for the culprit. */
    EXPECT(!gather_unevenly(stage.send));
    cohort_status status = stage.is_culprit ? COHORT_OK : gather_unevenly(stage.send);
    MPI_Barrier(MPI_COMM_WORLD);
    if (stage.is_culprit) {
        EXPECT(gather_unevenly(NULL) == COHORT_ERR_ARGUMENT);
        status = cohort_send(stage.send, COUNT, COHORT_F64, 0, stage.world,
                             cohort_on_stream(stage.stream));
        puts(cohort_last_error());
    }
    if (stage.is_culprit || stage.rank == 0)
        claim(status == COHORT_OK && cudaStreamSynchronize(stage.stream) == cudaSuccess);
}

/* No rank can learn from CUDA how far its stream is. */
static void blinded(void)
{
    EXPECT(!sum(stage.world, cohort_on_stream(stage.stream)));
    EXPECT(!cudaStreamSynchronize(stage.stream));
    if (stage.is_culprit)
        stay_away();
    gpusim_inject("query-hang");
    EXPECT(!sum(stage.world, cohort_on_stream(stage.stream)));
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
    if (stage.rank == 0) {
        EXPECT(!cudaLaunchHostFunc(NULL, work_for_long, NULL));
        EXPECT(!cohort_recv(stage.recv, 1, COHORT_F64, stage.culprit, stage.world, cohort_now()));
    } else if (stage.is_culprit) {
        nap(0.5);
        EXPECT(!cohort_send(stage.send, 1, COHORT_F64, 0, stage.world, cohort_now()));
    }
}

/* Slow enough for the watchdog to look at the streams once more. */
static void finalize_slowly(void)
{
    nap(0.5);
    EXPECT(!cohort_finalize(&stage.world));
    printf("stage: rank %d is through\n", stage.rank);
}

/* As a C++ singleton that is older than CUDA does. */
static void finalizes_at_exit(void)
{
    atexit(finalize_slowly);
    start();
    EXPECT(!sum(stage.world, cohort_on_stream(stage.stream)));
    EXPECT(!cudaStreamSynchronize(stage.stream));
    exit(0);
}

static void starts(void)
{
    strike();
    inject();
    start();
    printf("stage: route %s\n", cohort_last_route(stage.world));
}

static void slow_kernel(void)
{
    enum { BYTES = 64 << 20 };
    void *data = device_memory(BYTES);
    MPI_Barrier(MPI_COMM_WORLD);
    gpusim_inject("slow");
    EXPECT(!cohort_broadcast(data, BYTES, COHORT_U8, 0, stage.world, cohort_now()));
    EXPECT(!cohort_set(stage.world, "timeout=0 warn_after=0"));
}

static void shows_nccl_debug(void)
{
    const char *value = getenv("NCCL_DEBUG");
    printf("stage: NCCL_DEBUG is %s\n", value ? value : "unset");
}

/* Only reduce and exchange are on device memory. */
static void mixes_memory(void)
{
    double host[2] = {0};
    const int other = 1 - stage.rank;
    const cohort_when now = cohort_now();
    EXPECT(!cohort_scan(host, host, 1, COHORT_F64, COHORT_SUM, stage.world, now));
    EXPECT(!cohort_reduce(stage.send, stage.recv, 1, COHORT_F64, COHORT_SUM, 0, stage.world,
                          cohort_on_stream(stage.stream)));
    EXPECT(!cohort_barrier(stage.world, now));
    EXPECT(!cohort_exchange(&(cohort_outgoing){stage.send, 1, other, 0}, 1,
                            &(cohort_incoming){stage.recv, 1, other, 0}, 1, COHORT_F64, stage.world,
                            now));
    EXPECT(!(stage.rank ? cohort_recv(host, 1, COHORT_F64, other, stage.world, now)
                        : cohort_send(host, 1, COHORT_F64, other, stage.world, now)));
}

const struct scene device_scenes[] = {
    {"fault-now", fault_now, false},
    {"fault-on-stream", fault_on_stream, false},
    {"fault-in-replay", fault_in_replay, false},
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
