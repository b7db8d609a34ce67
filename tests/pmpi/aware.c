/* A CUDA-aware MPI gets whatever NCCL would not take, as the program passed it. */
#include "pmpi/collective.h"
#include "pmpi/gpu.h"

static const void *seen[2];

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names. */
#define MESSAGE int n, MPI_Datatype t, int peer, int tag, MPI_Comm comm, MPI_Request *request
INTERPOSE(PMPI_Isend, (const void *s, MESSAGE), seen[SEND] = s, s, n, t, peer, tag, comm, request)
INTERPOSE(PMPI_Irecv, (void *r, MESSAGE), seen[RECV] = r, r, n, t, peer, tag, comm, request)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

static bool cost_nothing(void)
{
    return costs[COPIES] + costs[DEVICE_ALLOCATIONS] + costs[PINNED_ALLOCATIONS] == 0;
}

static bool is_untouched(const struct party *party, enum operation operation, enum shape shape)
{
    return collective_run(party, operation, BLOCKING, shape) == FORWARDED && cost_nothing();
}

static void exchange(int variant)
{
    MPI_Datatype type = variant ? strided(2, 1) : MPI_INT;
    int *sent = ints(9);
    int *received = ints(9);
    MPI_Request requests[2];
    CALL(Irecv, received, 3, type, PREVIOUS, 0, WORLD, &requests[0]);
    CALL(Isend, sent, 3, type, NEXT, 0, WORLD, &requests[1]);
    CU_ASSERT(seen[SEND] == sent && seen[RECV] == received);
    CALL(Waitall, 2, requests, MPI_STATUSES_IGNORE);
    CALL(Sendrecv_replace, sent, 3, type, NEXT, 0, PREVIOUS, 0, WORLD, MPI_STATUS_IGNORE);
}

CASE(messages_reach_mpi_with_the_programs_own_pointers)
{
    for (int variant = 0; variant < 2; variant++)
        CU_ASSERT(replay(exchange, variant) && cost_nothing());
}

CASE(plain_collectives_still_reach_nccl)
{
    const struct party world = party_of(WORLD);
    for (enum operation operation = DO_BCAST; operation < DO_SCAN; operation++)
        CU_ASSERT(operation == DO_ALLTOALLW ||
                  (collective_run(&world, operation, BLOCKING, PLAIN) == ROUTED &&
                   costs[NCCL_CALLS] > 0));
}

CASE(non_blocking_collectives_are_not_copied)
{
    const struct party world = party_of(WORLD);
    for (enum operation operation = DO_BCAST; operation <= DO_EXSCAN; operation++)
        CU_ASSERT(collective_run(&world, operation, NON_BLOCKING, PLAIN) != DIFFERED &&
                  cost_nothing());
}

/* All collectives that the layer may route. */
static void none_is_touched(MPI_Comm comm, enum shape shape)
{
    const struct party party = party_of(comm);
    for (enum operation operation = DO_BCAST; operation <= DO_EXSCAN; operation++)
        CU_ASSERT(operation == DO_ALLTOALLW || is_untouched(&party, operation, shape));
}

CASE(derived_types_and_user_ops_go_to_mpi)
{
    none_is_touched(WORLD, DERIVED);
}

CASE(scans_and_alltoalls_in_place_go_to_mpi)
{
    const struct party world = party_of(WORLD);
    CU_ASSERT(is_untouched(&world, DO_SCAN, PLAIN));
    CU_ASSERT(is_untouched(&world, DO_EXSCAN, PLAIN));
    CU_ASSERT(is_untouched(&world, DO_ALLTOALL, IN_PLACE));
}

/* A rank with host buffers does not wait to hear of the others', which then have to join it. */
CASE(mixes_of_host_and_device_buffers_give_mpis_result_without_nccl)
{
    memories[1] = &host_memory;
    const struct party world = party_of(WORLD);
    for (enum operation operation = DO_BCAST; operation <= DO_EXSCAN; operation++)
        CU_ASSERT(collective_run(&world, operation, BLOCKING, PLAIN) != DIFFERED &&
                  costs[NCCL_CALLS] == 0);
    CU_ASSERT(is_untouched(&world, DO_ALLTOALLV, PLAIN));
    memories[1] = &own_gpu;
}

CASE(a_root_with_a_host_buffer_waits_for_no_vote)
{
    int *on_device = own_gpu.allocate(sizeof(int));
    for (int round = 1; round <= 2; round++) {
        int value = world_rank == 0 ? round : 0;
        const bool takes_device = world_rank > 0 && round == 2;
        if (world_rank > 0)
            PMPI_Barrier(WORLD);
        MPI_Bcast(takes_device ? on_device : &value, 1, MPI_INT, 0, WORLD);
        if (world_rank == 0)
            PMPI_Barrier(WORLD);
        if (takes_device)
            own_gpu.copy(&value, on_device, sizeof value);
        CU_ASSERT_EQUAL(value, round);
    }
    own_gpu.release(on_device);
}

CASE(little_used_communicators_and_shared_gpus_go_to_mpi)
{
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(WORLD, &comm);
    none_is_touched(comm, PLAIN);
    CU_ASSERT(trial_warm_up(comm, 100));
    memories[0] = memories[1] = &spare_gpu;
    /* In this one the group turns to its GPU, and finds it shared. */
    const struct party party = party_of(comm);
    CU_ASSERT_EQUAL(collective_run(&party, DO_BCAST, BLOCKING, PLAIN), FORWARDED);
    none_is_touched(comm, PLAIN);
    memories[0] = memories[1] = &own_gpu;
    MPI_Comm_free(&comm);
}

static void reduce_beside_messages(int variant)
{
    MPI_Request requests[2];
    CALL(Irecv, variant ? ints(3) : host_ints(3), 3, MPI_INT, PREVIOUS, 0, WORLD, &requests[0]);
    CALL(Allreduce, ints(3), ints(3), 3, MPI_INT, MPI_SUM, WORLD);
    CALL(Isend, host_ints(3), 3, MPI_INT, NEXT, 0, WORLD, &requests[1]);
    CALL(Waitall, 2, requests, MPI_STATUSES_IGNORE);
}

CASE(nccl_never_runs_beside_a_message_on_device_memory)
{
    for (int i = 0; i < 3; i++)
        CU_ASSERT(replay(reduce_beside_messages, i % 2) && (costs[NCCL_CALLS] == 0) == i % 2);
}
