/* cohort inside a program that owns MPI. */
#include "trial.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cohort_group *start(MPI_Comm comm, const char *settings)
{
    cohort_group *instance = NULL;
    if (!EXPECT_OK(cohort_init(comm, settings, &instance)))
        exit(EXIT_FAILURE);
    return instance;
}

static void stop(cohort_group **instance)
{
    EXPECT_OK(cohort_finalize(instance));
    EXPECT(*instance == NULL);
}

static void expect_it_works(cohort_group *group, const char *settings)
{
    const struct team team = team_of(group, settings);
    trial_run_each(&team, 100, NOW, HOST);
    if (cohort_device(group) >= 0)
        trial_run(&team, (struct plan[]){plan_for(ALLREDUCE, 100, NOW, DEVICE)});
}

static void cohort_starts_again_after_finalize(void)
{
    for (int round = 0; round < 3; round++) {
        EXPECT_EQUAL(cohort_initialized(), 0);
        cohort_group *instance = start(MPI_COMM_WORLD, NULL);
        EXPECT_EQUAL(cohort_initialized(), 1);
        expect_it_works(instance, "");
        stop(&instance);
        int finalized = 1;
        MPI_Finalized(&finalized);
        EXPECT(!finalized);
    }
}

static void instances_live_side_by_side_on_any_communicator(void)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, -world_rank, &half);
    int half_rank = -1;
    MPI_Comm_rank(half, &half_rank);
    cohort_group *all = start(MPI_COMM_WORLD, "shm=off");
    cohort_group *some = NULL;
    EXPECT_OK(cohort_init_f(MPI_Comm_c2f(half), "name=half", &some));
    cohort_group *self = start(MPI_COMM_SELF, NULL);
    MPI_Comm_free(&half);

    EXPECT_EQUAL(cohort_rank(some), half_rank);
    EXPECT_EQUAL(cohort_group_translate(some, half_rank, all), world_rank);
    EXPECT(cohort_group_find(some, "half") == some);
    EXPECT(cohort_group_find(all, "half") == NULL);
    expect_it_works(all, "shm=off");
    stop(&all);
    expect_it_works(some, "");
    stop(&some);
    EXPECT_EQUAL(cohort_initialized(), 1);
    expect_it_works(self, "");
    stop(&self);
    EXPECT_EQUAL(cohort_initialized(), 0);
}

static void the_string_wins_over_the_environment_which_can_be_ignored(void)
{
    static const struct {
        const char *given, *in_effect;
    } cases[] = {{NULL, "shm=off"}, {"shm=on", ""}, {"env=off", ""}};
    setenv("COHORT_SHM", "off", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cohort_group *instance = start(MPI_COMM_WORLD, cases[i].given);
        expect_it_works(instance, cases[i].in_effect);
        stop(&instance);
    }
    unsetenv("COHORT_SHM");
}

static void a_failed_start_leaves_nothing_behind(void)
{
    const bool last = world_rank == world_size - 1;
    cohort_group *instance = NULL;
    EXPECT_ERROR(
        cohort_init(MPI_COMM_WORLD, last ? "errors=return check=some" : "errors=return", &instance),
        COHORT_ERR_SETTING, "check", "some", "node");
    if (world_size > 1)
        EXPECT_ERROR(cohort_init(MPI_COMM_WORLD, last ? "errors=return shm=off" : "errors=return",
                                 &instance),
                     COHORT_ERR_SETTING, "shm", "agree");
    EXPECT_REFUSED(cohort_init(MPI_COMM_NULL, "errors=return", &instance), "MPI_COMM_NULL");
    EXPECT_REFUSED(cohort_init(MPI_COMM_WORLD, "errors=return", NULL), "world", "NULL");
    EXPECT(instance == NULL);
    EXPECT_EQUAL(cohort_initialized(), 0);
}

