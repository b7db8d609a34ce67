/* Lets a language binding refuse a call for a fault that only it can see. It makes the call all the
 * same, with this `when`, so the refusal is numbered, reported and handled like any other. */
#pragma once

#include "cohort.h"

enum { WHEN_REFUSED = 0x52454655 }; /* unlikely in a cohort_when that was never set */

struct refusal {
    cohort_status status;
    char text[200];
};

static inline cohort_when when_refused(struct refusal *refusal)
{
    return (cohort_when){WHEN_REFUSED, refusal};
}
