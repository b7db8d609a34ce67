/* The staged route: device data passes in pieces through pinned memory and a host route, so MPI
 * never sees a device pointer. One piece is copied while another travels. */
#ifndef STAGED_STAGING_H
#define STAGED_STAGING_H

#include "core/group.h"

/* Two slots for each side, so that a side's slot is `2 * side + parity`. */
enum { STAGING_SLOT_BYTES = 1 << 20, STAGING_SLOTS = DEVICE_MARKS };

/* `ordinal` is -1 on a rank without a GPU, which still takes part. */
cohort_status staging_open(cohort_group *group, int ordinal);
void staging_close(cohort_group *group);

/* `kinds` tells where each side's buffer lies. Device work must be ordered by device_follow. */
cohort_status staging_run(cohort_group *group, const struct call *call,
                          const enum memory_kind kinds[2]);

/* `tag` keeps messages apart from the blocks of collectives. */
cohort_status staging_transfer(cohort_group *group, const struct transfers *list,
                               const enum memory_kind kinds[2], int tag);

static inline char *staging_slot(const cohort_group *group, enum side side, size_t parity)
{
    return group->staging + (2 * (size_t)side + parity % 2) * STAGING_SLOT_BYTES;
}

/* A copy to or from a buffer of the given kind. It is done once a later mark has been awaited. */
cohort_status staging_copy(cohort_group *group, void *to, const void *from, size_t bytes,
                           enum memory_kind kind);
cohort_status staging_mark(cohort_group *group, enum side side, size_t parity,
                           enum memory_kind kind);
cohort_status staging_await(cohort_group *group, enum side side, size_t parity,
                            enum memory_kind kind);

#endif
