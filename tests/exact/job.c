#include "exact/job.h"

#include "exact/oracle.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

cohort_group *world;

int job_run(const struct test *tests, size_t count, int argc, char **argv)
{
    if (cohort_init(MPI_COMM_WORLD, "errors=return timeout=60", &world) != COHORT_OK)
        return 1;
    const int status = suite_run(tests, count, argc, argv);
    return cohort_finalize(&world) == COHORT_OK ? status : 1;
}

static size_t first_term(size_t total, size_t rank, size_t size)
{
    const size_t place = rank == 2 && size > 2 ? 1 : rank;
    return total * place * place / (size * size);
}

struct share share_make(size_t total, size_t fields)
{
    const size_t rank = (size_t)cohort_rank(world), size = (size_t)cohort_size(world);
    const size_t first = first_term(total, rank, size);
    struct share share = {.count = first_term(total, rank + 1, size) - first, .fields = fields};
    share.stride = share.count + rank % 3;
    share.length = (fields - 1) * share.stride + share.count;
    share.terms = malloc((share.length + 1) * sizeof(double));
    share.sums = calloc(fields + 1, sizeof(double));
    share.expected = calloc(fields + 1, sizeof(double));
    for (size_t i = 0; i < share.length; i++)
        share.terms[i] = NAN;

    double *all = malloc((total + 1) * sizeof(double));
    for (size_t field = 0; field < fields; field++) {
        make_terms(all, total, (enum spread)((field + WIDE) % SPREAD_COUNT), field);
        share.expected[field] = oracle_sum(all, total);
        memcpy(share.terms + field * share.stride, all + first, share.count * sizeof(double));
    }
    free(all);
    return share;
}

bool share_is_summed(struct share *share)
{
    bool right = true;
    for (size_t field = 0; right && field <= share->fields; field++)
        right = same_bits(share->sums[field], share->expected[field]);
    free(share->terms);
    free(share->sums);
    free(share->expected);
    return right;
}
