/* The GPUs that CUDA shows to this process. Listing them makes no context. */
#pragma once

#include "cohort.h"

#include <stdbool.h>

enum { MAX_GPUS = 64, BUS_ID_CAPACITY = 16, UUID_CAPACITY = 37, GPU_ID_CAPACITY = 64 };

struct gpu {
    int ordinal;
    char id[GPU_ID_CAPACITY];     /* its entry in CUDA_VISIBLE_DEVICES; without one, its ordinal */
    char bus_id[BUS_ID_CAPACITY]; /* such as "0000:3b:00.0"; the MIG instances of a GPU share it */
    char uuid[UUID_CAPACITY];     /* without "GPU-" or "MIG-"; "" if unknown */
};

struct gpu_list {
    int count;
    struct gpu at[MAX_GPUS];
};

/* In CUDA's order, in any build. Without a driver or a GPU the list is empty, and that is no error.
 * After an error it is empty too. It starts the driver, which fixes the meaning of
 * CUDA_VISIBLE_DEVICES, and keeps children made by fork from using CUDA. */
cohort_status gpus_from_driver(struct gpu_list *gpus);

/* The same, if cohort itself can use them. In a host-only build, or without the CUDA runtime, the
 * list is empty and the driver is left alone. */
cohort_status gpus_visible(struct gpu_list *gpus);

/* Keeps the GPUs that `ids` names, in that order. The ids are joined by commas, and are those of
 * CUDA_VISIBLE_DEVICES or prefixes of UUIDs. After an error the list is unchanged. */
cohort_status gpus_select(struct gpu_list *gpus, const char *ids);

/* `bus_id` has room for BUS_ID_CAPACITY. It stays as it is for the ordinal -1, and after an error.
 */
cohort_status gpus_find_bus_id(int ordinal, char *bus_id);

/* Such as 13000, or 0 for one that is not installed. */
void gpus_versions(int *runtime, int *driver);

/* The rest take and give ordinals, and need gpus_visible to have found a GPU. */

/* This thread's device, which is 0 until one is chosen. */
int gpus_current(void);

/* The same, but -1 until one is chosen: that is, while no context is current in this thread. */
int gpus_chosen(void);

/* Whether the process has a context on it. That shows no choice, since MPI_Init may leave one on
 * every GPU. */
bool gpus_in_use(int ordinal);

/* Whether a context on it locks other processes out. */
bool gpus_is_exclusive(int ordinal);

/* Makes it this thread's device. */
cohort_status gpus_use(int ordinal);
