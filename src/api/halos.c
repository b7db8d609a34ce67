#include "dispatch/run.h"

static ALWAYS_INLINE cohort_status run(enum call_kind kind, void *const *data, int field_count,
                                       cohort_op op, cohort_halo *halo, cohort_when when)
{
    const struct fields fields = {data, halo};
    struct call call = {kind, .op = op, .count = (size_t)field_count, .when = when_copy(when),
                        .fields = &fields};
    if (!halo)
        return group_refuse(NULL, &call, REFUSE("halo is NULL"));
    call.type = halo->type;
    call.root = halo->number;
    return dispatch_any(halo->group, &call, NULL);
}

cohort_status cohort_halo_update(void *const *fields, int field_count, cohort_halo *halo,
                                 cohort_when when)
{
    group_note_site(halo ? halo->group : NULL, CALL_SITE());
    return run(CALL_HALO_UPDATE, fields, field_count, (cohort_op)0, halo, when);
}

cohort_status cohort_halo_reduce(void *const *fields, int field_count, cohort_op op,
                                 cohort_halo *halo, cohort_when when)
{
    group_note_site(halo ? halo->group : NULL, CALL_SITE());
    return run(CALL_HALO_REDUCE, fields, field_count, op, halo, when);
}

cohort_status cohort_halo_free(cohort_halo **halo)
{
    if (!halo)
        return refuse_null("halo_free", "halo");
    cohort_halo *freed = *halo;
    if (!freed)
        return COHORT_OK;
    *halo = NULL;
    group_note_site(freed->group, CALL_SITE());
    const cohort_status status = group_end_attachment(freed->group, CALL_HALO_FREE, freed->number);
    halo_release(freed);
    return status;
}
