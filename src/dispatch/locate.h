/* Finds where a call's buffers lie, and refuses memory that its `when` cannot take. */
#ifndef DISPATCH_LOCATE_H
#define DISPATCH_LOCATE_H

#include "core/group.h"

/* A side without data gets 0. */
cohort_status locate_buffers(const cohort_group *group, const struct call *call,
                             enum memory_kind kinds[2]);

/* Fills the group's lists of host and device messages. */
cohort_status locate_messages(cohort_group *group, const struct call *call);

#endif
