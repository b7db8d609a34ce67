/* Set-up, groups, messages, non-blocking mode and ordering in NCCL. */
#include "gpusim/rules/scenario.h"

#include <stdlib.h>

static void pass_cell(void)
{
    if (rank == 0)
        ncclSend(cell, 1, ncclInt, 1, world, NULL);
    else
        ncclRecv(cell, 1, ncclInt, 0, world, NULL);
}

static void waits_for_peer(void (*call)(void))
{
    if (rank == 0) {
        CU_ASSERT(blocks(call));
        signal_peer();
        unblocks();
    } else {
        wait_for_peer();
        call();
    }
}

CASE(init_first_uses_and_destroy_block)
{
    start_ranks(2);
    waits_for_peer(init_world);
    waits_for_peer(sum_on_world);
    waits_for_peer(pass_cell);
    waits_for_peer(destroy_world);
    GIVES(peek(cell), 3);
}

CASE(sends_are_not_buffered)
{
    connect_ranks(2);
    pass_cell();
    OK(cudaDeviceSynchronize());
    for (size_t count = 0; count < 2; count++) {
        if (rank == 0) {
            OK(ncclSend(cell, count, ncclInt, 1, world, NULL));
            CU_ASSERT(stays_busy(NULL));
            signal_peer();
        } else {
            wait_for_peer();
            OK(ncclRecv(cell, count, ncclInt, 0, world, NULL));
        }
        OK(cudaDeviceSynchronize());
    }
}

CASE(messages_grouped_on_one_end)
{
    connect_ranks(2);
    int *received = device_ints(1, 0);
    if (rank == 1)
        OK(ncclGroupStart());
    OK(ncclSend(cell, 1, ncclInt, 1 - rank, world, NULL));
    OK(ncclRecv(received, 1, ncclInt, 1 - rank, world, NULL));
    if (rank == 1)
        OK(ncclGroupEnd());
}

CASE(shortcuts)
{
    connect_ranks(2);
    if (rank == 0)
        OK(ncclAllReduce(NULL, NULL, 0, ncclInt, ncclSum, world, NULL));
    OK(cudaStreamQuery(NULL));
    GIVES(ncclSend(cell, 1, ncclInt, rank, world, NULL), ncclInvalidUsage);

    ncclComm_t alone = NULL;
    int *copy = device_ints(1, 0);
    OK(ncclCommSplit(world, rank, 0, &alone, NULL));
    OK(ncclGroupStart());
    OK(ncclAllReduce(cell, copy, 1, ncclInt, ncclSum, alone, NULL));
    OK(cudaStreamSynchronize(NULL));
    GIVES(peek(copy), rank + 1);
    OK(ncclGroupEnd());
}

CASE(bad_set_up)
{
    ncclComm_t comm = NULL;
    ncclConfig_t blank = {0};
    ncclConfig_t odd = NCCL_CONFIG_INITIALIZER;
    odd.blocking = 2;
    connect_ranks(1);
    GIVES(ncclCommInitRank(&comm, 1, id, 0), ncclRemoteError);
    OK(ncclGetUniqueId(&id));
    GIVES(ncclCommInitRank(&comm, 1, id, 1), ncclInvalidArgument);
    GIVES(ncclCommInitRankConfig(&comm, 1, id, 0, &blank), ncclInvalidArgument);
    GIVES(ncclCommInitRankConfig(&comm, 1, id, 0, &odd), ncclInvalidArgument);
}

CASE(shared_gpu)
{
    start_ranks(2);
    OK(cudaSetDevice(0));
    GIVES(ncclCommInitRank(&world, 2, id, rank), ncclInvalidUsage);
    OK(ncclCommAbort(world));
}

CASE(shared_gpu_posing_as_two_hosts)
{
    start_ranks(2);
    OK(setenv("NCCL_HOSTID", rank ? "a" : "b", 1));
    OK(cudaSetDevice(0));
    OK(ncclCommInitRank(&world, 2, id, rank));
}

