/* Which ghosts of one rank, the reader, are points of another, the owner.
 *
 * A periodic axis repeats the owner's domain, and each of these images gives one box where it meets
 * a window of the reader's array. For COHORT_BOX the one window is the whole array. For COHORT_STAR
 * there is one for each axis: the reader's own points, widened along that axis alone. Windows share
 * only those own points, so no ghost is listed twice. */
#include "dispatch/halo/grid.h"
#include "dispatch/validate.h"

#include <limits.h>

/* The images that meet a window along one axis, in places of the reader's array. */
struct images {
    int64_t low, high; /* the window */
    int64_t start, count;
};

static int window_count(const struct grid *grid)
{
    return grid->stencil == COHORT_STAR ? (int)grid->axis_count : 1;
}

static struct images images_along(const struct grid *grid, const struct domain *reader,
                                  const struct domain *owner, int window, int axis)
{
    const int64_t margin = grid->stencil == COHORT_STAR && axis != window ? grid->ghosts[axis] : 0;
    const int64_t width = owner->counts[axis];
    struct images images = {margin, grid_length(grid, reader, axis) - margin,
                            owner->first[axis] - reader->first[axis] + grid->ghosts[axis], 0};
    if (images.low == images.high || domain_is_empty(owner))
        return images;
    /* An image that starts before this ends before the window. */
    const int64_t earliest = images.low - width + 1;
    if (grid->periodic[axis])
        images.start = earliest + grid_wrap(grid, axis, images.start - earliest);
    if (images.start >= earliest && images.start < images.high)
        images.count =
            grid->periodic[axis] ? (images.high - 1 - images.start) / grid->extents[axis] + 1 : 1;
    return images;
}

/* Gives the number of boxes, which is at most that of the reader's points. */
static size_t find_images(const struct grid *grid, const struct domain *reader,
                          const struct domain *owner, int window, struct images images[MAX_AXES])
{
    size_t count = 1;
    for (int axis = 0; axis < MAX_AXES && count; axis++) {
        images[axis] = images_along(grid, reader, owner, window, axis);
        count *= (size_t)images[axis].count;
    }
    return count;
}

bool grid_reads(const struct grid *grid, const struct domain *reader, const struct domain *owner)
{
    struct images images[MAX_AXES];
    for (int window = 0; window < window_count(grid); window++)
        if (find_images(grid, reader, owner, window, images))
            return true;
    return false;
}

/* One direction between two ranks, as one of them lists it. */
struct listing {
    const struct domain *reader, *owner;
    bool is_for_reader;
    const size_t *strides; /* of that rank's array */
    struct points *points;
};

/* `index` numbers the window's boxes, with axis 0 fastest. */
static void add_box(const struct grid *grid, const struct listing *listing,
                    const struct images images[MAX_AXES], size_t index)
{
    struct box box = {0};
    size_t count = 1;
    bool is_ghost = listing->reader->rank != listing->owner->rank;
    for (int axis = 0; axis < MAX_AXES; index /= (size_t)images[axis++].count) {
        const struct images *along = &images[axis];
        const int64_t start =
            along->start + (int64_t)(index % (size_t)along->count) * grid->extents[axis];
        const int64_t end = start + listing->owner->counts[axis];
        const int64_t low = start > along->low ? start : along->low;
        const int64_t high = end < along->high ? end : along->high;
        const int64_t place = listing->is_for_reader ? low : low - start + grid->ghosts[axis];
        box.first += (size_t)place * listing->strides[axis];
        count *= box.counts[axis] = (size_t)(high - low);
        is_ghost = is_ghost || start != grid->ghosts[axis];
    }
    if (is_ghost) {
        listing->points->boxes[listing->points->box_count++] = box;
        listing->points->count += count;
    }
}

static cohort_status list(const struct grid *grid, struct listing listing)
{
    struct images images[MAX_AXES][MAX_AXES];
    size_t counts[MAX_AXES] = {0}, total = 0;
    for (int window = 0; window < window_count(grid); window++) {
        counts[window] = find_images(grid, listing.reader, listing.owner, window, images[window]);
        if ((total += counts[window]) > INT_MAX)
            return REFUSE("the ghosts of rank %d wrap around the periodic grid so often that they "
                          "hold more than %d copies of a rank's points; pass fewer ghosts",
                          (int)listing.reader->rank, INT_MAX);
    }
    if (total && !(listing.points->boxes = allocate(total, sizeof(struct box))))
        return COHORT_ERR_MEMORY;
    for (int window = 0; window < window_count(grid); window++)
        for (size_t index = 0; index < counts[window]; index++)
            add_box(grid, &listing, images[window], index);
    return COHORT_OK;
}

cohort_status grid_list_points(const struct grid *grid, const struct domain *own,
                               const struct domain *other, const size_t strides[MAX_AXES],
                               struct neighbour *neighbour)
{
    TRY(list(grid, (struct listing){own, other, true, strides, &neighbour->ghosts}));
    return list(grid, (struct listing){other, own, false, strides, &neighbour->own});
}
