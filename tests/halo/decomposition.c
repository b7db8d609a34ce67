#include "decomposition.h"

#include "support/random.h"

#include <stdio.h>
#include <stdlib.h>

static void *zeroed(size_t count, size_t size)
{
    void *data = calloc(count + 1, size);
    if (!data)
        abort();
    return data;
}

static size_t below(uint64_t *state, size_t limit)
{
    return random_next(state) % limit;
}

static struct decomposition *begin(int size, const char *kind, uint64_t number)
{
    struct decomposition *made = zeroed(1, sizeof *made + (size_t)size * sizeof *made->parts);
    made->size = size;
    snprintf(made->name, sizeof made->name, "%s %llu", kind, (unsigned long long)number);
    return made;
}

void decomposition_free(struct decomposition *decomposition)
{
    for (int rank = 0; rank < decomposition->size; rank++) {
        free(decomposition->parts[rank].ids);
        free(decomposition->parts[rank].origins);
    }
    free(decomposition);
}

/* ---- Where a grid's ghosts come from ---- */

static size_t length_of(const cohort_axis *axis)
{
    return axis->ghosts + axis->count + axis->ghosts + axis->padding;
}

static struct origin grid_owner(const struct decomposition *grid, const int64_t *place)
{
    for (int rank = 0; rank < grid->size; rank++) {
        size_t index = 0;
        int a = grid->axis_count;
        for (; a > 0; a--) {
            const cohort_axis *axis = &grid->parts[rank].axes[a - 1];
            const size_t step = (size_t)place[a - 1] - axis->first;
            if (step >= axis->count)
                break;
            index = index * length_of(axis) + axis->ghosts + step;
        }
        if (a == 0)
            return (struct origin){rank, index};
    }
    return (struct origin){NO_OWNER, 0};
}

static struct origin grid_origin(const struct decomposition *grid, const struct part *part,
                                 const int64_t *ends, size_t index)
{
    int64_t place[4] = {0};
    int outside = 0;
    for (int a = 0; a < grid->axis_count; a++) {
        const cohort_axis *axis = &part->axes[a];
        const size_t step = index % length_of(axis);
        index /= length_of(axis);
        if (step >= length_of(axis) - axis->padding || ends[a] == 0)
            return (struct origin){NO_OWNER, 0};
        outside += step < axis->ghosts || step >= axis->ghosts + axis->count;
        place[a] = (int64_t)(axis->first + step - axis->ghosts);
        if (axis->periodic)
            place[a] = (place[a] % ends[a] + ends[a]) % ends[a];
    }
    const bool is_ghost = outside == 1 || (outside > 1 && grid->stencil == COHORT_BOX);
    return is_ghost ? grid_owner(grid, place) : (struct origin){NO_OWNER, 0};
}

static struct decomposition *trace_grid(struct decomposition *grid)
{
    int64_t ends[4] = {0};
    struct part *const parts_end = grid->parts + grid->size;
    for (struct part *part = grid->parts; part < parts_end; part++) {
        part->points = part->owned_count = 1;
        for (int a = 0; a < grid->axis_count; a++) {
            part->points *= length_of(&part->axes[a]);
            part->owned_count *= part->axes[a].count;
        }
        for (int a = 0; a < grid->axis_count && part->owned_count; a++)
            if ((int64_t)(part->axes[a].first + part->axes[a].count) > ends[a])
                ends[a] = (int64_t)(part->axes[a].first + part->axes[a].count);
    }
    for (struct part *part = grid->parts; part < parts_end; part++) {
        part->origins = zeroed(part->points, sizeof *part->origins);
        for (size_t i = 0; i < part->points; i++)
            part->origins[i] = grid_origin(grid, part, ends, i);
    }
    return grid;
}

/* ---- Grids ---- */

/* Halves boxes, along each axis in turn, until each part has one. Without `state` it cuts evenly.
 */
static void cut(struct decomposition *grid, const cohort_axis *whole, uint64_t *state)
{
    size_t *shares = zeroed((size_t)grid->size, sizeof *shares);
    shares[0] = (size_t)grid->size;
    for (int a = 0; a < grid->axis_count; a++)
        grid->parts[0].axes[a] = whole[a];
    for (int first = 0, turn = 0; first < grid->size; first += shares[first] == 1, turn++) {
        const size_t all = shares[first], few = all / 2, second = (size_t)first + few;
        if (all == 1)
            continue;
        grid->parts[second] = grid->parts[first];
        cohort_axis *low = &grid->parts[first].axes[turn % grid->axis_count];
        cohort_axis *high = &grid->parts[second].axes[turn % grid->axis_count];
        low->count =
            state && below(state, 2) ? below(state, low->count + 1) : low->count * few / all;
        high->first += low->count;
        high->count -= low->count;
        shares[first] = few;
        shares[second] = all - few;
    }
    free(shares);
}

