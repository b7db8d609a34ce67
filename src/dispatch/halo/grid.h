/* A grid that is being made into a pattern. It always has MAX_AXES axes: one that the caller leaves
 * out holds a single point. */
#pragma once

#include "dispatch/halo/pattern.h"
#include "dispatch/senders.h"

/* No array reaches further, so the sum of two coordinates cannot overflow. */
#define MAX_COORDINATE (INT64_MAX / 2)

/* What all ranks share. */
struct grid {
    int64_t axis_count, stencil;
    int64_t ghosts[MAX_AXES], periodic[MAX_AXES];
    int64_t extents[MAX_AXES];
};

/* The points that one rank owns. */
struct domain {
    int64_t rank;
    int64_t first[MAX_AXES], counts[MAX_AXES];
};

static inline bool domain_is_empty(const struct domain *domain)
{
    for (int axis = 0; axis < MAX_AXES; axis++)
        if (domain->counts[axis] == 0)
            return true;
    return false;
}

/* Of the domain's array, with its ghosts but without padding. */
static inline int64_t grid_length(const struct grid *grid, const struct domain *domain, int axis)
{
    return domain->counts[axis] + 2 * grid->ghosts[axis];
}

/* The coordinate in 0 .. extent - 1 that stands for `x` on a periodic axis. */
static inline int64_t grid_wrap(const struct grid *grid, int axis, int64_t x)
{
    const int64_t rest = x % grid->extents[axis];
    return rest < 0 ? rest + grid->extents[axis] : rest;
}

/* ---- grid_boxes.c ---- */

/* Has `reader` ghosts of any points of `owner`, another rank? */
bool grid_reads(const struct grid *grid, const struct domain *reader, const struct domain *owner);

/* Fills in the points that this rank, with the domain `own`, and `other` have of each other. */
cohort_status grid_list_points(const struct grid *grid, const struct domain *own,
                               const struct domain *other, const size_t strides[MAX_AXES],
                               struct neighbour *neighbour);

/* ---- grid_search.c ---- */

struct domain_letter {
    int peer, unused;
    struct domain domain;
};

/* Collective: fills in the extents, and gives the domains of this rank's neighbours, by rising
 * rank. Domains that overlap are an error on all ranks. */
cohort_status grid_find_neighbours(struct grid *grid, const struct domain *own, cohort_group *group,
                                   struct letters *neighbours);
