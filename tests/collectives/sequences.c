/* A seeded random sequence of calls over overlapping groups, which come and go. */
#include "trial.h"

#include <getopt.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TEAM_COUNT = 6, MAX_PENDING = 12, CALLS_PER_NEW_TEAM = 400 };

static const char usage[] = "usage: sequences [--calls N] [--seed N] [--delay MICROSECONDS] "
                            "[--growth KIB]\n"
                            "  --delay   ranks sleep up to this long, now and then\n"
                            "  --growth  the most that the resident size may grow after the "
                            "first quarter\n";

static struct {
    uint64_t calls, seed, delay, growth;
} options = {.calls = 2000, .seed = 1};

static struct team teams[TEAM_COUNT];
static int team_sizes[TEAM_COUNT]; /* known to the ranks that are left out, too */
static struct trial *pending[MAX_PENDING];

/* The next number below `limit`: from a stream that all ranks share, or from this rank's own. */
static uint64_t draw(uint64_t limit)
{
    static uint64_t drawn;
    return mix(options.seed, drawn++) % limit;
}

static uint64_t draw_alone(uint64_t limit)
{
    static uint64_t drawn;
    return mix(mix(options.seed, (uint64_t)world_rank), drawn++) % limit;
}

static void dawdle(void)
{
    if (options.delay && draw_alone(16) == 0)
        sleep_microseconds((long)draw_alone(options.delay));
}

static void finish(struct trial **trial)
{
    if (!*trial)
        return;
    trial_check(*trial);
    trial_free(*trial);
    free(*trial);
    *trial = NULL;
}

static void finish_all(void)
{
    for (size_t i = 0; i < MAX_PENDING; i++)
        finish(&pending[i]);
}

/* Team 0 has every rank; the others have some of them, shuffled. */
static void renew_team(size_t index)
{
    static const char *const settings[TEAM_COUNT] = {"log=error",           "log=error",
                                                     "log=error shm=off",   "log=error check=all",
                                                     "log=error check=off", "backend=mpi"};
    finish_all();
    team_free(&teams[index]);
    int *ranks = allocate((size_t)world_size, sizeof *ranks);
    for (int i = 0; i < world_size; i++) {
        const uint64_t other = draw((uint64_t)i + 1);
        ranks[i] = ranks[other];
        ranks[other] = i;
    }
    const int left_out = (int)min_size(draw((uint64_t)world_size), draw((uint64_t)world_size));
    team_sizes[index] = world_size - (index == 0 ? 0 : left_out);
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_select(world, ranks, team_sizes[index], settings[index], &group));
    teams[index] = team_of(group, settings[index]);
    free(ranks);
}

/* Mostly small, with sizes spread evenly over the powers of two. */
static size_t draw_bytes(void)
{
    const uint64_t magnitude = draw(40) == 0 ? 14 + draw(7) : draw(14);
    return draw((uint64_t)1 << magnitude) + draw(9);
}

static struct plan draw_plan(int size)
{
    const bool has_gpu = cohort_device(world) >= 0;
    struct plan plan = {.collective = (enum collective)draw(COLLECTIVE_COUNT)};
    do {
        plan.type = &types[draw(TYPE_COUNT)];
        plan.op = (cohort_op)(COHORT_SUM + draw(10));
        plan.timing = draw(2) ? NOW : (enum timing)draw(3);
        plan.memory = has_gpu ? (enum memory)draw(MIXED + 1) : HOST;
        plan.in_place = draw(2);
        /* These groups lack memory=device. */
    } while (!plan_is_valid(&plan) || (plan.timing == LATER && counts_as_device(plan.memory)));
    plan.count = draw_bytes() / plan.type->size;
    plan.root = (int)draw((uint64_t)size);
    plan.unaligned = plan.memory <= PINNED && plan.timing != ON_STREAM && draw(4) == 0;
    plan.seed = draw(UINT64_MAX);
    return plan;
}

/* Each rank waits for its deferred calls in an order of its own. */
static void make_call(const struct team *team, const struct plan *plan)
{
    struct trial *trial = allocate(1, sizeof *trial);
    struct trial **slot = plan->timing == LATER ? &pending[draw_alone(MAX_PENDING)] : &trial;
    if (plan->timing == LATER)
        finish(slot);
    /* A first use blocks inside NCCL, where it cannot drive the calls that its peers wait for. */
    if (plan->timing == ON_STREAM)
        finish_all();
    *slot = trial;
    trial_prepare(trial, team, plan);
    dawdle();
    trial_start(trial);
    dawdle();
    if (plan->timing != LATER)
        finish(slot);

    struct trial **polled = &pending[draw_alone(MAX_PENDING)];
    int done = 0;
    if (*polled && EXPECT_OK(cohort_test(&(*polled)->request, &done)) && done)
        finish(polled);
}

/* At times a run of one call, in which a root gets ahead and goes round its ring. */
static uint64_t take_step(void)
{
    const size_t index = draw(TEAM_COUNT);
    struct plan plan = draw_plan(team_sizes[index]);
    const uint64_t calls = draw(100) == 0 && plan.count < 1000 ? 1 + draw(150) : 1;
    for (uint64_t i = 0; i < calls && teams[index].group; i++, plan.seed++)
        make_call(&teams[index], &plan);
    if (draw(CALLS_PER_NEW_TEAM) == 0)
        renew_team(draw(TEAM_COUNT));
    return calls;
}

/* The mean over a quarter of the run, since the size swings as groups come and go. */
static size_t run_quarter(void)
{
    size_t total = 0;
    size_t samples = 0;
    for (uint64_t calls = 0, steps = 0; calls < options.calls / 4; steps++) {
        calls += take_step();
        if (steps % 256 == 0) {
            /* malloc would keep the room of the most buffers that were ever pending at once. */
            malloc_trim(0);
            total += resident_bytes();
            samples++;
        }
    }
    return total / max_size(samples, 1);
}

static void random_calls_match_the_formula(void)
{
    for (size_t i = 0; i < TEAM_COUNT; i++)
        renew_team(i);
    size_t means[4];
    for (size_t i = 0; i < COUNT_OF(means); i++)
        means[i] = run_quarter() / 1024;
    finish_all();
    if (!options.growth)
        return;
    printf("rank %d: mean resident KiB by quarter: %zu %zu %zu %zu\n", world_rank, means[0],
           means[1], means[2], means[3]);
    /* The first quarter includes the warm-up of MPI and of the windows. */
    EXPECT(means[3] <= means[1] + options.growth);
}

static bool read_options(int argc, char **argv)
{
    static const struct option names[] = {{"calls", required_argument, NULL, 0},
                                          {"seed", required_argument, NULL, 1},
                                          {"delay", required_argument, NULL, 2},
                                          {"growth", required_argument, NULL, 3},
                                          {0}};
    uint64_t *const values[] = {&options.calls, &options.seed, &options.delay, &options.growth};
    for (int index; (index = getopt_long(argc, argv, "", names, NULL)) != -1;) {
        if (index == '?' || !*optarg || optarg[strspn(optarg, "0123456789")])
            return false;
        *values[index] = strtoull(optarg, NULL, 10);
    }
    return optind == argc;
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(random_calls_match_the_formula)};
    if (!read_options(argc, argv)) {
        fputs(usage, stderr);
        return 2;
    }
    return RUN_IN_WORLD(tests, 1, argv);
}
