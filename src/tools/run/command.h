/* The srun or mpirun command that starts a job. */
#pragma once

#include "tools/run/listener.h"
#include "tools/run/options.h"

/* Starts zeroed. The caller frees the words. */
struct command {
    struct words words;
    enum extent extent; /* where its ranks will run */
};

/* With --dry-run it leaves out what the ranks need to find this process. */
cohort_status command_build(const struct options *options, struct command *command);

/* Prints it for a shell, with the variables that -x sets. */
void command_print(FILE *file, const struct options *options, const struct command *command);

/* Prints how the job would be started, and why so. */
void command_explain(const struct options *options, const struct command *command);
