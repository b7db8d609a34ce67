/* What the layer keeps for the program's communicators. It needs three ranks or more. */
#include "base/util.h"
#include "pmpi/trial.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { PATIENCE = 200, CAP = 32, CALLS_FOR_A_GROUP = 32 };

static MPI_Comm copy_of_world(void)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return comm;
}

static enum outcome try_on(MPI_Comm comm, enum kind kind, int count)
{
    struct trial trial = trial_of_ints(kind, count);
    trial.comm = comm;
    trial.root = 0;
    return trial_run(&trial);
}

/* The windows of shared memory that this process has mapped. */
static int windows(void)
{
    int count = 0;
    char line[512];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps))
        count += strstr(line, "/dev/shm/cohort-") != NULL;
    if (maps)
        fclose(maps);
    return count;
}

static void short_lived_communicators_get_no_group(void)
{
    const int before = windows();
    for (int i = 0; i < 300; i++) {
        MPI_Comm comm = copy_of_world();
        int sum = 1;
        trial_watch(comm);
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        CU_ASSERT(sum == world_size && trial_watch(comm) == 1);
        MPI_Comm_free(&comm);
    }
    CU_ASSERT_EQUAL(windows(), before);
}

static void one_large_call_earns_a_group(void)
{
    MPI_Comm comm = copy_of_world();
    CU_ASSERT_NOT_EQUAL(try_on(comm, BCAST, 1 << 19), DIFFERED);
    CU_ASSERT_EQUAL(try_on(comm, ALLREDUCE, 1), ROUTED);
    MPI_Comm_free(&comm);
}

/* Odd ranks use a derived type, whose size the layer finds another way. */
static void ranks_count_use_alike_whatever_their_types(void)
{
    struct trial trial = trial_of_ints(BCAST, 20000);
    trial.comm = copy_of_world();
    MPI_Datatype ints = MPI_DATATYPE_NULL;
    MPI_Type_dup(MPI_INT, &ints);
    if (world_rank % 2)
        trial.sides[SEND].type = trial.sides[RECV].type = ints;
    /* Each call counts twice, and the 16th asks the other ranks through MPI. */
    for (int call = 1; call <= 17; call++) {
        trial.kind = (const enum kind[]){BCAST, GATHER, SCATTER, ALLTOALL}[call % 4];
        trial.root = call % world_size;
        CU_ASSERT_EQUAL(trial_run(&trial), call <= 16 ? FORWARDED : ROUTED);
    }
    MPI_Type_free(&ints);
    MPI_Comm_free(&trial.comm);
}

static void a_split_is_routed_in_its_own_rank_order(void)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == 0, -world_rank, &comm);
    CU_ASSERT_EQUAL(trial_warm_up(comm, PATIENCE), world_rank != 0);
    for (enum kind kind = BARRIER; kind <= SCATTER; kind++)
        CU_ASSERT_EQUAL(try_on(comm, kind, 5), world_rank == 0 ? FORWARDED : ROUTED);
    MPI_Comm_free(&comm);
}

static void the_next_communicator_of_the_same_ranks_takes_the_group_over(void)
{
    int after_first = 0;
    for (int i = 0; i < 4; i++) {
        MPI_Comm comm = copy_of_world();
        CU_ASSERT(trial_warm_up(comm, PATIENCE));
        CU_ASSERT_EQUAL(try_on(comm, ALLTOALL, 3), ROUTED);
        MPI_Comm_free(&comm);
        after_first = i == 0 ? windows() : after_first;
    }
    CU_ASSERT(after_first > 0 && windows() == after_first);
}

/* Rank 0 frees first, and its peers only after they have used another communicator with it. */
static void freeing_waits_for_no_peer(void)
{
    MPI_Comm old = copy_of_world();
    CU_ASSERT(trial_warm_up(old, PATIENCE));
    if (world_rank == 0)
        MPI_Comm_free(&old);
    MPI_Comm next = copy_of_world();
    CU_ASSERT(trial_warm_up(next, PATIENCE));
    if (world_rank != 0)
        MPI_Comm_free(&old);
    CU_ASSERT_EQUAL(try_on(next, ALLGATHER, 3), ROUTED);
    MPI_Comm_free(&next);
}

