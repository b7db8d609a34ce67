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
