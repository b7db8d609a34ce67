/* An alltoallv whose sides interleave in one array, so that only its blocks can be compared. */
#include "counts.h"
#include "job.h"
#include "support/suite.h"

#include <string.h>

static int array[2 * MAX_RANKS];
static size_t counts[MAX_RANKS], send_offsets[MAX_RANKS], recv_offsets[MAX_RANKS];

/* Sends take the even places, scattered by a prime, and receives the odd ones. */
static void interleave(int ranks)
{
    for (size_t rank = 0; rank < (size_t)ranks; rank++) {
        counts[rank] = 1;
        send_offsets[rank] = 2 * (rank * 7919 % (size_t)ranks);
        recv_offsets[rank] = 2 * rank + 1;
        array[send_offsets[rank]] = (int)rank;
        array[recv_offsets[rank]] = -1;
    }
}

static uint64_t steps_of_call(int ranks, cohort_status expected)
{
    cohort_group *world = job_start(ranks, FULL_NODE, "shm=off");
    steps = 0;
    CU_ASSERT_EQUAL(cohort_alltoallv(array, counts, send_offsets, array, counts, recv_offsets,
                                     COHORT_I32, world, cohort_now()),
                    expected);
    const uint64_t taken = steps;
    job_end(world);
    return taken;
}

static uint64_t steps_to_pass(int ranks)
{
    interleave(ranks);
    const uint64_t taken = steps_of_call(ranks, COHORT_OK);
    int wrong = 0;
    for (int rank = 0; rank < ranks; rank++)
        wrong += array[recv_offsets[rank]] != rank;
    CU_ASSERT_EQUAL(wrong, 0);
    return taken;
}

static uint64_t steps_to_refuse(int ranks)
{
    interleave(ranks);
    send_offsets[ranks - 2] = recv_offsets[ranks / 2];
    const uint64_t taken = steps_of_call(ranks, COHORT_ERR_ARGUMENT);
    CU_ASSERT_PTR_NOT_NULL(strstr(cohort_last_error(), "overlap"));
    return taken;
}

static void interleaved_sides_pass_in_n_log_n_steps(void)
{
    expect_n_log_n("steps per rank: interleaved alltoallv", steps_to_pass);
}

static void a_single_overlap_is_refused_in_n_log_n_steps(void)
{
    expect_n_log_n("steps per rank: interleaved alltoallv, refused", steps_to_refuse);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(interleaved_sides_pass_in_n_log_n_steps),
                                        TEST(a_single_overlap_is_refused_in_n_log_n_steps)};
    return SUITE_RUN(tests, argc, argv);
}
