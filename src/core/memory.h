/* The memory that cohort_alloc has given to a group. */
#pragma once

#include "core/group.h"
#include "device/memory.h"

struct memory {
    struct attachment attachment;
    cohort_group *group;
    char *data; /* what the program has; never NULL, and unlike any other's, even without bytes */
    struct allocation host; /* its size and number hold for device memory too */
    struct device_memory device;
    bool is_registered; /* with NCCL, on every rank that has bytes */
    bool is_in_doubt;   /* a call has failed, and MPI or a kernel may still use it */
};

/* Collective: succeeds on all ranks or on none. Only a rank with a GPU may ask for bytes on one. */
cohort_status memory_create(cohort_group *group, size_t bytes, cohort_memory where, void **data);

/* The group's memory that starts at `data` or holds it; else NULL. */
struct memory *memory_find(const cohort_group *group, const void *data);

/* Waits for no peer, but for the work on the GPU. */
void memory_release(struct memory *memory);
