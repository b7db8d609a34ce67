/* In a group with GPUs, a call on host buffers does not pay for the agreement on memory. */
#include "gpusim/gpusim.h"
#include "support/interpose.h"
#include "trial.h"

static long mpi_calls;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names. */
#define COUNT(name, deferred, parameters, ...)                                         \
    INTERPOSE(PMPI_##name, (parameters, MPI_Comm c), mpi_calls++, __VA_ARGS__, c)      \
    INTERPOSE(PMPI_##deferred, (parameters, MPI_Comm c, MPI_Request * q), mpi_calls++, \
              __VA_ARGS__, c, q)
#define ONE_BLOCK void *d, int n, MPI_Datatype t, int root
#define TERMS const void *s, void *r, int n, MPI_Datatype t, MPI_Op o
#define BLOCKS const void *s, int n, MPI_Datatype t, void *r, int m, MPI_Datatype u
#define ROOTED_BLOCKS BLOCKS, int root
INTERPOSE(PMPI_Barrier, (MPI_Comm c), mpi_calls++, c)
INTERPOSE(PMPI_Ibarrier, (MPI_Comm c, MPI_Request *q), mpi_calls++, c, q)
COUNT(Bcast, Ibcast, ONE_BLOCK, d, n, t, root)
COUNT(Allreduce, Iallreduce, TERMS, s, r, n, t, o)
COUNT(Scan, Iscan, TERMS, s, r, n, t, o)
COUNT(Allgather, Iallgather, BLOCKS, s, n, t, r, m, u)
COUNT(Alltoall, Ialltoall, BLOCKS, s, n, t, r, m, u)
COUNT(Scatter, Iscatter, ROOTED_BLOCKS, s, n, t, r, m, u, root)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* The others begin the calls only after the root has finished them. */
static void run_ahead(const struct team *team, enum collective collective, enum memory others)
{
    enum { CALLS = 5 };
    struct plan plan = plan_for(collective, 9, NOW, HOST);
    struct trial trials[CALLS];
    plan.memory = team->rank == 0 ? HOST : others;
    for (int i = 0; i < CALLS; i++) {
        plan.seed++;
        trial_prepare(&trials[i], team, &plan);
    }
    if (team->rank > 0)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < CALLS; i++)
        EXPECT_OK(trial_call(&trials[i]));
    if (team->rank == 0)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int i = 0; i < CALLS; i++) {
        trial_check(&trials[i]);
        trial_free(&trials[i]);
    }
}

static void a_root_with_host_buffers_waits_for_nobody(void)
{
    const struct team team = team_of(world, "");
    for (enum memory others = HOST; others <= DEVICE; others++) {
        run_ahead(&team, BROADCAST, others);
        run_ahead(&team, SCATTER, others);
        run_ahead(&team, SCATTERV, others);
    }
    trial_run(&team, (struct plan[]){plan_for(ALLREDUCE, 3, NOW, DEVICE)});
}

/* A sanitizer would keep the heap and stack frames elsewhere, so this has only static data. */
static void static_data_needs_no_question_to_cuda(void)
{
    static double one = 1, sum, received;
    const cohort_outgoing send = {&one, 1, (world_rank + 1) % world_size, 0};
    const cohort_incoming recv = {&received, 1, (world_rank + world_size - 1) % world_size, 0};
    const long before = gpusim_calls("cuda");
    EXPECT_OK(cohort_allreduce(&one, &sum, 1, COHORT_F64, COHORT_SUM, world, cohort_now()));
    EXPECT_OK(cohort_exchange(&send, 1, &recv, 1, COHORT_F64, world, cohort_now()));
    EXPECT_EQUAL(gpusim_calls("cuda"), before);
    EXPECT(sum == world_size && received == 1);
}

/* With shm=off the ranks deal with each other as those of different nodes do. */
static void a_short_host_call_is_one_call_of_mpis(void)
{
    static const enum collective calls[] = {BARRIER,   BROADCAST, ALLREDUCE, REDUCE, SCAN,
                                            ALLGATHER, ALLTOALL,  GATHER,    SCATTER};
    struct team team = team_make("shm=off");
    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        struct trial trial;
        trial_prepare(&trial, &team, (struct plan[]){plan_for(calls[i], 20, NOW, HOST)});
        const long before = mpi_calls;
        trial_start(&trial);
        EXPECT_THAT(mpi_calls == before + 1, "%s made %ld", shapes[calls[i]].name,
                    mpi_calls - before);
        trial_check(&trial);
        trial_free(&trial);
    }
    team_free(&team);
}

/* A common mismatch, which MPI lets pass. It needs nodes of one rank, which cannot see it. */
static void a_broadcast_into_a_longer_buffer_leaves_the_rest(void)
{
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_split(world, 0, 0, "shm=off timeout=10", &group));
    char text[] = "0123456789";
    if (world_rank == 0)
        text[0] = 'a';
    const cohort_status status =
        cohort_broadcast(text, world_rank ? 10 : 1, COHORT_U8, 0, group, cohort_now());
    EXPECT_OK(status);
    EXPECT(strcmp(text, "a123456789") == 0);
    cohort_group_free(&group);
}

/* One rank has `odd` memory, and the others `usual`. */
static void run_with_odd_rank(const struct team *team, struct plan plan, enum memory usual,
                              enum memory odd)
{
    plan.memory = team->rank == (int)(plan.seed % (uint64_t)team->size) ? odd : usual;
    (usual == odd ? trial_run : trial_run_on_any_route)(team, &plan);
}

static void run_each_mix(const struct team *team, struct plan plan)
{
    for (int mix = 0; mix < 4; mix++, plan.seed++)
        run_with_odd_rank(team, plan, mix & 1 ? DEVICE : HOST, mix & 2 ? DEVICE : HOST);
}

static void the_kinds_come_through_any_type_and_op(void)
{
    struct team team = team_make("shm=off log=error");
    struct plan plan = plan_for(ALLREDUCE, 3, NOW, HOST);
    for (plan.type = types; plan.type < types + TYPE_COUNT; plan.type++)
        for (plan.op = COHORT_SUM; plan.op <= COHORT_LAND; plan.op++, plan.seed++)
            run_each_mix(&team, plan);
    team_free(&team);
}

static void any_mix_works_on_either_side_of_each_limit(void)
{
    static const char *const settings[] = {"log=error", "shm=off log=error"};
    static const size_t counts[] = {5, 300, 9000, 140000};
    for (size_t s = 0; s < COUNT_OF(settings); s++) {
        struct team team = team_make(settings[s]);
        for (enum collective collective = BROADCAST; collective < EXCHANGE; collective++)
            for (size_t i = 0; i < COUNT_OF(counts); i++) {
                struct plan plan = plan_for(collective, counts[i], NOW, HOST);
                plan.root = (int)(i % (size_t)team.size);
                plan.in_place =
                    (i + collective) % 2 && collective != ALLTOALL && collective != ALLTOALLV;
                plan.in_place |= collective == BROADCAST;
                run_each_mix(&team, plan);
            }
        team_free(&team);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(a_root_with_host_buffers_waits_for_nobody),
                                        TEST(static_data_needs_no_question_to_cuda),
                                        TEST(a_short_host_call_is_one_call_of_mpis),
                                        TEST(the_kinds_come_through_any_type_and_op),
                                        TEST(any_mix_works_on_either_side_of_each_limit),
                                        TEST(a_broadcast_into_a_longer_buffer_leaves_the_rest)};
    return RUN_IN_WORLD(tests, argc, argv);
}
