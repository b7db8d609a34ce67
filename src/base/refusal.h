/* Lets a language binding refuse a call for a fault that only it can see. It makes the call all the
 * same, with this `when`, so the refusal is numbered, reported and handled like any other. */
#pragma once

#include "cohort.h"

#include <stdbool.h>

enum { WHEN_REFUSED = 0x52454655 }; /* unlikely in a cohort_when that was never set */

struct refusal {
    cohort_status status;
    char text[200];
    bool is_planned; /* the call was for a plan, and so is local */
};

static inline cohort_when when_refused(struct refusal *refusal)
{
    return (cohort_when){WHEN_REFUSED, refusal};
}

/* A call that has no `when` gets the refusal in place of its first list, with this count. */
enum { COUNT_REFUSED = -WHEN_REFUSED };

static inline const struct refusal *refusal_in(const void *list, ptrdiff_t count)
{
    return count == COUNT_REFUSED ? list : NULL;
}