struct decomposition *even_grid(int size, const cohort_axis *whole, int axis_count,
                                cohort_stencil stencil)
{
    struct decomposition *grid = begin(size, "even grid of width", whole->count);
    grid->axis_count = axis_count;
    grid->stencil = stencil;
    cut(grid, whole, NULL);
    return trace_grid(grid);
}

static void disturb(cohort_axis *axis, uint64_t *state)
{
    axis->padding = below(state, 3) ? 0 : below(state, 4);
    axis->periodic *= 1 + (int)below(state, 2); /* any value but 0 is true */
    if (axis->count && below(state, 8) == 0) {
        axis->count--;
        axis->first += below(state, 2);
    } else if (below(state, 24) == 0) {
        axis->count = 0;
        axis->first += below(state, 30);
    }
}

struct decomposition *random_grid(int size, uint64_t seed)
{
    static const size_t widths[] = {40, 14, 8, 5}, reaches[] = {12, 5, 3, 2};
    struct decomposition *grid = begin(size, "random grid", seed);
    const int last = (int)(seed % 4);
    grid->axis_count = last + 1;
    grid->stencil = seed / 4 % 2 ? COHORT_BOX : COHORT_STAR;
    size_t scale = 1;
    for (int room = 16; room < size; room <<= grid->axis_count)
        scale *= 2;
    cohort_axis whole[4] = {0};
    for (int a = 0; a <= last; a++) {
        whole[a].first = below(&seed, 4) ? 0 : (size_t)1 << below(&seed, 60);
        whole[a].count = 1 + below(&seed, scale * (below(&seed, 5) ? widths[last] : 3));
        whole[a].ghosts = below(&seed, reaches[last] + 1);
        whole[a].periodic = below(&seed, 3) > 0;
    }
    cut(grid, whole, &seed);
    for (int rank = 0; rank < size; rank++) {
        for (int a = 0; a <= last; a++)
            disturb(&grid->parts[rank].axes[a], &seed);
        struct part *other = &grid->parts[below(&seed, (size_t)rank + 1)], swapped = *other;
        *other = grid->parts[rank];
        grid->parts[rank] = swapped;
    }
    return trace_grid(grid);
}

/* ---- Meshes ---- */

static void make_room(struct part *part, size_t owned_count, size_t ghost_count)
{
    part->owned_count = owned_count;
    part->points = owned_count + ghost_count;
    part->ids = zeroed(part->points, sizeof *part->ids);
    part->origins = zeroed(part->points, sizeof *part->origins);
    for (size_t i = 0; i < part->points; i++)
        part->origins[i].rank = NO_OWNER;
}

static void set_ghost(struct decomposition *mesh, int rank, size_t index, struct origin origin)
{
    mesh->parts[rank].origins[index] = origin;
    mesh->parts[rank].ids[index] = mesh->parts[origin.rank].ids[origin.index];
}

struct decomposition *random_mesh(int size, uint64_t seed)
{
    /* An odd factor, or a small one, keeps the ids apart modulo 2^63. */
    static const uint64_t factors[] = {1, 1ULL << 32, 0x9e3779b97f4a7c15, INT64_MAX};
    struct decomposition *mesh = begin(size, "random mesh", seed);
    const uint64_t factor = factors[seed % 4];
    const size_t most = seed % 3 ? 30 : 600;
    uint64_t next = 0;
    for (int rank = 0; rank < size; rank++) {
        struct part *part = &mesh->parts[rank];
        const size_t owned_count = rank > 0 && below(&seed, 5) == 0 ? 0 : 1 + below(&seed, most);
        make_room(part, owned_count, below(&seed, 5) ? below(&seed, most) : 0);
        for (size_t i = 0; i < owned_count; i++) {
            const size_t place = below(&seed, i + 1);
            part->ids[i] = part->ids[place];
            part->ids[place] = (int64_t)(next++ * factor & INT64_MAX);
        }
    }
    for (int rank = 0; rank < size; rank++) {
        for (size_t i = mesh->parts[rank].owned_count; i < mesh->parts[rank].points; i++) {
            int owner = (int)below(&seed, (size_t)size);
            while (mesh->parts[owner].owned_count == 0)
                owner--;
            set_ghost(mesh, rank, i,
                      (struct origin){owner, below(&seed, mesh->parts[owner].owned_count)});
        }
    }
    return mesh;
}

struct decomposition *full_mesh(int size, size_t points)
{
    struct decomposition *mesh = begin(size, "full mesh of", points);
    for (int rank = 0; rank < size; rank++) {
        make_room(&mesh->parts[rank], points, points * (size_t)size);
        for (size_t i = 0; i < points; i++)
            mesh->parts[rank].ids[i] = (int64_t)(i * (size_t)size) + rank;
    }
    for (int rank = 0; rank < size; rank++)
        for (int owner = 0; owner < size; owner++)
            for (size_t i = 0; i < points; i++)
                set_ghost(mesh, rank, (1 + (size_t)owner) * points + i, (struct origin){owner, i});
    return mesh;
}
