/* The device memory that cohort_alloc gives. These calls may wait for every kernel on the GPU, so
 * they run on a helper thread and drive MPI meanwhile. Any GPU may be current. */
#pragma once

#include "device/nccl.h"

struct device_memory {
    void *data; /* NULL if there is none; the calls that end it then do nothing */
    size_t bytes;
    int ordinal;
    bool is_from_nccl;
    void *registration;
    struct device_memory *next_registered; /* with the same route */
};

/* The caller sets `bytes`, which is not 0, and `ordinal`. */
cohort_status device_memory_allocate(struct device_memory *memory, struct waiter *waiter);

/* The same from NCCL's allocator, and registered. After a failure it must still be freed. */
cohort_status device_memory_allocate_registered(struct device_memory *memory,
                                                struct nccl_route *route);

/* Waits for the GPU's work, and ends any registration. `route` may be NULL if there is none. */
void device_memory_retire(struct device_memory *memory, struct nccl_route *route,
                          struct waiter *waiter);

/* Of retired memory. Without a `waiter` it blocks. After device_note_failure the GPU's work may
 * never finish, so both calls then leave the memory to the end of the process. */
void device_memory_free(struct device_memory *memory, struct waiter *waiter);
