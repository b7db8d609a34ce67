/* A halo, and its two calls. An update sends own points and receives ghosts; a reduction does the
 * reverse, and combines first this rank's own ghosts and then the neighbours', by rising rank. */
#pragma once

#include "dispatch/halo/pattern.h"
#include "dispatch/plan.h"

struct cohort_halo {
    struct attachment attachment;
    cohort_group *group;
    int number;
    int holders; /* the program, and each plan that has it */
    cohort_type type;
    size_t elements, point_bytes; /* of each point */
    struct pattern pattern;
    size_t moved_points;           /* to and from other ranks, in one field */
    size_t longest_list;           /* of those, to or from one rank */
    enum route route;              /* of host memory */
    struct halo_run *runs;         /* as many as were ever under way at once */
    struct halo_device *on_device; /* NULL on a rank without a GPU */
};

/* Local. Takes over the pattern, even if it fails. The caller makes sure that all ranks number it,
 * or none. */
cohort_status halo_create(cohort_group *group, struct pattern *pattern, size_t elements,
                          cohort_type type, cohort_halo **halo);

/* The last holder frees it. */
void halo_release(cohort_halo *halo);

/* The steps of METHOD_HALO. Only the first two read the call's `fields`. */
cohort_status halo_plan(struct plan *plan);
cohort_status halo_start(struct plan *plan);
cohort_status halo_test(struct plan *plan, bool *done);
cohort_status halo_wait(struct plan *plan);

/* Does that side of the call have this rank's own points, rather than its ghosts? */
static ALWAYS_INLINE bool halo_side_is_own(enum call_kind kind, enum side side)
{
    return (kind == CALL_HALO_UPDATE) == (side == SEND);
}

/* The points that a call of this kind sends to the neighbour, or receives from it. */
static inline const struct points *halo_points(const struct neighbour *neighbour,
                                               enum call_kind kind, enum side side)
{
    return halo_side_is_own(kind, side) ? &neighbour->own : &neighbour->ghosts;
}
