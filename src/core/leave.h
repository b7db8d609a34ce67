/* Ends a group, the world too. Errors have been through group_fail or group_abandon. */
#pragma once

#include "core/group.h"

/* The first half waits for this rank's own work, and tells the peers. The second may wait for them,
 * and closes the group. */
cohort_status leave_begin(cohort_group *group);
cohort_status leave_finish(cohort_group *group);

/* Both halves, for a sub-group, which it then destroys. */
cohort_status leave_and_destroy(cohort_group *group);

/* Does leaving wait for the peers, other than inside NCCL? */
bool leave_waits_for_peers(const cohort_group *group);
