/* NCCL's allocator, and registered buffers. */
#include "gpusim/rules/scenario.h"

#if NCCL_VERSION_CODE >= 21900
static void *buffer, *handle;

static void allocate_buffer(void)
{
    OK(ncclMemAlloc(&buffer, sizeof(int)));
}

static void register_buffer(void)
{
    allocate_buffer();
    OK(ncclCommRegister(world, buffer, sizeof(int), &handle));
}

static void free_buffer(void)
{
    ncclMemFree(buffer);
}

CASE(nccl_memory_is_device_memory_of_its_own_kind)
{
    start_ranks(1);
    allocate_buffer();
    struct cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, buffer));
    GIVES(attributes.type, cudaMemoryTypeDevice);
    GIVES(cudaFree(buffer), cudaErrorInvalidValue);
    GIVES(ncclMemFree(cell), ncclUnhandledCudaError);
    OK(ncclMemFree(buffer));
    OK(ncclMemAlloc(&buffer, 0));
    GIVES(buffer, NULL);
    GIVES(ncclMemAlloc(&buffer, (size_t)1 << 50), ncclUnhandledCudaError);
}

CASE(registrations_are_checked_and_end_with_their_communicator)
{
    connect_ranks(1);
    register_buffer();
    void *other = NULL;
    GIVES(ncclCommRegister(world, buffer, 0, &other), ncclInvalidArgument);
    GIVES(ncclCommDeregister(duplicate(), handle), ncclInvalidUsage);
    gpusim_inject("register");
    GIVES(ncclCommRegister(world, buffer, 1, &other), ncclSystemError);
    GIVES(gpusim_live("registration"), 1);
    OK(ncclCommAbort(world));
    GIVES(gpusim_live("registration"), 0);
}

CASE(nccl_free_waits_for_kernels)
{
    connect_ranks(2);
    warm_up(world);
    allocate_buffer();
    if (rank == 1)
        wait_for_peer();
    OK(sum_cell(world, NULL));
    if (rank == 0) {
        GIVES(blocks(free_buffer), true);
        signal_peer();
        unblocks();
    }
    OK(cudaDeviceSynchronize());
}

CASE(nccl_free_under_a_copy)
{
    start_ranks(1);
    allocate_buffer();
    OK(cudaMemcpyAsync(buffer, cell, sizeof(int), cudaMemcpyDefault, NULL));
    free_buffer();
    cudaDeviceSynchronize();
}

CASE(freed_while_registered)
{
    connect_ranks(1);
    register_buffer();
    free_buffer();
}

CASE(registered_past_its_end)
{
    connect_ranks(1);
    ncclCommRegister(world, cell, 2 * sizeof(int), &handle);
}

CASE(deregistered_twice)
{
    connect_ranks(1);
    register_buffer();
    OK(ncclCommDeregister(world, handle));
    ncclCommDeregister(world, handle);
}

CASE(deregistered_under_a_kernel)
{
    connect_ranks(2);
    register_buffer();
    OK(ncclAllReduce(buffer, buffer, 1, ncclInt, ncclSum, world, NULL));
    ncclCommDeregister(world, handle);
}

CASE(collective_registered_on_one_rank)
{
    connect_ranks(2);
    register_buffer();
    OK(ncclBcast(rank ? buffer : cell, 1, ncclInt, 0, world, NULL));
    cudaDeviceSynchronize();
}

CASE(one_side_registered_on_one_rank)
{
    connect_ranks(2);
    register_buffer();
    void *send = buffer;
    register_buffer();
    OK(ncclAllReduce(send, rank ? buffer : cell, 1, ncclInt, ncclSum, world, NULL));
    cudaDeviceSynchronize();
}

CASE(registered_in_place_on_one_rank)
{
    connect_ranks(2);
    register_buffer();
    void *send = buffer;
    register_buffer();
    OK(ncclAllReduce(send, rank ? buffer : send, 1, ncclInt, ncclSum, world, NULL));
    cudaDeviceSynchronize();
}

CASE(message_registered_on_one_end)
{
    connect_ranks(2);
    register_buffer();
    OK(rank ? ncclSend(buffer, 1, ncclInt, 0, world, NULL)
            : ncclRecv(cell, 1, ncclInt, 1, world, NULL));
    cudaDeviceSynchronize();
}
#endif
