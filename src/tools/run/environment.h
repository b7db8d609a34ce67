/* The variables that a rank's program starts with. */
#pragma once

#include "tools/run/identity.h"

/* Refuses what environment_set would refuse on any rank. */
cohort_status environment_check(const struct options *options);

/* Chooses the GPU and sets the variables. */
cohort_status environment_set(const struct options *options, struct identity *identity);

/* What environment_set did: with each value's source, or as the start of a shell command. */
void environment_explain(const struct options *options, const struct identity *identity);
void environment_print(FILE *file);
