/* Messages from memory of cohort_alloc's, which their receivers copy from where they lie. */
#include "collectives/harness.h"
#include "support/interpose.h"

#include <stdlib.h>

enum { BYTES = 300000, MANY = 70 };

static long sent_by_mpi;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
INTERPOSE(PMPI_Isend,
          (const void *d, int n, MPI_Datatype t, int peer, int tag, MPI_Comm c, MPI_Request *r),
          sent_by_mpi++, d, n, t, peer, tag, c, r)

static cohort_group *group;
static char *shared, *received;

static void begin(void)
{
    void *memory = NULL;
    EXPECT_OK(cohort_group_split(world, 0, 0, NULL, &group));
    EXPECT_OK(cohort_alloc(BYTES + MANY, COHORT_HOST_MEMORY, group, &memory));
    shared = memory;
    for (size_t i = 0; i < BYTES + MANY; i++)
        shared[i] = (char)mix((uint64_t)world_rank, i);
    received = allocate(MANY, BYTES);
    sent_by_mpi = 0;
}

static void end(void)
{
    cohort_group_free(&group);
    free(received);
}

/* Message `index` starts that far into its sender's memory. */
static void expect_message(int sender, size_t index)
{
    size_t wrong = 0;
    for (size_t i = 0; i < BYTES; i++)
        wrong += received[index * BYTES + i] != (char)mix((uint64_t)sender, index + i);
    EXPECT_EQUAL(wrong, 0);
}

static void a_receiver_takes_a_message_while_its_sender_sits_in_mpi(void)
{
    begin();
    cohort_request *request = NULL;
    if (world_rank == 0)
        EXPECT_OK(cohort_send(shared, BYTES, COHORT_U8, 1, group, cohort_later(&request)));
    if (world_rank == 1) {
        EXPECT_OK(cohort_recv(received, BYTES, COHORT_U8, 0, group, cohort_now()));
        expect_message(0, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_OK(cohort_wait(&request));
    EXPECT_EQUAL(sent_by_mpi, 0);
    if (world_rank == 0)
        EXPECT_ROUTE(group, "shm");
    end();
}

static void a_sender_finishes_while_its_receiver_sits_in_mpi(void)
{
    begin();
    cohort_request *request = NULL;
    if (world_rank == 1)
        EXPECT_OK(cohort_recv(received, BYTES, COHORT_U8, 0, group, cohort_later(&request)));
    if (world_rank == 0) {
        EXPECT_OK(cohort_send(shared, BYTES, COHORT_U8, 1, group, cohort_now()));
        memset(shared, 0, BYTES);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT_OK(cohort_wait(&request));
    if (world_rank == 1)
        expect_message(0, 0);
    end();
}

/* Rank 2 waits first for rank 0, which waits for rank 1, whose first send is to rank 2. */
static void a_receiver_that_waits_for_another_rank_holds_up_no_sender(void)
{
    enum { SHORT = 20000 };
    begin();
    if (world_rank == 1) {
        EXPECT_OK(cohort_send(shared, SHORT, COHORT_U8, 2, group, cohort_now()));
        EXPECT_OK(cohort_send(shared, 1, COHORT_U8, 0, group, cohort_now()));
    } else if (world_rank == 0) {
        EXPECT_OK(cohort_recv(received, 1, COHORT_U8, 1, group, cohort_now()));
        EXPECT_OK(cohort_send(received, 1, COHORT_U8, 2, group, cohort_now()));
    } else if (world_rank == 2) {
        const cohort_incoming recvs[] = {{received + SHORT, 1, 0, 0}, {received, SHORT, 1, 0}};
        EXPECT_OK(cohort_exchange(NULL, 0, recvs, 2, COHORT_U8, group, cohort_now()));
        EXPECT(received[SHORT] == (char)mix(1, 0) &&
               received[SHORT - 1] == (char)mix(1, SHORT - 1));
    }
    end();
}

static void more_messages_than_a_link_holds_arrive_in_order(void)
{
    const int next = (world_rank + 1) % world_size,
              before = (world_rank + world_size - 1) % world_size;
    begin();
    for (int round = 0; round < 3; round++) {
        cohort_request *requests[MANY];
        for (size_t i = 0; i < MANY; i++) {
            const cohort_outgoing send = {shared + i, BYTES, next, 0};
            const cohort_incoming recv = {received + i * BYTES, BYTES, before, 0};
            EXPECT_OK(
                cohort_exchange(&send, 1, &recv, 1, COHORT_U8, group, cohort_later(&requests[i])));
        }
        for (size_t i = 0; i < MANY; i++)
            EXPECT_OK(cohort_wait(&requests[(i + (size_t)(round * world_rank * 9)) % MANY]));
    }
    for (size_t i = 0; i < MANY; i++)
        expect_message(before, i);
    end();
}

static void a_message_of_another_size_is_an_error_and_overwrites_nothing(void)
{
    begin();
    cohort_request *request = NULL;
    if (world_rank == 0)
        EXPECT_OK(cohort_send(shared, BYTES, COHORT_U8, 1, group, cohort_later(&request)));
    if (world_rank == 1) {
        EXPECT_ERROR(cohort_recv(received, BYTES - 8, COHORT_U8, 0, group, cohort_now()),
                     COHORT_ERR_MISMATCH, "300000", "299992");
        EXPECT(memcmp(received + BYTES - 8, received + BYTES, 8) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    cohort_wait(&request);
    end();
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(a_receiver_takes_a_message_while_its_sender_sits_in_mpi),
        TEST(a_sender_finishes_while_its_receiver_sits_in_mpi),
        TEST(a_receiver_that_waits_for_another_rank_holds_up_no_sender),
        TEST(more_messages_than_a_link_holds_arrive_in_order),
        TEST(a_message_of_another_size_is_an_error_and_overwrites_nothing)};
    return RUN_IN_WORLD(tests, argc, argv);
}