static void an_intercommunicator_is_refused(void)
{
    if (world_size == 1)
        return;
    MPI_Comm half;
    MPI_Comm bridge;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !(world_rank % 2), 0, &bridge);
    cohort_group *instance = NULL;
    EXPECT_REFUSED(cohort_init(bridge, "errors=return", &instance), "inter");
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&half);
}

static int callbacks;

static int count_copy(MPI_Comm comm, int key, void *context, void *in, void *out, int *keep)
{
    (void)comm, (void)key, (void)context, (void)in, (void)out;
    callbacks++;
    *keep = 1;
    return MPI_SUCCESS;
}

static void the_programs_attribute_callbacks_never_run(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(count_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    cohort_group *instance = start(MPI_COMM_WORLD, NULL);
    MPI_Comm_set_attr(cohort_comm(instance), key, NULL);
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_split(instance, 0, 0, NULL, &group));
    stop(&instance);
    EXPECT_EQUAL(callbacks, 0);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    MPI_Comm_free_keyval(&key);
}

/* Each is a ring, in which a rank hears first from the one before it. */
static void the_programs_communicator_keeps_its_topology(void)
{
    enum { MAX_RANKS = 64 };
    int index[MAX_RANKS], edges[2 * MAX_RANKS];
    for (int rank = 0; rank < world_size; rank++) {
        index[rank] = 2 * rank + 2;
        edges[2 * rank] = (rank + world_size - 1) % world_size;
        edges[2 * rank + 1] = (rank + 1) % world_size;
    }
    const int *before = &edges[2 * world_rank];
    MPI_Comm rings[3];
    MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, (int[]){1}, 0, &rings[0]);
    MPI_Graph_create(MPI_COMM_WORLD, world_size, index, edges, 0, &rings[1]);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, before, (int[]){7}, 1, before + 1, (int[]){7},
                                   MPI_INFO_NULL, 0, &rings[2]);
    for (size_t i = 0; i < COUNT_OF(rings); i++) {
        cohort_group *instance = start(rings[i], NULL);
        int kinds[2], heard[2] = {-1, -1};
        MPI_Topo_test(rings[i], &kinds[0]);
        MPI_Topo_test(cohort_comm(instance), &kinds[1]);
        if (EXPECT_EQUAL(kinds[1], kinds[0]))
            MPI_Neighbor_allgather(&world_rank, 1, MPI_INT, heard, 1, MPI_INT,
                                   cohort_comm(instance));
        EXPECT_EQUAL(heard[0], *before);
        stop(&instance);
        MPI_Comm_free(&rings[i]);
    }
}

struct process_state {
    void (*handlers[32])(int);
    sigset_t blocked;
    cpu_set_t cpus;
    MPI_Errhandler on_error;
};

static void read_state(struct process_state *state)
{
    memset(state, 0, sizeof *state);
    for (int number = 1; number < (int)COUNT_OF(state->handlers); number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        state->handlers[number] = action.sa_handler;
    }
    pthread_sigmask(SIG_SETMASK, NULL, &state->blocked);
    sched_getaffinity(0, sizeof state->cpus, &state->cpus);
    MPI_Comm_get_errhandler(MPI_COMM_WORLD, &state->on_error);
}

static void no_handler_signal_or_binding_is_changed(void)
{
    struct process_state before;
    struct process_state during;
    read_state(&before);
    cohort_group *instance = start(MPI_COMM_WORLD, "errors=return");
    expect_it_works(instance, "");
    read_state(&during);
    EXPECT(memcmp(before.handlers, during.handlers, sizeof before.handlers) == 0);
    EXPECT(memcmp(&before.blocked, &during.blocked, sizeof before.blocked) == 0);
    EXPECT(CPU_EQUAL(&before.cpus, &during.cpus));
    EXPECT(before.on_error == during.on_error);
    MPI_Errhandler_free(&before.on_error);
    MPI_Errhandler_free(&during.on_error);
    stop(&instance);
}

