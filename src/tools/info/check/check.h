/* cohort-info --check: runs every route with real data. */
#pragma once

#include "cohort.h"

#include <stdbool.h>

/* Starts and ends cohort, and prints on rank 0. Collective over MPI_COMM_WORLD. All ranks get the
 * same `*passed`. Once cohort has started, an error or a hang ends the job with cohort's report. */
cohort_status check_job(bool json, bool *passed);
