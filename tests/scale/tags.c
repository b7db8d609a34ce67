/* An exchange of many messages, whose tags fall on one side. The peer sends each message back, so
 * the other side, whose tags rise without ties, shows how they were listed. */
#include "counts.h"
#include "job.h"
#include "support/suite.h"

#include <stdbool.h>

enum { PEER = 1, TIES = 4 };

static int sent[MAX_RANKS], received[MAX_RANKS];
static cohort_outgoing sends[MAX_RANKS];
static cohort_incoming recvs[MAX_RANKS];

/* The runs of equal tags come in reverse, each in the caller's order. This is its own inverse. */
static int place_of(int index, int count)
{
    return count - TIES * (index / TIES + 1) + index % TIES;
}

static uint64_t steps_of_exchange(int count, bool sends_fall)
{
    for (int i = 0; i < count; i++) {
        const int rising = i, falling = (count - 1 - i) / TIES;
        sent[i] = i;
        received[i] = -1;
        sends[i] = (cohort_outgoing){&sent[i], 1, PEER, sends_fall ? falling : rising};
        recvs[i] = (cohort_incoming){&received[i], 1, PEER, sends_fall ? rising : falling};
    }
    cohort_group *world = job_start(count, FULL_NODE, "shm=off");
    steps = 0;
    CU_ASSERT_FALSE(cohort_exchange(sends, count, recvs, count, COHORT_I32, world, cohort_now()));
    const uint64_t taken = steps;
    job_end(world);

    int wrong = 0;
    for (int i = 0; i < count; i++)
        wrong += received[place_of(i, count)] != i;
    CU_ASSERT_EQUAL(wrong, 0);
    return taken;
}

static uint64_t steps_when_sends_fall(int count)
{
    return steps_of_exchange(count, true);
}

static uint64_t steps_when_receives_fall(int count)
{
    return steps_of_exchange(count, false);
}

static void falling_tags_are_put_in_order_in_n_log_n_steps(void)
{
    expect_n_log_n("steps per message: sends with falling tags", steps_when_sends_fall);
    expect_n_log_n("steps per message: receives with falling tags", steps_when_receives_fall);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(falling_tags_are_put_in_order_in_n_log_n_steps)};
    return SUITE_RUN(tests, argc, argv);
}
