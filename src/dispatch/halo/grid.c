/* The pattern of a grid: checks and compares the ranks' axes, finds neighbours, and lists boxes. */
#include "dispatch/halo/grid.h"

#include "dispatch/validate.h"

#include <inttypes.h>

/* ---- This rank's arguments ---- */

static cohort_status validate_reach(const cohort_axis *axis, int index)
{
    static const char *const names[] = {"count", "ghosts", "ghosts", "padding", "first"};
    const size_t terms[] = {axis->count, axis->ghosts, axis->ghosts, axis->padding, axis->first};
    size_t room = MAX_COORDINATE;
    for (size_t i = 0; i < COUNT_OF(terms); room -= terms[i++])
        if (terms[i] > room)
            return REFUSE("axes[%d].%s is %zu, but first + count + 2 * ghosts + padding must be "
                          "less than 2^62",
                          index, names[i], terms[i]);
    return COHORT_OK;
}

static cohort_status lay_out_field(struct pattern *pattern, const cohort_axis *axes, int axis_count,
                                   struct point point)
{
    size_t points = 1;
    for (int i = 0; i < MAX_AXES; i++) {
        pattern->strides[i] = points;
        if (i >= axis_count)
            continue;
        TRY(validate_reach(&axes[i], i));
        const size_t length = axes[i].count + 2 * axes[i].ghosts + axes[i].padding;
        if (overflows(points, length, &points) || points_overflow(points, point))
            return REFUSE("axes[%d] has %zu points with its ghosts and padding, so a field "
                          "overflows the address space",
                          i, length);
    }
    pattern->field_points = points;
    return COHORT_OK;
}

static cohort_status validate(const cohort_axis *axes, int axis_count, cohort_stencil stencil)
{
    if (axis_count < 1 || axis_count > MAX_AXES)
        return REFUSE("axis_count is %d, but a grid has 1 to %d axes", axis_count, MAX_AXES);
    if (!axes)
        return REFUSE("axes is NULL, but axis_count is %d", axis_count);
    if (stencil != COHORT_STAR && stencil != COHORT_BOX)
        return REFUSE("stencil is %d, which is neither COHORT_STAR nor COHORT_BOX", (int)stencil);
    return COHORT_OK;
}

/* ---- What all ranks must share ---- */

static const char *stencil_name(int64_t stencil)
{
    return stencil == COHORT_STAR ? "COHORT_STAR" : "COHORT_BOX";
}

static cohort_status compare_axes(const char *name, const int64_t *first, const int64_t *own,
                                  int rank)
{
    for (int axis = 0; axis < MAX_AXES; axis++)
        if (first[axis] != own[axis])
            return REFUSE("rank 0 passed axes[%d].%s = %" PRId64 ", but rank %d passed %" PRId64,
                          axis, name, first[axis], rank, own[axis]);
    return COHORT_OK;
}

static cohort_status compare(const struct grid *first, const struct grid *own, int rank)
{
    if (first->axis_count != own->axis_count)
        return REFUSE("rank 0 passed axis_count %d, but rank %d passed %d", (int)first->axis_count,
                      rank, (int)own->axis_count);
    if (first->stencil != own->stencil)
        return REFUSE("rank 0 passed stencil %s, but rank %d passed %s",
                      stencil_name(first->stencil), rank, stencil_name(own->stencil));
    TRY(compare_axes("ghosts", first->ghosts, own->ghosts, rank));
    return compare_axes("periodic", first->periodic, own->periodic, rank);
}

static cohort_status agree(const struct grid *grid, const cohort_group *group)
{
    struct grid first = *grid;
    TRY_MPI(MPI_Bcast, &first, sizeof first, MPI_BYTE, 0, group->control);
    return error_share(compare(&first, grid, group->layout.rank), group->control);
}

/* ---- The pattern ---- */

static cohort_status list_neighbours(struct pattern *pattern, const struct grid *grid,
                                     const struct domain *own, const struct letters *neighbours,
                                     const cohort_group *group)
{
    const struct domain_letter *items = neighbours->items.data;
    TRY(pattern_reserve(pattern, neighbours->count));
    for (size_t i = 0; i <= neighbours->count; i++) {
        const struct domain *other = i < neighbours->count ? &items[i].domain : own;
        TRY(grid_list_points(grid, own, other, pattern->strides,
                             pattern_add(pattern, (int)other->rank, group)));
    }
    return COHORT_OK;
}

cohort_status pattern_of_grid(struct pattern *pattern, const cohort_axis *axes, int axis_count,
                              cohort_stencil stencil, struct point point, cohort_group *group)
{
    cohort_status status = validate(axes, axis_count, stencil);
    if (status == COHORT_OK)
        status = lay_out_field(pattern, axes, axis_count, point);
    TRY(error_agree(status, group->control));

    struct grid grid = {.axis_count = axis_count, .stencil = stencil};
    struct domain own = {.rank = group->layout.rank};
    for (int i = 0; i < MAX_AXES; i++) {
        const cohort_axis axis = i < axis_count ? axes[i] : (cohort_axis){.count = 1};
        grid.ghosts[i] = (int64_t)axis.ghosts;
        grid.periodic[i] = axis.periodic != 0;
        own.first[i] = (int64_t)axis.first;
        own.counts[i] = (int64_t)axis.count;
    }
    TRY(agree(&grid, group));

    struct letters neighbours = LETTERS_OF(struct domain_letter);
    status = grid_find_neighbours(&grid, &own, group, &neighbours);
    if (status == COHORT_OK)
        status = pattern_agree(pattern, list_neighbours(pattern, &grid, &own, &neighbours, group),
                               point, group);
    letters_free(&neighbours);
    return status;
}