/* The last rank is left out at first, so it has room when the others have none. */
static void the_ranks_agree_on_the_cap(void)
{
    const bool is_last = world_rank == world_size - 1;
    MPI_Comm some[CAP];
    for (int i = 0; i < CAP; i++) {
        MPI_Comm_split(MPI_COMM_WORLD, is_last, 0, &some[i]);
        CU_ASSERT_EQUAL(trial_warm_up(some[i], is_last ? 1 : PATIENCE), !is_last);
    }
    MPI_Comm all = copy_of_world();
    CU_ASSERT_FALSE(trial_warm_up(all, PATIENCE));
    CU_ASSERT_EQUAL(try_on(all, ALLREDUCE, 3), FORWARDED);
    MPI_Comm_free(&some[world_rank]);
    CU_ASSERT(trial_warm_up(all, PATIENCE));
    CU_ASSERT_EQUAL(try_on(all, ALLREDUCE, 3), ROUTED);
    MPI_Comm_free(&all);
    for (int i = 0; i < CAP; i++)
        if (i != world_rank)
            MPI_Comm_free(&some[i]);
}

static void an_inter_communicator_is_forwarded(void)
{
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm inter = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - world_rank % 2, 0, &inter);
    CU_ASSERT_FALSE(trial_warm_up(inter, 40));
    CU_ASSERT_EQUAL(try_on(inter, ALLREDUCE, 4), FORWARDED);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}

/* The call that earns a group comes while an MPI_Comm_idup is pending. Rank 0 begins its own only
 * after that call, if the parent is another communicator. */
static void a_communicator_in_the_making_is_never_in_the_way(void)
{
    for (int round = 0; round < 8; round++) {
        /* In an order of their own, so that no parked group can be taken over. */
        MPI_Comm work = MPI_COMM_NULL;
        MPI_Comm_split(MPI_COMM_WORLD, 0,
                       (world_rank + round / 2) % world_size * (round % 2 ? 1 : -1), &work);
        MPI_Comm parent = round % 2 ? work : MPI_COMM_WORLD;
        const bool begins_late = world_rank == 0 && parent != work;
        MPI_Comm copy = MPI_COMM_NULL;
        MPI_Request request = MPI_REQUEST_NULL;
        for (int call = 1; call < CALLS_FOR_A_GROUP; call++)
            MPI_Barrier(work);
        usleep(world_rank == round % world_size ? 2000 : 0);
        if (!begins_late)
            MPI_Comm_idup(parent, &copy, &request);
        CU_ASSERT_NOT_EQUAL(try_on(work, ALLREDUCE, 1), DIFFERED);
        if (begins_late)
            MPI_Comm_idup(parent, &copy, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        CU_ASSERT(trial_warm_up(work, PATIENCE));
        MPI_Comm_free(&copy);
        MPI_Comm_free(&work);
    }
}

static void *duplicate_world_soon(void *copy)
{
    usleep(100000);
    MPI_Comm_dup(MPI_COMM_WORLD, copy);
    return NULL;
}

/* A thread of rank 0 begins while that rank waits for the others in the call that earns a group.
 * They begin only after that call. */
static void a_communicator_that_another_thread_begins_is_never_in_the_way(void)
{
    MPI_Comm work = copy_of_world();
    MPI_Comm copy = MPI_COMM_NULL;
    for (int call = 1; call < CALLS_FOR_A_GROUP; call++)
        MPI_Barrier(work);
    if (world_rank == 0) {
        pthread_t thread;
        CU_ASSERT_EQUAL_FATAL(pthread_create(&thread, NULL, duplicate_world_soon, &copy), 0);
        MPI_Barrier(work);
        pthread_join(thread, NULL);
    } else {
        usleep(1000000);
        MPI_Barrier(work);
        MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    }
    CU_ASSERT(trial_warm_up(work, PATIENCE));
    MPI_Comm_free(&copy);
    MPI_Comm_free(&work);
}

static int copies, sum_on_delete;

static int on_copy(MPI_Comm comm, int key, void *context, void *in, void *out, int *keep)
{
    (void)comm, (void)key, (void)context, (void)in, (void)out;
    copies++;
    *keep = 0;
    return MPI_SUCCESS;
}

static int on_delete(MPI_Comm comm, int key, void *value, void *context)
{
    (void)key, (void)value, (void)context;
    return MPI_Allreduce(&(int){1}, &sum_on_delete, 1, MPI_INT, MPI_SUM, comm);
}

/* Rank 0 sets its attribute before the layer does, and the others after. */
static void the_programs_attribute_callbacks_run_as_ever(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL);
    MPI_Comm comm = copy_of_world();
    if (world_rank == 0)
        MPI_Comm_set_attr(comm, key, NULL);
    CU_ASSERT(trial_warm_up(comm, PATIENCE));
    if (world_rank != 0)
        MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&key);
    CU_ASSERT_EQUAL(copies, 0);
    CU_ASSERT_EQUAL(sum_on_delete, world_size);

    /* It is likely to get the same handle. */
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &comm);
    CU_ASSERT(trial_warm_up(comm, PATIENCE));
    CU_ASSERT_EQUAL(try_on(comm, GATHER, 2), ROUTED);
    MPI_Comm_free(&comm);
}

