/* Times cohort_sum_exact against a plain loop and MPI_Allreduce: medians over interleaved rounds of
 * the slowest rank's time.
 *
 *     make tests/exact/bench_exact && mpirun -np 2 tests/exact/bench_exact */
#include "base/util.h"
#include "cohort.h"
#include "support/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 41, MAX_TERMS = 1000000 };
static double terms[MAX_TERMS];
static cohort_group *world;

static void sum_plainly(size_t count)
{
    double own = 0, sum = 0;
    for (size_t i = 0; i < count; i++)
        own += terms[i];
    MPI_Allreduce(&own, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void sum_exactly(size_t count)
{
    double sum = 0;
    cohort_sum_exact(terms, count, count, 1, &sum, world, cohort_now());
}

static double microseconds(void (*sum)(size_t), size_t count)
{
    const size_t calls = 1 + 100000 / (count + 1000);
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    for (size_t call = 0; call < calls; call++)
        sum(count);
    double each = 1e6 * (MPI_Wtime() - start) / (double)calls;
    MPI_Allreduce(MPI_IN_PLACE, &each, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return each;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double times[ROUNDS])
{
    qsort(times, ROUNDS, sizeof *times, ascending);
    return times[ROUNDS / 2];
}

/* Terms of one exponent are all positive, so that each goes to the same total. */
static void compare(int exponents)
{
    uint64_t seed = (uint64_t)cohort_rank(world);
    for (size_t i = 0; i < MAX_TERMS; i++) {
        const double sign = exponents > 1 && random_next(&seed) % 2 ? -1 : 1;
        const int exponent = (int)(random_unit(&seed) * exponents) - exponents / 2;
        terms[i] = sign * ldexp(1 + random_unit(&seed), exponent);
    }
    for (size_t count = 1; count <= MAX_TERMS; count *= 100) {
        double plain[ROUNDS], exact[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
            plain[round] = microseconds(sum_plainly, count);
            exact[round] = microseconds(sum_exactly, count);
        }
        if (cohort_rank(world) == 0)
            printf("%9d %10zu %10.2f %10.2f %6.2f\n", exponents, count, median(plain),
                   median(exact), median(exact) / median(plain));
    }
}

int main(void)
{
    static const int exponents[] = {1, 8, 100, 2000};
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    if (cohort_rank(world) == 0)
        puts("exponents terms/rank   plain us   exact us  ratio");
    for (size_t i = 0; i < COUNT_OF(exponents); i++)
        compare(exponents[i]);
    cohort_finalize(&world);
    return 0;
}
