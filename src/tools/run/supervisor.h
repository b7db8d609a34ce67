/* `cohort-run -n`: runs the launcher, and stops the job when a rank fails or the user asks. */
#pragma once

#include "tools/run/options.h"

cohort_status supervisor_run(const struct options *options, int *exit_code);
