/* What must hold whenever the ranks come and wait. Each test runs on host memory, or on device
 * memory if the program's first argument is --device. */
#include "fields.h"

#include <string.h>

static enum memory memory = HOST;

static void with_each_route(void (*test)(const struct team *team))
{
    const char *const settings[] = {"", memory == HOST ? "shm=off" : "backend=mpi", "check=all"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        struct team team = team_make(settings[i]);
        test(&team);
        team_free(&team);
    }
}

/* Every rank adds to every point, and the sums round. Each rank in turn is the first to come. */
static void reduce_with_delays(const struct team *team)
{
    struct specimen specimen = specimen_make(team, full_mesh(team->size, 40), COHORT_F32, 2);
    for (int turn = 0; turn < team->size; turn++) {
        struct fields fields = {COHORT_SUM, 2, turn % 2 ? LATER : NOW, memory, .seed = 7};
        fields_prepare(&fields, &specimen);
        EXPECT_OK(cohort_barrier(team->group, cohort_now()));
        sleep_microseconds(1000L * ((turn + team->size - team->rank) % team->size));
        fields_start(&fields);
        fields_check(&fields);
        fields_free(&fields);
    }
    specimen_free(&specimen);
}

static void a_sum_has_the_same_bits_whoever_comes_first(void)
{
    with_each_route(reduce_with_delays);
}

static struct specimen torus(const struct team *team, size_t elements)
{
    static const cohort_axis whole[] = {{0, 9, 1, 0, 1}, {0, 8, 2, 0, 1}};
    return specimen_make(team, even_grid(team->size, whole, 2, COHORT_BOX), COHORT_I64, elements);
}

/* Each rank waits in an order of its own, with a blocking call and a new halo in between. */
static void wait_in_any_order(const struct team *team)
{
    enum { CALLS = 11 }; /* a prime, so that any step reaches them all */
    struct specimen specimens[] = {torus(team, 1), torus(team, 700)};
    struct fields calls[CALLS];
    for (int i = 0; i < CALLS; i++) {
        calls[i] = (struct fields){i % 3 ? UPDATE : COHORT_SUM, 1 + i % 2, LATER, memory,
                                   .seed = (uint64_t)i};
        fields_prepare(&calls[i], &specimens[i % 5 == 4]);
    }
    for (int i = 0; i < CALLS; i++)
        fields_start(&calls[i]);
    struct specimen mesh = specimen_make(team, random_mesh(team->size, 1), COHORT_U8, 1);
    fields_run(&(struct fields){UPDATE, 1, NOW, memory, .seed = CALLS}, &specimens[0]);
    for (int i = 0; i < CALLS; i++)
        fields_check(&calls[(CALLS - 1 - i) * (1 + team->rank % (CALLS - 1)) % CALLS]);
    for (int i = 0; i < CALLS; i++)
        fields_free(&calls[i]);
    specimen_free(&specimens[0]);
    specimen_free(&mesh);
    specimen_free(&specimens[1]);
}

static void deferred_calls_can_be_waited_for_in_any_order(void)
{
    with_each_route(wait_in_any_order);
}

/* The others reach the barrier only once their call has finished. */
static void sit_in_a_barrier(const struct team *team)
{
    for (size_t elements = 1; elements <= 10000; elements *= 100) {
        struct specimen specimen = torus(team, elements);
        for (int turn = 0; turn < 2; turn++) {
            const bool sits = team->rank == turn * (team->size - 1);
            struct fields fields = {turn ? COHORT_MAX : UPDATE, 1, LATER, memory, .seed = elements};
            fields_prepare(&fields, &specimen);
            fields_start(&fields);
            if (!sits)
                fields_check(&fields);
            MPI_Barrier(MPI_COMM_WORLD);
            if (sits)
                fields_check(&fields);
            fields_free(&fields);
        }
        specimen_free(&specimen);
    }
}

static void peers_finish_while_a_rank_sits_in_mpi(void)
{
    with_each_route(sit_in_a_barrier);
}

/* The last rank is nobody's neighbour, and comes only when the others have finished. */
static void a_call_waits_only_for_neighbours(void)
{
    const struct team team = team_of(world, "");
    const bool is_apart = team.rank == team.size - 1;
    const cohort_axis axis = {(size_t)team.rank + 10 * (size_t)is_apart, 1, 1, 0, 0};
    cohort_halo *halo = NULL;
    int field[] = {-1, team.rank, -1};
    EXPECT_OK(cohort_halo_grid(&axis, 1, COHORT_STAR, 1, COHORT_I32, world, &halo));
    if (is_apart)
        MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_OK(cohort_halo_update((void *[]){field}, 1, halo, cohort_now()));
    if (!is_apart)
        MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_EQUAL(field[0], is_apart ? -1 : team.rank - 1);
    EXPECT_EQUAL(field[2], team.rank < team.size - 2 ? team.rank + 1 : -1);
    EXPECT_OK(cohort_halo_free(&halo));
}

static void freeing_a_halo_or_its_group_completes_its_calls(void)
{
    for (int frees_halo = 0; frees_halo < 2; frees_halo++) {
        struct team team = team_make("");
        struct specimen specimen = torus(&team, 3);
        struct fields fields = {UPDATE, 2, LATER, memory, .seed = 1};
        fields_prepare(&fields, &specimen);
        fields_start(&fields);
        if (frees_halo)
            EXPECT_OK(cohort_halo_free(&specimen.halo));
        else
            team_free(&team);
        /* The ghosts must be there without a wait. The request has ended with its group. */
        cohort_request *request = frees_halo ? fields.request : NULL;
        fields.request = NULL;
        specimen.halo = NULL;
        fields_check(&fields);
        EXPECT_OK(cohort_wait(&request));
        fields_free(&fields);
        specimen_free(&specimen);
        team_free(&team);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(a_sum_has_the_same_bits_whoever_comes_first),
                                        TEST(deferred_calls_can_be_waited_for_in_any_order),
                                        TEST(peers_finish_while_a_rank_sits_in_mpi),
                                        TEST(a_call_waits_only_for_neighbours),
                                        TEST(freeing_a_halo_or_its_group_completes_its_calls)};
    if (argc > 1 && strcmp(argv[1], "--device") == 0) {
        memory = DEVICE;
        argc--;
        argv++;
    }
    return RUN_IN_WORLD(tests, argc, argv);
}
