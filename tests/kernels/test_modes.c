/* Reductions between ranks, in a program that has set floating-point modes. */
#include "base/types.h"
#include "base/util.h"
#include "kernels/inputs.h"
#include "kernels/modes.h"
#include "kernels/reference.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cohort_group *world;

enum form { ALLREDUCE, DEFERRED, REDUCE, REDUCE_SCATTER, SCAN, EXSCAN, FORM_COUNT };

struct reduction {
    enum form form;
    cohort_type type;
    cohort_op op;
    size_t count;
    const void *send;
};

static void reduce(const struct reduction *r, void *recv)
{
    static __typeof__(cohort_allreduce) *const calls[FORM_COUNT] = {[ALLREDUCE] = cohort_allreduce,
                                                                    [DEFERRED] = cohort_allreduce,
                                                                    [REDUCE_SCATTER] =
                                                                        cohort_reduce_scatter,
                                                                    [SCAN] = cohort_scan,
                                                                    [EXSCAN] = cohort_exscan};
    cohort_request *request = NULL;
    const cohort_when when = r->form == DEFERRED ? cohort_later(&request) : cohort_now();
    if (r->form == REDUCE)
        cohort_reduce(r->send, recv, r->count, r->type, r->op, cohort_size(world) - 1, world, when);
    else
        calls[r->form](r->send, recv, r->count, r->type, r->op, world, when);
    /* MPI may combine the data of a deferred call inside one of the program's own calls. */
    if (request)
        MPI_Barrier(MPI_COMM_WORLD);
    cohort_wait(&request);
}

static void reduce_in_mode(const struct reduction *r, void *recv, enum mode mode)
{
    mode_enter(mode);
    const uint64_t state = mode_allow_inexact();
    reduce(r, recv);
    CU_ASSERT_EQUAL(mode_leave(), state);
}

/* Every rank's send buffer, one after the other. */
static char *make_inputs(const struct reduction *r, enum flavour flavour, const void **inputs)
{
    const size_t size = (size_t)cohort_size(world);
    const size_t each = r->form == REDUCE_SCATTER ? size * r->count : r->count;
    char *const all = malloc(size * each * type_size(r->type));
    inputs_fill(all, size * each, r->type, flavour);
    for (size_t rank = 0; rank < size; rank++)
        inputs[rank] = all + rank * each * type_size(r->type);
    return all;
}

/* The order of the ranks is the route's own, and so the formula holds only where it has no effect.
 */
static bool has_formula(const struct reduction *r)
{
    return r->form <= DEFERRED && (r->op == COHORT_MIN || r->op == COHORT_MAX);
}

/* Rank r is in mode `first + r * step`. */
static void check_reduction(struct reduction r, enum flavour flavour, int first, int step)
{
    const int rank = cohort_rank(world), size = cohort_size(world);
    const size_t element = type_size(r.type), bytes = r.count * element;
    const void **const inputs = calloc((size_t)size, sizeof *inputs);
    char *const all = make_inputs(&r, flavour, inputs);
    char *const actual = calloc(2, bytes), *const expected = actual + bytes;
    r.send = inputs[rank];
    for (size_t i = 0; has_formula(&r) && i < r.count; i++)
        reference_combine(expected + i * element, inputs, size, i, r.type, r.op);
    if (!has_formula(&r))
        reduce(&r, expected);

    enum mode mode = (enum mode)((first + rank * step) % MODE_COUNT);
    if (mode_rounds(mode) && r.op != COHORT_MIN && r.op != COHORT_MAX)
        mode = DEFAULT_MODE;
    reduce_in_mode(&r, actual, mode);
    const bool is_right = memcmp(actual, expected, bytes) == 0;
    if (!is_right)
        fprintf(stderr, "rank %d: %s %s of %zu elements is wrong in form %d and mode %d\n", rank,
                type_name(r.type).text, op_name(r.op), r.count, r.form, mode);
    CU_ASSERT(is_right);
    free((void *)inputs);
    free(all);
    free(actual);
}

static void check_every_reduction(size_t count, int first, int step)
{
    for (cohort_type type = COHORT_F16; type < TYPE_LIMIT; type++)
        for (cohort_op op = COHORT_SUM; op <= COHORT_AVG; op++)
            for (enum form form = 0; op_suits(op, type) && form < FORM_COUNT; form++)
                check_reduction((struct reduction){form, type, op, count, NULL}, EDGES, first,
                                step);
}

static void only_rounding_changes_a_result_and_nothing_traps(void)
{
    for (int mode = 0; mode < MODE_COUNT; mode++)
        check_every_reduction(87, mode, 0);
}

/* The exact sum lies just above 1. */
static void sums_follow_the_rounding_direction(void)
{
    const int rank = cohort_rank(world);
    const double term = rank == 0 ? 1 : rank == 1 ? 0x1p-60 : 0;
    for (enum form form = ALLREDUCE; form <= DEFERRED; form++) {
        const struct reduction r = {form, COHORT_F64, COHORT_SUM, 1, &term};
        double upper = 0, lower = 0;
        reduce_in_mode(&r, &upper, UPWARD);
        reduce_in_mode(&r, &lower, DOWNWARD);
        CU_ASSERT(upper == 1 + 0x1p-52 && lower == 1);
    }
}

static void ranks_may_differ_in_their_modes(void)
{
    check_every_reduction(1, FLUSHING, 1);
    check_every_reduction(87, DEFAULT_MODE, 1);
    check_every_reduction(87, UPWARD, 1);
    check_every_reduction(4201, FLUSHING, 1); /* enough to be cut into slices */
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(only_rounding_changes_a_result_and_nothing_traps),
        TEST(sums_follow_the_rounding_direction),
        TEST(ranks_may_differ_in_their_modes),
    };
    /* cohort's own threads inherit the traps. */
    mode_enter(TRAPPING);
    cohort_init(MPI_COMM_WORLD, "timeout=60", &world);
    mode_leave();
    const int status = SUITE_RUN(tests, argc, argv);
    mode_enter(TRAPPING);
    cohort_finalize(&world);
    return status;
}
