/* The srun or mpirun command that starts a job. */
#ifndef RUN_COMMAND_H
#define RUN_COMMAND_H

#include "tools/run/options.h"

/* `supervised` adds what the ranks need to find this process. */
cohort_status command_build(const struct options *options, bool supervised, struct words *command);

/* Prints how the job would be started, and why so. */
void command_explain(const struct options *options, const struct words *command);

#endif
