/* How the ranks of a cohort_now() collective learn of each other's kinds of memory.
 *
 * NCCL serves only if all ranks have device buffers. So a rank with host buffers knows without
 * asking that the call will run on the host, and goes ahead. Ranks with device buffers find out
 * that it has, and join it through host memory. */
#pragma once

#include "core/group.h"
#include "host/shm/kinds.h"

enum agreement {
    AGREEMENT_IN_SHM,   /* host/shm/kinds.h */
    AGREEMENT_IN_CALL,  /* staged/carrier.h */
    AGREEMENT_BY_ROOT,  /* the root tells its kinds first, and waits for nobody if it has host */
    AGREEMENT_NEEDLESS, /* NCCL would not serve */
    AGREEMENT_FIRST     /* all ranks wait for the verdict */
};

/* Could ranks with device buffers join ranks that have not waited for them? */
static ALWAYS_INLINE bool agreement_lets_hosts_go_ahead(const cohort_group *group,
                                                        const struct call *call)
{
    return shape_of(call)->is_uneven ? !group->device.declines
                                     : staging_takes_one_piece(call, group->layout.size);
}

static ALWAYS_INLINE bool agreement_is_in_shm(const cohort_group *group, const struct call *call)
{
    return group->device.agrees_in_shm && agreement_lets_hosts_go_ahead(group, call);
}

/* The same on all ranks. */
enum agreement agreement_choose(const cohort_group *group, const struct call *call);

/* Collective, in a call that has begun. It reads the buffers only if `own` is IN_HOST. */
cohort_status agreement_reach(cohort_group *group, const struct call *call, unsigned own,
                              struct verdict *verdict);
