/* Checks a call's arguments before anything is touched or sent. */
#ifndef BASE_ARGUMENTS_H
#define BASE_ARGUMENTS_H

#include "base/call.h"

/* `packed` has room for 2 * size offsets, and stands in for those that an uneven call left NULL. */
cohort_status arguments_check(const struct call *call, int rank, int size, size_t *packed);

cohort_status arguments_check_when(cohort_when when);

/* The name that the public header gives to a side's buffer. */
const char *arguments_buffer_name(const struct call *call, enum side side);

#endif
