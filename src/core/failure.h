/* What becomes of a public call's error: the end of the job, or under errors=return a status. */
#pragma once

#include "core/group.h"

/* For a call that leaves the group as it was. `group` may be NULL. */
COLD cohort_status group_fail(const cohort_group *group, const char *call_name,
                              cohort_status status);

/* For a local call that was given NULL where it needs a handle or an address. */
COLD cohort_status refuse_null(const char *call_name, const char *argument);

/* For a call that has sent nothing. `group` may be NULL. */
COLD cohort_status group_refuse(cohort_group *group, const struct call *call, cohort_status status);

/* For a call that failed after it began. Most such failures leave the group broken. */
COLD cohort_status group_abandon(cohort_group *group, enum call_kind kind, cohort_status status);

static inline bool group_is_usable(const cohort_group *group)
{
    return group && !group->broken;
}

/* Sets the error that says why the group is not usable, and does nothing else. */
COLD cohort_status group_explain_unusable(const cohort_group *group);

/* Ends a call, or a wait for one, that the monitor has entered. */
static ALWAYS_INLINE cohort_status group_end_call(cohort_group *group, enum call_kind kind,
                                                  cohort_status status)
{
    if (status != COHORT_OK)
        return group_abandon(group, kind, status);
    monitor_leave(&group->monitor);
    return COHORT_OK;
}

/* Around a collective that no route runs, such as a split. The first refuses an unusable group, and
 * waits until every rank has begun the same. At the second all ranks must have the same `status`,
 * so the group stays usable, unless the call has abandoned it. */
cohort_status group_begin_together(cohort_group *group, const struct call *call);
cohort_status group_end_together(cohort_group *group, const struct call *call,
                                 cohort_status status);

/* The call that frees a halo or a plan: it completes the deferred calls on it, and waits for no
 * peer otherwise. On a group that is no longer usable it does nothing. */
cohort_status group_end_attachment(cohort_group *group, enum call_kind kind, int number);
