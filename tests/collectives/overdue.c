/* Waits on rank 0 that must end the job, since rank 1 never comes. The script names the one to run,
 * and reads the report. */
#include "trial.h"

#include "gpusim/gpusim.h"

static void stay_away(void)
{
    if (world_rank == 1)
        sleep_microseconds(60000000);
}

/* Only the group of the second request has a deadline. */
static void start_on_two_groups(cohort_request *requests[2], bool is_message)
{
    static int data[2];
    cohort_group *patient = team_make("timeout=0").group;
    cohort_group *strict = team_make("name=strict timeout=0.3").group;
    stay_away();
    EXPECT_OK(cohort_recv(&data[0], 1, COHORT_I32, 1, patient, cohort_later(&requests[0])));
    EXPECT_OK(is_message
                  ? cohort_recv(&data[1], 1, COHORT_I32, 1, strict, cohort_later(&requests[1]))
                  : cohort_barrier(strict, cohort_later(&requests[1])));
}

static void wait_all(void)
{
    cohort_request *requests[2];
    start_on_two_groups(requests, false);
    cohort_wait_all(requests, 2);
}

static void wait_any(void)
{
    cohort_request *requests[2];
    start_on_two_groups(requests, true);
    cohort_wait_any(requests, 2, &(int){0});
}

static void wait_stream_without_a_gpu(void)
{
    EXPECT_REFUSED(cohort_wait_stream(NULL, world), "wait_stream", "no GPU");
}

#ifdef HAVE_CUDA
/* A later call with another peer must not take its place in the report. */
static void deferred_receive(void)
{
    cohort_group *strict = team_make("name=strict timeout=0.3").group;
    int *data = memory_allocate(DEVICE, 3 * sizeof *data);
    cohort_request *requests[2];
    stay_away();
    EXPECT_OK(cohort_recv(data, 1, COHORT_I32, 1, strict, cohort_later(&requests[0])));
    EXPECT_OK(cohort_exchange(&(cohort_outgoing){&data[1], 1, 0, 0}, 1,
                              &(cohort_incoming){&data[2], 1, 0, 0}, 1, COHORT_I32, strict,
                              cohort_later(&requests[1])));
    cohort_wait(&requests[0]);
}

/* Rank 1 sees the mismatch before it launches, so rank 0 never comes out of NCCL. */
static void stuck_first_use(void)
{
    cohort_group *group = team_make("memory=device").group;
    int *data = memory_allocate(DEVICE, 2 * sizeof *data);
    cohort_request *request = NULL;
    if (world_rank == 0) {
        const long launches = gpusim_calls("ncclAllGather$");
        EXPECT_OK(cohort_allgather(data, data, 1, COHORT_I32, group, cohort_later(&request)));
        while (gpusim_calls("ncclAllGather$") == launches)
            sleep_microseconds(1000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 1)
        cohort_broadcast(data, 1, COHORT_I32, 0, group, cohort_later(&request));
    stay_away();
    cohort_wait(&request);
}

static void replay(const char *settings, const char *fault)
{
    cohort_group *group = team_make(settings).group;
    cudaGraph_t graph = NULL;
    cudaGraphExec_t executable = NULL;
    REQUIRE_CUDA(cudaStreamBeginCapture(test_stream(), cudaStreamCaptureModeGlobal));
    EXPECT_OK(cohort_barrier(group, cohort_on_stream(test_stream())));
    REQUIRE_CUDA(cudaStreamEndCapture(test_stream(), &graph));
    REQUIRE_CUDA(cudaGraphInstantiate(&executable, graph, 0));
    stay_away();
    gpusim_inject(fault);
    REQUIRE_CUDA(cudaGraphLaunch(executable, test_stream()));
    cohort_wait_stream(test_stream(), group);
}

static void lonely_replay(void)
{
    replay("name=strict timeout=0.3", "");
}

static void failing_replay(void)
{
    replay("name=strict errors=abort", "async");
}
#endif

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(wait_all),         TEST(wait_any),        TEST(wait_stream_without_a_gpu),
#ifdef HAVE_CUDA
        TEST(deferred_receive), TEST(stuck_first_use), TEST(lonely_replay),
        TEST(failing_replay),
#endif
    };
    return RUN_IN_WORLD(tests, argc, argv);
}
