#include "dispatch/halo/pattern.h"

#include "dispatch/validate.h"

static void neighbour_free(const struct neighbour *neighbour)
{
    free(neighbour->own.boxes);
    free(neighbour->own.indices);
    free(neighbour->ghosts.boxes);
    free(neighbour->ghosts.indices);
}

void pattern_free(struct pattern *pattern)
{
    neighbour_free(&pattern->self);
    for (int i = 0; i < pattern->neighbour_count; i++)
        neighbour_free(&pattern->neighbours[i]);
    free(pattern->neighbours);
    *pattern = (struct pattern){0};
}

/* ---- A point ---- */

cohort_status point_validate(struct point point)
{
    size_t element = 0, bytes = 0;
    TRY(validate_type(&(struct call){.type = point.type}, &element));
    if (point.elements == 0)
        return REFUSE("count is 0, but a point has at least one element");
    if (overflows(point.elements, element, &bytes))
        return REFUSE("count is %zu, which overflows the address space", point.elements);
    return COHORT_OK;
}

cohort_status point_compare(struct point point, const cohort_group *group)
{
    const int rank = group->layout.rank;
    uint64_t first[] = {point.elements, (uint64_t)point.type};
    TRY_MPI(MPI_Bcast, first, COUNT_OF(first), MPI_UINT64_T, 0, group->control);
    cohort_status status = COHORT_OK;
    if ((cohort_type)first[1] != point.type)
        status = REFUSE("rank 0 passed type COHORT_%s, but rank %d passed COHORT_%s",
                        type_name((cohort_type)first[1]).text, rank, type_name(point.type).text);
    else if (first[0] != point.elements)
        status = REFUSE("rank 0 passed count %zu, but rank %d passed %zu", (size_t)first[0], rank,
                        point.elements);
    return error_share(status, group->control);
}

bool points_overflow(size_t count, struct point point)
{
    size_t bytes = 0;
    return overflows(count, point.elements * type_size(point.type), &bytes);
}

/* ---- Making a pattern ---- */

cohort_status pattern_reserve(struct pattern *pattern, size_t count)
{
    pattern->neighbours = allocate(max_size(count, 1), sizeof *pattern->neighbours);
    return pattern->neighbours ? COHORT_OK : COHORT_ERR_MEMORY;
}

struct neighbour *pattern_add(struct pattern *pattern, int rank, const cohort_group *group)
{
    pattern->self.rank = group->layout.rank;
    struct neighbour *added = rank == pattern->self.rank
                                  ? &pattern->self
                                  : &pattern->neighbours[pattern->neighbour_count++];
    added->rank = rank;
    return added;
}

/* Each list fits in some rank's field, so no sum here wraps before it is refused. */
static cohort_status check_total(const struct pattern *pattern, struct point point)
{
    size_t total = pattern->self.own.count;
    for (int i = 0; i < pattern->neighbour_count; i++) {
        const struct neighbour *neighbour = &pattern->neighbours[i];
        if (points_overflow(total += neighbour->own.count, point) ||
            points_overflow(total += neighbour->ghosts.count, point))
            return REFUSE("the halo moves at least %zu points, which overflows the address space",
                          total);
    }
    return COHORT_OK;
}

cohort_status pattern_agree(const struct pattern *pattern, cohort_status status, struct point point,
                            const cohort_group *group)
{
    return error_agree(status == COHORT_OK ? check_total(pattern, point) : status, group->control);
}
