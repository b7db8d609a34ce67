/* What a process keeps for the world group, for each rank of the job. */
#include "base/layout.h"
#include "counts.h"
#include "footprint.h"
#include "job.h"
#include "support/suite.h"

#include <stdlib.h>
#include <unistd.h>

/* A small job has all that does not grow with the ranks, so that drops out of the difference. */
enum { SMALL_JOB = 5 * FULL_NODE, MAX_BYTES_PER_RANK = 16 };

/* The blocks are too large for shared memory, where no peer would answer. */
enum { BLOCK = 160 };
static char send[MAX_RANKS * BLOCK], recv[MAX_RANKS * BLOCK];
static size_t counts[MAX_RANKS];

static void make_no_call(cohort_group *world)
{
    (void)world;
}

static void make_usual_calls(cohort_group *world)
{
    cohort_request *request = NULL;
    CU_ASSERT_FALSE(
        cohort_allreduce(send, recv, 1, COHORT_I32, COHORT_MAX, world, cohort_later(&request)));
    CU_ASSERT_FALSE(cohort_wait(&request));
    CU_ASSERT_FALSE(cohort_allgather(send, recv, BLOCK, COHORT_U8, world, cohort_now()));
    CU_ASSERT_FALSE(cohort_alltoall(send, recv, BLOCK, COHORT_U8, world, cohort_now()));
    for (int rank = 0; rank < job.size; rank++)
        counts[rank] = rank <= 26; /* the neighbours in a grid */
    CU_ASSERT_FALSE(
        cohort_alltoallv(send, counts, NULL, recv, counts, NULL, COHORT_U8, world, cohort_now()));
}

static void reach_every_rank(cohort_group *world)
{
    for (int rank = 0; rank < job.size; rank++)
        counts[rank] = 1;
    CU_ASSERT_FALSE(cohort_allgatherv(send, 1, recv, counts, NULL, COHORT_U8, world, cohort_now()));
    CU_ASSERT_FALSE(
        cohort_alltoallv(send, counts, NULL, recv, counts, NULL, COHORT_U8, world, cohort_now()));
}

struct usage {
    int per_node;
    const char *settings;
    void (*make_calls)(cohort_group *world);
};

static struct footprint kept_by(int ranks, struct usage usage)
{
    const struct footprint before = footprint;
    cohort_group *world = job_start(ranks, usage.per_node, usage.settings);
    usage.make_calls(world);
    const struct footprint kept = {footprint.own - before.own, footprint.shared - before.shared};
    job_end(world);
    return kept;
}

static struct footprint growth_to(int ranks, struct usage usage)
{
    kept_by(SMALL_JOB, usage); /* the first job in a process keeps a little more */
    const struct footprint small = kept_by(SMALL_JOB, usage), large = kept_by(ranks, usage);
    return (struct footprint){large.own - small.own, large.shared - small.shared};
}

static void expect_few_bytes(const char *row, struct usage usage)
{
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        const double per_rank = (double)growth_to(ranks, usage).own / (ranks - SMALL_JOB);
        note(row, ranks, per_rank);
        CU_ASSERT(per_rank > 0 && per_rank <= MAX_BYTES_PER_RANK);
    }
}

static void init_keeps_at_most_16_bytes_per_rank(void)
{
    expect_few_bytes("bytes kept per rank: after init",
                     (struct usage){FULL_NODE, "", make_no_call});
    expect_few_bytes("bytes kept per rank: after init, 8 ranks a node",
                     (struct usage){8, "", make_no_call});
}

static void usual_calls_leave_at_most_16_bytes_per_rank(void)
{
    expect_few_bytes("bytes kept per rank: after calls",
                     (struct usage){FULL_NODE, "", make_usual_calls});
    expect_few_bytes("bytes kept per rank: after calls, check=all",
                     (struct usage){FULL_NODE, "check=all", make_usual_calls});
    expect_few_bytes("bytes kept per rank: after calls, check=all, 8 ranks a node",
                     (struct usage){8, "check=all", make_usual_calls});
}

static void calls_with_every_rank_leave_at_most_16_bytes_per_rank(void)
{
    expect_few_bytes("bytes kept per rank: after uneven calls with every rank",
                     (struct usage){FULL_NODE, "", reach_every_rank});
}

static void a_node_shares_one_directory(void)
{
    const int64_t rounding = FULL_NODE * sysconf(_SC_PAGESIZE); /* each part is whole pages */
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        const int64_t shared = growth_to(ranks, (struct usage){FULL_NODE, "", make_no_call}).shared;
        const int64_t identities = (ranks - SMALL_JOB) * (int64_t)sizeof(struct identity);
        note("KiB shared by a node, beyond those for 640 ranks", ranks, (double)shared / 1024);
        CU_ASSERT(llabs(shared - identities) <= rounding);
    }
}

static uint64_t steps_of_init(int ranks)
{
    steps = 0;
    job_end(job_start(ranks, FULL_NODE, ""));
    return steps;
}

static void init_takes_at_most_n_log_n_steps(void)
{
    expect_n_log_n("steps per rank: init and finalize", steps_of_init);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(init_keeps_at_most_16_bytes_per_rank),
                                        TEST(usual_calls_leave_at_most_16_bytes_per_rank),
                                        TEST(calls_with_every_rank_leave_at_most_16_bytes_per_rank),
                                        TEST(a_node_shares_one_directory),
                                        TEST(init_takes_at_most_n_log_n_steps)};
    return SUITE_RUN(tests, argc, argv);
}
