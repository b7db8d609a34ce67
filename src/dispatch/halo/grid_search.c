/* Finds each rank's neighbours by a rendezvous. The grid is cut into cells about as large as a
 * usual array, and each cell has a home rank. A rank sends its domain to the homes of the cells
 * that its array touches, and each home introduces those of its callers that are neighbours. */
#include "dispatch/halo/grid.h"
#include "dispatch/validate.h"

#include <inttypes.h>

/* ---- Cells ---- */

/* Collective. A cell has 2^shift points along an axis: about the geometric mean of the arrays,
 * which a few huge ones hardly move. */
static cohort_status measure(struct grid *grid, const struct domain *own, MPI_Comm comm,
                             int shifts[MAX_AXES])
{
    enum { OWNERS = MAX_AXES };
    int64_t sums[MAX_AXES + 1] = {[OWNERS] = !domain_is_empty(own)};
    for (int axis = 0; axis < MAX_AXES && sums[OWNERS]; axis++) {
        grid->extents[axis] = own->first[axis] + own->counts[axis];
        sums[axis] = log2_floor((uint64_t)grid_length(grid, own, axis));
    }
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, grid->extents, MAX_AXES, MPI_INT64_T, MPI_MAX, comm);
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, sums, MAX_AXES + 1, MPI_INT64_T, MPI_SUM, comm);
    for (int axis = 0; axis < MAX_AXES && sums[OWNERS]; axis++)
        shifts[axis] = (int)((sums[axis] + sums[OWNERS] / 2) / sums[OWNERS]);
    return COHORT_OK;
}

/* `count` of an axis's `total` cells, from `first` on and around its end. */
struct cells {
    int64_t first, count, total;
};

static struct cells cells_along(const struct grid *grid, const struct domain *own, int axis,
                                int shift)
{
    const int64_t extent = grid->extents[axis], length = grid_length(grid, own, axis);
    if (extent == 0 || length == 0)
        return (struct cells){0};
    const int64_t total = ((extent - 1) >> shift) + 1;
    int64_t low = own->first[axis] - grid->ghosts[axis];
    if (grid->periodic[axis])
        low = grid_wrap(grid, axis, low);
    const int64_t last = low + length - 1;
    if (last < 0 || low >= extent)
        return (struct cells){0};
    const int64_t first = low > 0 ? low >> shift : 0;
    const int64_t end = last < extent          ? (last >> shift) + 1
                        : grid->periodic[axis] ? total + ((last - extent) >> shift) + 1
                                               : total;
    return (struct cells){first, end - first < total ? end - first : total, total};
}

static int home_of(const struct cells cells[MAX_AXES], size_t index, int size)
{
    uint64_t hash = 0;
    for (int axis = 0; axis < MAX_AXES; index /= (size_t)cells[axis++].count) {
        const int64_t cell = cells[axis].first + (int64_t)(index % (size_t)cells[axis].count);
        hash = hash_term(hash, (uint64_t)(cell % cells[axis].total), (uint64_t)axis);
    }
    return (int)(hash % (uint64_t)size);
}

/* ---- Letters ---- */

static int by_peer_and_domain(const void *left, const void *right)
{
    const struct domain_letter *a = left, *b = right;
    return a->peer != b->peer ? COMPARE(a->peer, b->peer) : COMPARE(a->domain.rank, b->domain.rank);
}

static void sort_without_repeats(struct letters *letters)
{
    struct domain_letter *items = letters->items.data;
    size_t kept = 0;
    letters_sort(letters, by_peer_and_domain);
    for (size_t i = 0; i < letters->count; i++)
        if (kept == 0 || by_peer_and_domain(&items[kept - 1], &items[i]))
            items[kept++] = items[i];
    letters->count = kept;
}

static cohort_status address(struct letters *letters, int64_t peer, const struct domain *domain)
{
    return letters_add(letters, &(struct domain_letter){.peer = (int)peer, .domain = *domain});
}

static cohort_status address_homes(const struct grid *grid, const struct domain *own,
                                   const int shifts[MAX_AXES], int size, struct letters *letters)
{
    struct cells cells[MAX_AXES];
    size_t count = 1;
    for (int axis = 0; axis < MAX_AXES; axis++) {
        cells[axis] = cells_along(grid, own, axis, shifts[axis]);
        count *= (size_t)cells[axis].count;
    }
    /* An array with more cells than there are ranks simply goes to all. */
    const bool goes_to_all = count >= (size_t)size;
    for (size_t i = 0; i < min_size(count, (size_t)size); i++)
        TRY(address(letters, goes_to_all ? (int)i : home_of(cells, i, size), own));
    sort_without_repeats(letters);
    return COHORT_OK;
}

/* ---- At a home ---- */

static bool overlap(const struct domain *a, const struct domain *b)
{
    for (int axis = 0; axis < MAX_AXES; axis++)
        if (a->first[axis] >= b->first[axis] + b->counts[axis] ||
            b->first[axis] >= a->first[axis] + a->counts[axis])
            return false;
    return !domain_is_empty(a) && !domain_is_empty(b);
}

static void describe(struct text *text, const struct grid *grid, const struct domain *domain)
{
    text_add(text, "rank %d owns ", (int)domain->rank);
    for (int axis = 0; axis < grid->axis_count; axis++)
        text_add(text, "%s[%" PRId64 ", %" PRId64 ")", axis ? " x " : "", domain->first[axis],
                 domain->first[axis] + domain->counts[axis]);
}

static cohort_status refuse_overlap(const struct grid *grid, const struct domain *a,
                                    const struct domain *b)
{
    char buffer[512];
    struct text text = TEXT_OVER(buffer);
    describe(&text, grid, a);
    text_add(&text, ", and ");
    describe(&text, grid, b);
    return REFUSE("boxes overlap: %s", buffer);
}

/* It stops at the first overlap, since then all ranks may have come to one home. */
static cohort_status introduce(const struct grid *grid, const struct letters *callers,
                               struct letters *answers)
{
    const struct domain_letter *items = callers->items.data;
    for (size_t i = 0; i < callers->count; i++) {
        const struct domain *a = &items[i].domain;
        /* Any number of ranks that own nothing may lie in one cell; they never meet each other. */
        for (size_t j = 0; j < callers->count && !domain_is_empty(a); j++) {
            const struct domain *b = &items[j].domain;
            if (j <= i && !domain_is_empty(b))
                continue;
            if (overlap(a, b))
                return refuse_overlap(grid, a, b);
            if (grid_reads(grid, a, b) || grid_reads(grid, b, a)) {
                TRY(address(answers, a->rank, b));
                TRY(address(answers, b->rank, a));
            }
        }
    }
    return COHORT_OK;
}

cohort_status grid_find_neighbours(struct grid *grid, const struct domain *own, cohort_group *group,
                                   struct letters *neighbours)
{
    int shifts[MAX_AXES] = {0};
    TRY(measure(grid, own, group->control, shifts));
    struct letters callers = LETTERS_OF(struct domain_letter);
    cohort_status status = address_homes(grid, own, shifts, group->layout.size, &callers);
    status = senders_exchange(group, status, &callers);
    if (status == COHORT_OK)
        status = error_share(introduce(grid, &callers, neighbours), group->control);
    letters_free(&callers);
    TRY(status);
    TRY(senders_exchange(group, COHORT_OK, neighbours));

    /* Two ranks may have met at several homes. */
    struct domain_letter *items = neighbours->items.data;
    for (size_t i = 0; i < neighbours->count; i++)
        items[i].peer = (int)items[i].domain.rank;
    sort_without_repeats(neighbours);
    return COHORT_OK;
}
