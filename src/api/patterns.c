/* The calls that make a halo. Each step fails on all ranks or on none. */
#include "base/refusal.h"
#include "core/failure.h"
#include "core/nccl_start.h"
#include "dispatch/halo/halo.h"
#include "dispatch/validate.h"

static cohort_status begin(enum call_kind kind, cohort_group *group, cohort_halo **halo)
{
    if (halo)
        *halo = NULL;
    return group_begin_together(group, &(struct call){.kind = kind});
}

static cohort_status create(cohort_group *group, struct pattern *pattern, struct point point,
                            cohort_halo **halo)
{
    const cohort_status status =
        error_agree(halo_create(group, pattern, point.elements, point.type, halo), group->control);
    if (status != COHORT_OK && *halo) {
        halo_release(*halo);
        *halo = NULL;
    }
    return status;
}

static cohort_status end(enum call_kind kind, cohort_group *group, cohort_status status,
                         struct pattern *pattern, struct point point, cohort_halo **halo)
{
    /* Not at the halo's first call, which waits only for neighbours. */
    if (status == COHORT_OK)
        status = group_start_nccl(group);
    if (status == COHORT_OK)
        status = create(group, pattern, point, halo);
    else
        pattern_free(pattern);
    return group_end_together(group, &(struct call){.kind = kind}, status);
}

static cohort_status agree_on_point(const struct refusal *refusal, struct point point,
                                    cohort_halo **halo, cohort_group *group)
{
    TRY(error_agree(refusal ? FAIL(refusal->status, "%s", refusal->text)
                    : halo  ? point_validate(point)
                            : REFUSE("halo is NULL"),
                    group->control));
    return halo ? point_compare(point, group) : COHORT_ERR_ARGUMENT;
}

cohort_status cohort_halo_grid(const cohort_axis *axes, int axis_count, cohort_stencil stencil,
                               size_t count, cohort_type type, cohort_group *group,
                               cohort_halo **halo)
{
    group_note_site(group, CALL_SITE());
    const struct point point = {count, type};
    struct pattern pattern = {0};
    TRY(begin(CALL_HALO_GRID, group, halo));
    cohort_status status = agree_on_point(refusal_in(axes, axis_count), point, halo, group);
    if (status == COHORT_OK)
        status = pattern_of_grid(&pattern, axes, axis_count, stencil, point, group);
    return end(CALL_HALO_GRID, group, status, &pattern, point, halo);
}

cohort_status cohort_halo_mesh(const int64_t *owned, size_t owned_count, const int64_t *ghosts,
                               size_t ghost_count, size_t count, cohort_type type,
                               cohort_group *group, cohort_halo **halo)
{
    group_note_site(group, CALL_SITE());
    const struct point point = {count, type};
    const struct mesh mesh = {owned, ghosts, owned_count, ghost_count};
    struct pattern pattern = {0};
    TRY(begin(CALL_HALO_MESH, group, halo));
    cohort_status status =
        agree_on_point(refusal_in(owned, (ptrdiff_t)owned_count), point, halo, group);
    if (status == COHORT_OK)
        status = pattern_of_mesh(&pattern, &mesh, point, group);
    return end(CALL_HALO_MESH, group, status, &pattern, point, halo);
}
