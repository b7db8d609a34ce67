/* Opens and closes a group's routes. The ranks agree here on any fallback. */
#pragma once

#include "core/group.h"

enum fallback {
    FALLBACK_NO_WINDOW = 1,
    FALLBACK_GPU_LAYOUT = 2,
    FALLBACK_NCCL_FAILED = 4,
    FALLBACK_OP = 8,
    FALLBACK_MIXED_MEMORY = 16,
    FALLBACK_ORDINARY_MEMORY = 32,
    FALLBACK_NO_OVERLAP = 64
};

/* A warning from one rank, the first time that the instance meets this kind of fallback. */
PRINTF_LIKE(3)
void routes_announce(const cohort_group *group, enum fallback fallback, const char *format, ...);

/* Collective. NCCL comes afterwards; see core/nccl_start.h. */
cohort_status routes_open(cohort_group *group, struct comm_source source, bool may_share_memory);
void routes_close(cohort_group *group);

/* Every rank calls it, before any call that may have device memory. */
void routes_expect_device_memory(cohort_group *group);

/* Local: gives the staged route a GPU, or with -1 none. */
cohort_status routes_open_staging(cohort_group *group, int ordinal);

/* Takes NCCL from the group and from the watchdog. */
struct nccl_route *routes_take_nccl(cohort_group *group);
