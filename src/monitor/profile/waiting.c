/* Splits the time in calls into waiting and moving data, from durations alone. */
#include "base/wait.h"
#include "monitor/profile/figures.h"

#include <math.h>

/* The same transfer takes a few times longer in one call than in another, with nobody late. */
static const double usual_spread = 3;

/* What one call of the row takes when nobody is late. The rank that comes last does not wait, so
 * that is the fastest in the job, unless even that one took longer than any transfer could. */
static double transfer_seconds(const struct row *row)
{
    const struct call_variant variant = row->class.variant;
    const double longest = 1e-3 + longest_transfer_seconds(ldexp(1, variant.size_class));
    return variant.traits & MAY_BE_SLOW ? row->tally.fastest : fmin(row->tally.fastest, longest);
}

static double evident_waiting(const struct tally *own, double transfer)
{
    const double moving = own->slow_calls * transfer;
    return own->slow_seconds > 0 && own->slow_seconds > usual_spread * moving
               ? own->slow_seconds - moving
               : 0;
}

double waiting_estimate(double *waiting, const struct rows *own, const struct rows *job,
                        double least)
{
    double sum = 0, rest = 0;
    for (int i = 0; i < own->count; i++) {
        const struct row *row = &own->at[i];
        const bool is_local = row->class.variant.traits & IS_LOCAL;
        waiting[i] =
            is_local ? 0 : evident_waiting(&row->tally, transfer_seconds(rows_find(job, row)));
        sum += waiting[i];
        rest += is_local ? 0 : row->tally.seconds - waiting[i];
    }
    if (least <= sum || rest <= 0)
        return sum;
    /* Waits that are short beside their transfers show only in the totals, not where they were. */
    const double share = fmin((least - sum) / rest, 1);
    for (int i = 0; i < own->count; i++)
        if (!(own->at[i].class.variant.traits & IS_LOCAL))
            waiting[i] += share * (own->at[i].tally.seconds - waiting[i]);
    return sum + share * rest;
}
