/* When and how a group that `awaits_nccl` gets it. The calls do nothing for any other group. Where
 * NCCL cannot serve they announce why, and fail only under backend=nccl. */
#pragma once

#include "core/group.h"

/* Collective: starts NCCL on each rank's GPU. */
cohort_status group_start_nccl(cohort_group *group);

/* Collective, for a new group: the same, unless nccl_start=lazy. */
cohort_status group_offer_nccl(cohort_group *group);

/* Collective over the parent: gives a new group a split of the parent's communicator, where it can.
 * `child` is NULL on a rank without one. After an error the parent has lost NCCL. */
cohort_status group_split_nccl(cohort_group *parent, cohort_group *child, int color);
