/* Unusual, but correct, ways to end. The script names the one test to run. */
#include "harness.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 3 };

static void start_mpi(void)
{
    int level = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    EXPECT_EQUAL(level, MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
}

static void on_threads(void *(*run)(void *), void *const arguments[THREADS])
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT_EQUAL(pthread_create(&threads[i], NULL, run, arguments[i]), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void *make_groups(void *parent)
{
    for (int i = 0; i < 25; i++) {
        cohort_group *group = NULL;
        EXPECT_OK(cohort_group_split(parent, 0, 0, NULL, &group));
    }
    return NULL;
}

/* Under check=all, the end of each group waits for its ranks. */
static void groups_that_threads_made_at_once_end_in_one_order(void)
{
    start_mpi();
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, "check=all", &world));
    cohort_group *parents[THREADS];
    for (int i = 0; i < THREADS; i++)
        EXPECT_OK(cohort_group_split(world, 0, 0, NULL, &parents[i]));
    on_threads(make_groups, (void *const[]){parents[0], parents[1], parents[2]});
    EXPECT_OK(cohort_finalize(&world));
    MPI_Finalize();
}

static void *make_instances(void *comm)
{
    for (int i = 0; i < 12; i++) {
        cohort_group *instance = NULL;
        EXPECT_OK(cohort_init(*(MPI_Comm *)comm, NULL, &instance));
    }
    return NULL;
}

static void instances_that_threads_made_at_once_end_in_one_order(void)
{
    start_mpi();
    MPI_Comm comms[THREADS];
    for (int i = 0; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    on_threads(make_instances, (void *const[]){&comms[0], &comms[1], &comms[2]});
    EXPECT_EQUAL(MPI_Finalize(), MPI_SUCCESS);
}

static int threads_of_cohort(void)
{
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *thread = NULL; threads && (thread = readdir(threads));) {
        char text[512];
        snprintf(text, sizeof text, "/proc/self/task/%s/comm", thread->d_name);
        FILE *name = fopen(text, "r");
        count += name && fgets(text, sizeof text, name) && strstr(text, "cohort-");
        if (name)
            fclose(name);
    }
    if (threads)
        closedir(threads);
    return count;
}

static void no_thread_outlives_mpi_finalize(void)
{
    start_mpi();
    cohort_group *group = NULL;
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &world));
    EXPECT_OK(cohort_group_split(world, 0, 0, NULL, &group));
    EXPECT_EQUAL(threads_of_cohort(), 1);
    MPI_Finalize();
    /* A joined thread is listed a little longer. */
    for (int tries = 0; tries < 500 && threads_of_cohort() > 0; tries++)
        sleep_microseconds(10000);
    EXPECT_EQUAL(threads_of_cohort(), 0);
    EXPECT_OK(cohort_finalize(&world));
}

static int callbacks_run;

static int finalize_if_given(MPI_Comm comm, int key, void *instance, void *unused)
{
    (void)comm, (void)key, (void)unused;
    if (instance)
        EXPECT_OK(cohort_finalize(instance));
    callbacks_run++;
    return MPI_SUCCESS;
}

static void at_mpi_finalize(cohort_group **instance)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, finalize_if_given, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, instance);
}

/* One library sets its attribute before cohort_init, and one after. */
static void a_callback_in_mpi_finalize_may_finalize_cohort(void)
{
    start_mpi();
    cohort_group *instances[2] = {NULL, NULL};
    at_mpi_finalize(NULL);
    at_mpi_finalize(&instances[0]);
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &instances[0]));
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &instances[1]));
    at_mpi_finalize(&instances[1]);
    EXPECT_EQUAL(MPI_Finalize(), MPI_SUCCESS);
    EXPECT_EQUAL(callbacks_run, 3);
    EXPECT(!instances[0] && !instances[1]);
}

static void *carry_on(void *unused)
{
    (void)unused;
    sleep_microseconds(world_rank == 0 ? 1000000 : 0);
    const bool is_fine = cohort_barrier(world, cohort_now()) == COHORT_OK;
    exit(is_fine && cohort_finalize(&world) == COHORT_OK && MPI_Finalize() == MPI_SUCCESS
             ? EXIT_SUCCESS
             : EXIT_FAILURE);
}

/* /proc then shows the process as a zombie. */
static void a_rank_whose_first_thread_has_ended_is_alive(void)
{
    start_mpi();
    EXPECT_OK(cohort_init(MPI_COMM_WORLD, NULL, &world));
    pthread_t thread;
    if (EXPECT_EQUAL(pthread_create(&thread, NULL, carry_on, NULL), 0))
        pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(groups_that_threads_made_at_once_end_in_one_order),
        TEST(instances_that_threads_made_at_once_end_in_one_order),
        TEST(no_thread_outlives_mpi_finalize),
        TEST(a_callback_in_mpi_finalize_may_finalize_cohort),
        TEST(a_rank_whose_first_thread_has_ended_is_alive),
    };
    if (argc != 2) {
        fputs("usage: endings TEST\n", stderr);
        return 2;
    }
    return SUITE_RUN(tests, argc, argv);
}
