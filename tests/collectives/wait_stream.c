/* cohort_wait_stream. Needs two ranks or more, with NCCL. */
#include "trial.h"

#include <stdatomic.h>
#include <stdlib.h>

static void end_slowly(void *has_ended)
{
    sleep_microseconds(30000);
    *(atomic_bool *)has_ended = true;
}

static void it_waits_for_the_programs_own_work_on_any_group(void)
{
    static const char *const settings[] = {"", "backend=mpi", "memory=host"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        void *stream = i % 2 ? NULL : test_stream();
        atomic_bool has_ended = false;
        REQUIRE_CUDA(cudaLaunchHostFunc(stream, end_slowly, &has_ended));
        EXPECT_OK(cohort_wait_stream(stream, team.group));
        EXPECT(has_ended);
        /* It is local, so it must not upset the numbers of the collectives. */
        if (world_rank == 0)
            EXPECT_OK(cohort_wait_stream(stream, team.group));
        trial_run(&team, (struct plan[]){plan_for(ALLREDUCE, 5, NOW, HOST)});
        team_free(&team);
    }
}

/* Rank 1 joins the call only once it has rank 0's message, which needs MPI to be driven there. */
static void it_drives_mpi(void)
{
    enum { BLOCKS = 1024, BLOCK = 1024 };
    char *data = allocate(BLOCKS, 2 * (size_t)BLOCK);
    MPI_Datatype with_gaps;
    MPI_Type_vector(BLOCKS, BLOCK, 2 * BLOCK, MPI_BYTE, &with_gaps);
    MPI_Type_commit(&with_gaps);
    const struct team team = team_of(world, "");
    const struct plan plan = plan_for(ALLREDUCE, 5, ON_STREAM, DEVICE);
    trial_run(&team, &plan); /* a first use may wait */

    struct trial trial;
    trial_prepare(&trial, &team, &plan);
    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank == 0)
        MPI_Issend(data, 1, with_gaps, 1, 0, MPI_COMM_WORLD, &request);
    if (world_rank == 1)
        MPI_Recv(data, 1, with_gaps, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    trial_start(&trial);
    EXPECT_OK(cohort_wait_stream(trial.stream, world));
    EXPECT(cudaStreamQuery(trial.stream) == cudaSuccess);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    trial_check(&trial);
    trial_free(&trial);
    MPI_Type_free(&with_gaps);
    free(data);
}

static void it_refuses_a_capture_and_then_waits_for_the_replay(void)
{
    struct team team = team_make("");
    struct trial trial;
    trial_prepare(&trial, &team, (struct plan[]){plan_for(ALLTOALLV, 500, ON_STREAM, DEVICE)});
    EXPECT_OK(cohort_wait_stream(trial.stream, team.group));
    REQUIRE_CUDA(cudaStreamBeginCapture(trial.stream, cudaStreamCaptureModeGlobal));
    trial_start(&trial);
    EXPECT_ERROR(cohort_wait_stream(trial.stream, team.group), COHORT_ERR_UNSUPPORTED,
                 "wait_stream", "captured");
    EXPECT_OK(cohort_wait_stream(NULL, team.group));
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    REQUIRE_CUDA(cudaStreamEndCapture(trial.stream, &graph));
    REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    REQUIRE_CUDA(cudaGraphLaunch(executable, trial.stream));
    EXPECT_OK(cohort_wait_stream(trial.stream, team.group));
    EXPECT(cudaStreamQuery(trial.stream) == cudaSuccess);
    trial_check(&trial);
    REQUIRE_CUDA(cudaGraphExecDestroy(executable));
    REQUIRE_CUDA(cudaGraphDestroy(graph));
    trial_free(&trial);
    team_free(&team);
}

static void it_needs_a_group(void)
{
    EXPECT_REFUSED(cohort_wait_stream(test_stream(), NULL), "wait_stream", "group is NULL");
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(it_waits_for_the_programs_own_work_on_any_group),
        TEST(it_drives_mpi),
        TEST(it_refuses_a_capture_and_then_waits_for_the_replay),
        TEST(it_needs_a_group),
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
