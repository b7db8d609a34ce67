#include "counts.h"

#include "support/suite.h"

#include <math.h>
#include <stdio.h>

_Thread_local uint64_t steps;

/* -fsanitize-coverage=trace-pc calls it in every basic block. */
void __sanitizer_cov_trace_pc(void);
void __sanitizer_cov_trace_pc(void)
{
    steps++;
}

void note(const char *row, int ranks, double count)
{
    printf("%s\t%d\t%g\n", row, ranks, round(10 * count) / 10);
}

void expect_n_log_n(const char *row, uint64_t (*steps_at)(int ranks))
{
    static const double leeway = 1.25;
    double first = 0;
    for (int ranks = FEWEST_RANKS; ranks <= MAX_RANKS; ranks *= 10) {
        const double per_rank = (double)steps_at(ranks) / ranks;
        note(row, ranks, round(per_rank));
        if (ranks == FEWEST_RANKS)
            first = per_rank;
        CU_ASSERT_FATAL(per_rank >= 1); /* or the work is in a source that is not counted */
        CU_ASSERT_FATAL(per_rank <= leeway * first * log(ranks) / log(FEWEST_RANKS));
    }
}
