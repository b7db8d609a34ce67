/* A rank that has left a host call may wait for its GPU, outside MPI, so it must owe its peers
 * nothing. It runs over TCP, whose buffer is made to fill at the worst moment. */
#include "trial.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { ROUNDS = 3, LARGE_WRITE = 4096, REFUSALS = 50, MAX_FILES = 1024 };

static _Thread_local int refusals_due[MAX_FILES];
static _Thread_local long refusals;

/* A large write leaves its socket full for a while. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t writev(int file, const struct iovec *parts, int count)
{
    int *due = &refusals_due[(unsigned)file % MAX_FILES];
    if (*due > 0) {
        --*due;
        refusals++;
        errno = EAGAIN;
        return -1;
    }
    const ssize_t written = syscall(SYS_writev, file, parts, count);
    *due = written > LARGE_WRITE ? REFUSALS : 0;
    return written;
}

static void each_host_call(const char *settings, enum timing timing, enum memory memory)
{
    static const enum collective calls[] = {BROADCAST, REDUCE,  ALLREDUCE, SCAN,
                                            GATHER,    GATHERV, EXCHANGE};
    struct team team = team_make(settings);
    const struct team on_gpus = team_of(world, "");
    const struct plan sum = plan_for(ALLREDUCE, 1, ON_STREAM, DEVICE);
    trial_run(&on_gpus, &sum);
    for (size_t i = 0; i < ROUNDS * COUNT_OF(calls); i++) {
        struct plan plan = plan_for(calls[i % COUNT_OF(calls)], 20000 + i, timing, memory);
        plan.root = (int)(i % (size_t)team.size);
        struct trial trials[2];
        trial_prepare(&trials[0], &team, &plan);
        trial_prepare(&trials[1], &on_gpus, &sum);
        trial_start(&trials[0]);
        EXPECT_OK(cohort_wait(&trials[0].request));
        trial_start(&trials[1]);
        /* Not stream_wait, which drives MPI. */
        REQUIRE_CUDA(cudaStreamSynchronize(trials[1].stream));
        for (size_t j = 0; j < COUNT_OF(trials); j++) {
            trial_check(&trials[j]);
            trial_free(&trials[j]);
        }
    }
    EXPECT(refusals > 0);
    team_free(&team);
}

static void blocking_calls(void)
{
    each_host_call("memory=host", NOW, HOST);
}

static void deferred_calls(void)
{
    each_host_call("", LATER, HOST);
}

static void staged_calls(void)
{
    each_host_call("backend=mpi", NOW, DEVICE);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(blocking_calls), TEST(deferred_calls),
                                        TEST(staged_calls)};
    return RUN_IN_WORLD(tests, argc, argv);
}
