/* The patterns of halos, whose one field is `recv`. On a GPU, an update runs the kernels that pack
 * and unpack, and a reduction those that pack and combine. */
#include "tools/info/check/patterns.h"

#include "base/util.h"
#include "tools/info/check/fail.h"

#include <stdlib.h>

/* The doubles of a point. Long points keep the lists of points short, and so quick to make. */
enum { POINT = 16 };

/* The most points in a field. Half are ghosts: 256 KiB, as in a solver's halo. */
enum { MAX_POINTS = 4096 };

static void update(const struct trial *trial, cohort_when when)
{
    cohort_halo_update((void *[]){trial->recv}, 1, trial->halo, when);
}

static void reduce(const struct trial *trial, cohort_when when)
{
    cohort_halo_reduce((void *[]){trial->recv}, 1, COHORT_SUM, trial->halo, when);
}

/* The value of the rank at `step`, in the same part of `point` as `index` is of its own. */
static double value_at(const struct trial *trial, int step, size_t point, size_t index)
{
    return value_of(trial, rank_at(trial, step), point * POINT + index % POINT);
}

/* ---- A grid that is periodic in x and y. Each rank has ROWS whole rows, framed by ghosts. ---- */

enum { ROWS = 2, FRAMED_ROWS = ROWS + 2 };

static void prepare_grid(struct trial *trial, size_t count)
{
    const size_t width = max_size(min_size(count / POINT, MAX_POINTS) / FRAMED_ROWS, 3) - 2;
    trial->block = width;
    trial->recv_count = (width + 2) * FRAMED_ROWS * POINT;
    trial->moved_count = trial->recv_count - width * ROWS * POINT;
    const cohort_axis axes[] = {
        {.count = width, .ghosts = 1, .periodic = 1},
        {.first = (size_t)trial->rank * ROWS, .count = ROWS, .ghosts = 1, .periodic = 1}};
    cohort_halo_grid(axes, 2, COHORT_BOX, POINT, COHORT_F64, trial->group, &trial->halo);
}

static double after_grid_update(const struct trial *trial, size_t index)
{
    const size_t width = trial->block, pitch = width + 2;
    const size_t x = index / POINT % pitch, y = index / POINT / pitch;
    const size_t own_x = x == 0 ? width : x > width ? 1 : x;
    const size_t own_y = y == 0 ? ROWS : y > ROWS ? 1 : y;
    return value_at(trial, (y > ROWS) - (y == 0), own_y * pitch + own_x, index);
}

/* The sum of column `x` of a row, and of the ghosts in that row which stand for it. */
static double sum_in_row(const struct trial *trial, int step, size_t y, size_t x, size_t index)
{
    const size_t width = trial->block, row = y * (width + 2);
    return value_at(trial, step, row + x, index) +
           (x == width ? value_at(trial, step, row, index) : 0) +
           (x == 1 ? value_at(trial, step, row + width + 1, index) : 0);
}

static double after_grid_reduce(const struct trial *trial, size_t index)
{
    const size_t width = trial->block, pitch = width + 2;
    const size_t x = index / POINT % pitch, y = index / POINT / pitch;
    if (x == 0 || x > width || y == 0 || y > ROWS)
        return value_of(trial, trial->rank, index);
    return sum_in_row(trial, 0, y, x, index) + (y == ROWS ? sum_in_row(trial, 1, 0, x, index) : 0) +
           (y == 1 ? sum_in_row(trial, -1, ROWS + 1, x, index) : 0);
}

/* ---- A mesh whose points are dealt out like cards. A rank has as many ghosts as points: those of
 * its two neighbours in turn, from the last to the first. ---- */

static int step_to_owner(size_t ghost)
{
    return ghost % 2 ? -1 : 1;
}

static void prepare_mesh(struct trial *trial, size_t count)
{
    const size_t points = max_size(min_size(count / POINT, MAX_POINTS) / 2, 2);
    trial->block = points;
    trial->moved_count = points * POINT;
    trial->recv_count = 2 * trial->moved_count;
    int64_t *owned = allocate_or_fail(2 * points * sizeof *owned), *ghosts = owned + points;
    for (size_t i = 0; i < points; i++) {
        owned[i] = (int64_t)i * trial->size + trial->rank;
        ghosts[i] = (int64_t)(points - 1 - i) * trial->size + rank_at(trial, step_to_owner(i));
    }
    cohort_halo_mesh(owned, points, ghosts, points, POINT, COHORT_F64, trial->group, &trial->halo);
    free(owned);
}

static double after_mesh_update(const struct trial *trial, size_t index)
{
    const size_t points = trial->block, point = index / POINT;
    if (point < points)
        return value_of(trial, trial->rank, index);
    const size_t ghost = point - points;
    return value_at(trial, step_to_owner(ghost), points - 1 - ghost, index);
}

static double after_mesh_reduce(const struct trial *trial, size_t index)
{
    const size_t points = trial->block, point = index / POINT;
    const double own = value_of(trial, trial->rank, index);
    if (point >= points)
        return own;
    const size_t ghost = points - 1 - point;
    return own + value_at(trial, -step_to_owner(ghost), points + ghost, index);
}

const struct pattern pattern_grid_update = {prepare_grid, update, after_grid_update,
                                            .is_in_place = true};
const struct pattern pattern_grid_reduce = {prepare_grid, reduce, after_grid_reduce,
                                            .is_in_place = true};
const struct pattern pattern_mesh_update = {prepare_mesh, update, after_mesh_update,
                                            .is_in_place = true};
const struct pattern pattern_mesh_reduce = {prepare_mesh, reduce, after_mesh_reduce,
                                            .is_in_place = true};