CASE(differing_versions)
{
    start_ranks(2);
    OK(setenv("GPUSIM_NCCL_VERSION", rank ? "21803" : "21805", 1));
    GIVES(ncclCommInitRank(&world, 2, id, rank), ncclInvalidUsage);
}

static void connect_without_blocking(void)
{
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    start_ranks(2);
    GIVES(ncclCommInitRankConfig(&world, 2, id, rank, &config), ncclInProgress);
    GIVES(sum_cell(world, NULL), ncclInvalidArgument);
    OK(await_result(world));
}

CASE(non_blocking_calls_finish_late)
{
    connect_without_blocking();
    GIVES(sum_cell(world, NULL), ncclInProgress);
    OK(cudaDeviceSynchronize());
    GIVES(peek(cell), rank + 1);
    OK(await_result(world));
    OK(cudaDeviceSynchronize());
    GIVES(peek(cell), 3);

    ncclComm_t reversed = NULL;
    int new_rank = -1;
    OK(ncclCommSplit(world, 0, -rank, &reversed, NULL));
    GIVES(reversed, NULL);
    OK(await_result(world));
    OK(ncclCommUserRank(reversed, &new_rank));
    GIVES(new_rank, 1 - rank);

    GIVES(ncclBcast(cell, 1, ncclInt, 9, reversed, NULL), ncclInvalidArgument);
    GIVES(async_error(reversed), ncclInvalidArgument);
    GIVES(ncclCommFinalize(world), ncclInProgress);
    GIVES(ncclCommDestroy(world), ncclInvalidArgument);
    GIVES(gpusim_live("group"), 1);
}

CASE(stream_used_before_enqueue)
{
    connect_without_blocking();
    sum_cell(world, NULL);
    OK(cudaEventRecord(new_event(), NULL));
}

CASE(bad_argument_poisons_its_group)
{
    connect_ranks(2);
    OK(ncclGroupStart());
    OK(ncclGroupStart());
    OK(sum_cell(world, NULL));
    GIVES(ncclSend(cell, 1, ncclInt, 9, world, NULL), ncclInvalidArgument);
    OK(ncclGroupEnd());
    GIVES(ncclGroupEnd(), ncclInvalidArgument);
    OK(cudaStreamQuery(NULL));
    OK(sum_cell(world, NULL));
    OK(cudaDeviceSynchronize());
    GIVES(peek(cell), 3);
}

/* Rank 0 leaves a thread inside a first send that rank 1 never answers, and carries on calling. */
static void call_beside_a_stuck_thread(bool same_communicator)
{
    connect_ranks(2);
    ncclComm_t other = duplicate();
    warm_up(other);
    if (rank == 1)
        wait_for_peer();
    blocks(pass_cell);
    for (int attempt = 0; attempt < 300; attempt++) {
        OK(same_communicator ? ncclBcast(cell, 0, ncclInt, 0, world, NULL) : sum_cell(other, NULL));
        nap(100);
    }
    signal_peer();
}

CASE(two_threads_on_a_communicator)
{
    call_beside_a_stuck_thread(true);
}

CASE(two_threads_on_a_device)
{
    call_beside_a_stuck_thread(false);
}

static void launch_on_two_streams(bool ordered)
{
    connect_ranks(2);
    ncclComm_t other = duplicate();
    cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
    cudaEvent_t event = new_event();
    OK(sum_cell(world, streams[0]));
    OK(sum_cell(world, streams[1]));
    OK(cudaEventRecord(event, streams[ordered]));
    OK(cudaStreamWaitEvent(streams[2], event, 0));
    OK(sum_cell(other, streams[2]));
    OK(cudaStreamSynchronize(streams[2]));
    GIVES(peek(cell), (1 + 2) * 2 * 2);
}

CASE(ordered_communicators)
{
    launch_on_two_streams(true);
}

CASE(unordered_communicators)
{
    launch_on_two_streams(false);
}