/* The callback's call is the first that the layer sees, and the handle is likely to be reused. */
static void a_freed_communicator_is_not_taken_for_the_next(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL);
    for (int round = 0; round < 4; round++) {
        MPI_Comm comm = copy_of_world();
        MPI_Comm_set_attr(comm, key, NULL);
        MPI_Comm_free(&comm);
        MPI_Comm_split(MPI_COMM_WORLD, world_rank / 2, -world_rank, &comm);
        int size = 0;
        MPI_Comm_size(comm, &size);
        CU_ASSERT_EQUAL(trial_warm_up(comm, PATIENCE), size > 1);
        CU_ASSERT_NOT_EQUAL(try_on(comm, GATHER, 2), DIFFERED);
        MPI_Comm_free(&comm);
    }
    MPI_Comm_free_keyval(&key);
}

static void threads_use_their_own_communicators_at_once(void)
{
    const struct trial trial = trial_of_ints(ALLREDUCE, 50);
    CU_ASSERT(trial_run_on_threads(&trial));
}

/* Libraries clean up that way, from inside MPI_Finalize. */
static int on_finalize(MPI_Comm comm, int key, void *value, void *context)
{
    (void)comm, (void)key, (void)value, (void)context;
    int sum = 0;
    MPI_Allreduce(&(int){1}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (world_rank == 0)
        printf("%d ranks met in MPI_Finalize\n", sum);
    return MPI_SUCCESS;
}

static void collectives_work_inside_finalize(void)
{
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
    CU_ASSERT_EQUAL(MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL), MPI_SUCCESS);
}

/* MPI sends so short a broadcast at once, and programs have come to count on that. */
static void the_root_of_a_first_longer_broadcast_waits_for_nobody(void)
{
    static char data[1024];
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    CU_ASSERT(trial_warm_up(comm, 100));
    data[sizeof data - 1] = (char)(world_rank == 0);
    if (world_rank > 0)
        PMPI_Barrier(MPI_COMM_WORLD);
    MPI_Bcast(data, sizeof data, MPI_CHAR, 0, comm);
    if (world_rank == 0)
        PMPI_Barrier(MPI_COMM_WORLD);
    CU_ASSERT_EQUAL(data[sizeof data - 1], 1);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(the_root_of_a_first_longer_broadcast_waits_for_nobody),
        TEST(short_lived_communicators_get_no_group),
        TEST(one_large_call_earns_a_group),
        TEST(ranks_count_use_alike_whatever_their_types),
        TEST(a_split_is_routed_in_its_own_rank_order),
        TEST(the_next_communicator_of_the_same_ranks_takes_the_group_over),
        TEST(freeing_waits_for_no_peer),
        TEST(a_communicator_in_the_making_is_never_in_the_way),
        TEST(a_communicator_that_another_thread_begins_is_never_in_the_way),
        TEST(an_inter_communicator_is_forwarded),
        TEST(the_programs_attribute_callbacks_run_as_ever),
        TEST(a_freed_communicator_is_not_taken_for_the_next),
        TEST(threads_use_their_own_communicators_at_once),
        TEST(the_ranks_agree_on_the_cap),
        TEST(collectives_work_inside_finalize),
    };
    return trial_main(tests, COUNT_OF(tests), argc, argv);
}
