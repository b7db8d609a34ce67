/* Moves a halo's points between a field in host memory and a packed message. */
#pragma once

#include "dispatch/halo/halo.h"

void points_pack(const cohort_halo *halo, const struct points *points, const char *field,
                 char *packed);
void points_unpack(const cohort_halo *halo, const struct points *points, char *field,
                   const char *packed);

/* Copies this rank's own points into its ghosts of them. */
void points_copy_own(const cohort_halo *halo, char *field);

/* Combines the packed values into their points, in order. `spare` has room for as many. */
void points_combine(const cohort_halo *halo, const struct points *points, char *field,
                    const char *packed, combine_kernel *combine, char *spare);