/* Rank 1 is late for the first kernel, which must only have started before the second. */
CASE(implicit_order_lets_kernels_overlap)
{
    connect_ranks(2);
    ncclComm_t other = duplicate();
    warm_up(world);
    warm_up(other);
    cudaStream_t streams[] = {new_stream(), new_stream()};
    int *second = device_ints(1, 1);
    if (rank == 0)
        OK(sum_cell(world, streams[0]));
    OK(ncclAllReduce(second, second, 1, ncclInt, ncclSum, other, streams[1]));
    OK(cudaStreamSynchronize(streams[1]));
    GIVES(peek(second), 2);
    if (rank == 1)
        OK(sum_cell(world, streams[0]));
    OK(cudaStreamSynchronize(streams[0]));
    GIVES(peek(cell), 3);
}

static size_t free_mebibytes(void)
{
    size_t free = 0;
    size_t total = 0;
    OK(cudaMemGetInfo(&free, &total));
    return free >> 20;
}

/* Run with one multicast slot, and NCCL 2.29. */
CASE(splits_share_memory_and_multicast_slots)
{
    start_ranks(3);
    const size_t before = free_mebibytes();
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.splitShare = 1;
    OK(ncclCommInitRankConfig(&world, 3, id, rank, &config));
    GIVES(before - free_mebibytes(), 400);
    warm_up(world);
    GIVES(before - free_mebibytes(), 400 + 256);

    ncclComm_t sharing = NULL;
    ncclComm_t apart = NULL;
    config.splitShare = 0;
    OK(ncclCommSplit(world, 0, 0, &sharing, &config));
    warm_up(sharing);
    GIVES(before - free_mebibytes(), 400 + 256 + 16);
    GIVES(ncclCommSplit(sharing, 0, 0, &apart, NULL), ncclUnhandledCudaError);
}

/* The 1 is lost unless it is added last. */
static bool repeated_sums_differ(void)
{
    static const float terms[] = {1e30F, -1e30F, 1};
    connect_ranks(3);
    int *result = device_ints(1, 0);
    OK(cudaMemcpy(cell, &terms[rank], sizeof *terms, cudaMemcpyDefault));
    bool seen[2] = {false, false};
    for (int i = 0; i < 6; i++) {
        OK(ncclAllReduce(cell, result, 1, ncclFloat32, ncclSum, world, NULL));
        OK(cudaDeviceSynchronize());
        seen[peek(result) != 0] = true;
    }
    return seen[0] && seen[1];
}

CASE(the_bits_of_a_sum_vary)
{
    CU_ASSERT(repeated_sums_differ());
}

CASE(the_bits_of_a_sum_repeat)
{
    CU_ASSERT(!repeated_sums_differ());
}

CASE(an_abort_ends_the_kernels_of_all_that_share)
{
    connect_ranks(2);
    ncclComm_t other = duplicate();
    warm_up(world);
    if (rank == 0)
        OK(sum_cell(world, NULL));
    OK(ncclCommAbort(other));
    OK(cudaDeviceSynchronize());
    GIVES(peek(cell), rank ? 2 : POISONED);
}

CASE(split_of_a_busy_parent)
{
    connect_ranks(2);
    OK(sum_cell(world, NULL));
    duplicate();
}

/* Rank 1 stays away, so rank 0's thread waits in init until the abort. */
static void abort_blocked_init(bool is_grouped)
{
    start_ranks(2);
    if (rank == 1)
        return;
    GIVES(blocks(init_world), true);
    while (!__atomic_load_n(&world, __ATOMIC_SEQ_CST))
        nap(1);
    if (is_grouped)
        OK(ncclGroupStart());
    OK(ncclCommAbort(world));
    unblocks();
    OK(ncclGroupEnd());
    GIVES(gpusim_live("communicator"), 0);
}

CASE(grouped_abort_ends_a_blocked_init)
{
    abort_blocked_init(true);
}

CASE(lone_abort_of_a_blocked_init)
{
    abort_blocked_init(false);
}

CASE(use_after_destroy)
{
    connect_ranks(1);
    OK(ncclCommFinalize(world));
    GIVES(ncclCommFinalize(world), ncclInvalidArgument);
    OK(ncclCommDestroy(world));
    async_error(world);
}
