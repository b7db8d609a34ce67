/* Which points of a field go to which neighbour. It is worked out once, when the halo is made. */
#pragma once

#include "core/group.h"

enum { MAX_AXES = 4 };

/* Points of a grid, taken with axis 0 fastest. An axis that the grid lacks has a count of 1. */
struct box {
    size_t first; /* the lowest corner, in points from the field's start */
    size_t counts[MAX_AXES];
};

/* Some of a field's points, in an order: a grid's box after box, or a mesh's by index. No box is
 * empty. Own points may come more than once. */
struct points {
    size_t count;
    struct box *boxes;
    int box_count;
    size_t *indices; /* NULL in a grid */
};

/* This rank's `own` points have the order of that rank's `ghosts`, and the other way round. Either
 * list may be empty. */
struct neighbour {
    int rank;
    struct points own, ghosts;
};

struct pattern {
    size_t field_points;      /* of one field, with ghosts and padding */
    size_t strides[MAX_AXES]; /* of a grid, in points */
    struct neighbour self;    /* this rank's ghosts of its own points, in boxes of equal shape */
    struct neighbour *neighbours; /* the other ranks, in rising order */
    int neighbour_count;
};

void pattern_free(struct pattern *pattern);

/* What a field holds at each point. */
struct point {
    size_t elements;
    cohort_type type;
};

struct mesh {
    const int64_t *owned, *ghosts;
    size_t owned_count, ghost_count;
};

cohort_status point_validate(struct point point);

/* These three are collective, and fail on all ranks or as senders_exchange does. The point is
 * valid. The pattern starts zeroed, and is the caller's to free even then. */
cohort_status point_compare(struct point point, const cohort_group *group);
cohort_status pattern_of_grid(struct pattern *pattern, const cohort_axis *axes, int axis_count,
                              cohort_stencil stencil, struct point point, cohort_group *group);
cohort_status pattern_of_mesh(struct pattern *pattern, const struct mesh *mesh, struct point point,
                              cohort_group *group);

/* ---- For the makers of patterns ---- */

/* Can memory not hold so many points? */
bool points_overflow(size_t count, struct point point);

/* Makes room for `count` neighbours. */
cohort_status pattern_reserve(struct pattern *pattern, size_t count);

/* `self` for this rank's own number, and otherwise the next neighbour. */
struct neighbour *pattern_add(struct pattern *pattern, int rank, const cohort_group *group);

/* Collective: ends the making, where `status` is this rank's verdict. */
cohort_status pattern_agree(const struct pattern *pattern, cohort_status status, struct point point,
                            const cohort_group *group);