static const char *output_of_a_run(const char *settings)
{
    capture_begin();
    cohort_group *instance = start(MPI_COMM_WORLD, settings);
    cohort_group *group = NULL;
    EXPECT_OK(cohort_group_split(instance, 0, 0, NULL, &group));
    expect_it_works(group, "");
    stop(&instance);
    return capture_end();
}

static void rank_zero_prints_one_summary_when_asked(void)
{
    EXPECT_EQUAL(occurrences(output_of_a_run(NULL), "cohort"), 0);
    const char *summary = output_of_a_run("log=info");
    char ranks[32];
    snprintf(ranks, sizeof ranks, "%d rank", world_size);
    EXPECT_EQUAL(occurrences(summary, cohort_version()), world_rank == 0);
    EXPECT_THAT(world_rank == 0 ? strstr(summary, ranks) != NULL : !strstr(summary, "cohort"),
                "it printed: %s", summary);
}

static void *use_group(void *team_pointer)
{
    const struct team *team = team_pointer;
    EXPECT(strcmp(cohort_last_error(), "") == 0);
    EXPECT_REFUSED(cohort_broadcast(NULL, 1, COHORT_I8, 0, team->group, cohort_now()), "data");
    cohort_group *child = NULL;
    EXPECT_OK(cohort_group_split(team->group, 0, 0, "name=child", &child));
    for (size_t count = 1; count < 100000; count *= 6) {
        trial_run_each(team, count, NOW, HOST);
        trial_run_each(team, count, LATER, HOST);
    }
    expect_it_works(child, "");
    EXPECT_OK(cohort_group_free(&child));
    EXPECT(strstr(cohort_last_error(), team->settings + strlen("name=")));
    return NULL;
}

static void two_threads_use_two_groups_at_once(void)
{
    world = start(MPI_COMM_WORLD, "errors=return gpus=none");
    struct team teams[] = {team_make("name=first"), team_make("name=second")};
    pthread_t threads[COUNT_OF(teams)];
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        EXPECT_EQUAL(pthread_create(&threads[i], NULL, use_group, &teams[i]), 0);
    for (size_t i = 0; i < COUNT_OF(teams); i++)
        pthread_join(threads[i], NULL);
    stop(&world);
}

/* The last test, since it ends MPI. */
static void finalize_is_safe_after_mpi_finalize(void)
{
    cohort_group *instance = start(MPI_COMM_WORLD, "errors=return");
    cohort_group *groups[2] = {NULL, NULL};
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        EXPECT_OK(cohort_group_split(instance, world_rank % 2, 0, NULL, &groups[i]));
    expect_it_works(groups[0], "");
    MPI_Finalize();
    EXPECT_OK(cohort_group_free(&groups[0]));
    stop(&instance);
    EXPECT_EQUAL(cohort_initialized(), 0);
    EXPECT_ERROR(cohort_init(MPI_COMM_WORLD, "errors=return", &instance), COHORT_ERR_MPI,
                 "finalized");
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(cohort_starts_again_after_finalize),
        TEST(instances_live_side_by_side_on_any_communicator),
        TEST(the_string_wins_over_the_environment_which_can_be_ignored),
        TEST(a_failed_start_leaves_nothing_behind),
        TEST(an_intercommunicator_is_refused),
        TEST(the_programs_attribute_callbacks_never_run),
        TEST(the_programs_communicator_keeps_its_topology),
        TEST(no_handler_signal_or_binding_is_changed),
        TEST(rank_zero_prints_one_summary_when_asked),
        TEST(two_threads_use_two_groups_at_once),
        TEST(finalize_is_safe_after_mpi_finalize),
    };
    int level = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
    if (level != MPI_THREAD_MULTIPLE) {
        fputs("this MPI lacks MPI_THREAD_MULTIPLE\n", stderr);
        return EXIT_FAILURE;
    }
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    const int status = SUITE_RUN(tests, argc, argv);
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (!finalized)
        MPI_Finalize();
    return status;
}
