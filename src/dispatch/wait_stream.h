/* Waits for a stream of the program's as for a call: driving MPI, and under the group's deadline.
 */
#pragma once

#include "cohort.h"

/* Its errors have been through core/failure.h. */
cohort_status wait_stream(cohort_group *group, void *stream);
