/* Usage: test_kernels VARIANT [TEST]...; the exit status is 77 if the variant cannot run here. */
#include "base/util.h"
#include "host/reduce/kernels_variant.h"
#include "kernels/inputs.h"
#include "kernels/modes.h"
#include "kernels/reference.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_INPUTS = 300, ELSEWHERE = -1, GUARD_BYTES = 64, GUARD = 0x5a };

extern const struct kernel_variant kernels_wide;
static const struct kernel_variant *variant;
static enum mode mode;      /* in which the kernels are called */
static size_t disturbances; /* calls that changed the modes or the flags */

#define IN_MODE(call)                            \
    do {                                         \
        const uint64_t state = mode_enter(mode); \
        call;                                    \
        disturbances += mode_leave() != state;   \
    } while (0)

/* ---- Comparing a kernel with the reference ---- */

struct shape {
    size_t count;
    int input_count;
    int out; /* which input is also the output, or ELSEWHERE */
};

static bool kernel_is_right(cohort_type type, cohort_op op, struct shape shape,
                            enum flavour flavour)
{
    const size_t size = type_size(type), bytes = shape.count * size;
    const size_t pitch = bytes + GUARD_BYTES + 1; /* odd more often than not, so unaligned */
    const size_t buffers = (size_t)shape.input_count + 1, total = GUARD_BYTES + buffers * pitch;
    unsigned char *actual = malloc(2 * total), *expected = actual + total;
    memset(actual, GUARD, total);
    const void *inputs[MAX_INPUTS];
    for (int input = 0; input < shape.input_count; input++) {
        unsigned char *data = actual + GUARD_BYTES + (size_t)input * pitch;
        inputs_fill(data, shape.count, type, flavour);
        inputs[input] = data;
    }
    const size_t out =
        GUARD_BYTES + (shape.out == ELSEWHERE ? buffers - 1 : (size_t)shape.out) * pitch;
    memcpy(expected, actual, total);
    for (size_t i = 0; i < shape.count; i++)
        reference_combine(expected + out + i * size, inputs, shape.input_count, i, type, op);

    IN_MODE(variant->combine[type][op - COHORT_SUM](actual + out, inputs, shape.input_count,
                                                    shape.count));
    const bool right = memcmp(actual, expected, total) == 0;
    if (!right)
        fprintf(stderr, "%s %s is wrong for %d inputs of %zu elements, flavour %d\n",
                type_name(type).text, op_name(op), shape.input_count, shape.count, flavour);
    free(actual);
    return right;
}

static void check_every_kernel(struct shape shape)
{
    for (cohort_type type = COHORT_I8; type < TYPE_LIMIT; type++)
        for (cohort_op op = COHORT_SUM; op <= COHORT_BXOR; op++)
            for (enum flavour flavour = 0; op_suits(op, type) && flavour < FLAVOUR_COUNT; flavour++)
                CU_ASSERT(kernel_is_right(type, op, shape, flavour));
}

static void every_length_is_right_and_touches_nothing_else(void)
{
    for (size_t count = 0; count <= 70; count++)
        check_every_kernel((struct shape){count, 2 + (int)(count % 2), ELSEWHERE});
    check_every_kernel((struct shape){1023, 2, ELSEWHERE});
}

static void the_output_may_be_any_input(void)
{
    for (int out = 0; out < 3; out++)
        check_every_kernel((struct shape){335, 3, out});
}

static void many_inputs_combine_in_order(void)
{
    check_every_kernel((struct shape){335, 7, ELSEWHERE});
    check_every_kernel((struct shape){83, MAX_INPUTS, MAX_INPUTS - 1});
}

/* ---- Conversions and division ---- */

static const cohort_type half_types[] = {COHORT_F16, COHORT_BF16};
enum { HALF_VALUES = 1 << 16, UNEVEN = 37 /* a length that leaves a remainder in every variant */ };

static uint32_t bits_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static void every_half_value_widens_exactly(void)
{
    for (size_t t = 0; t < COUNT_OF(half_types); t++) {
        size_t wrong = 0;
        for (size_t first = 0; first < HALF_VALUES; first += UNEVEN) {
            uint16_t in[UNEVEN];
            float out[UNEVEN + 1] = {[UNEVEN] = GUARD};
            for (size_t i = 0; i < UNEVEN; i++)
                in[i] = (uint16_t)(first + i);
            IN_MODE(variant->widen(out, in, UNEVEN, half_types[t]));
            for (size_t i = 0; i < UNEVEN; i++)
                wrong += bits_of(out[i]) != bits_of(reference_widen(in[i], half_types[t]));
            wrong += out[UNEVEN] != GUARD;
        }
        CU_ASSERT_EQUAL(wrong, 0);
    }
}

/* Both types' values and ties all lie on multiples of 0x1000 in F32's bits. */
static void narrowing_rounds_right_on_both_sides_of_every_tie(void)
{
    for (size_t t = 0; t < COUNT_OF(half_types); t++) {
        size_t wrong = 0;
        for (uint64_t next = 0; next < 3 << 20;) {
            float in[UNEVEN];
            uint16_t out[UNEVEN + 1] = {[UNEVEN] = GUARD};
            for (size_t i = 0; i < UNEVEN; i++, next++)
                memcpy(&in[i], &(uint32_t){(uint32_t)(next / 3 * 0x1000 + next % 3 - 1)}, 4);
            IN_MODE(variant->narrow(out, in, UNEVEN, half_types[t]));
            for (size_t i = 0; i < UNEVEN; i++)
                wrong += out[i] != reference_narrow(in[i], half_types[t]);
            wrong += out[UNEVEN] != GUARD;
        }
        CU_ASSERT_EQUAL(wrong, 0);
    }
}

static void division_is_correctly_rounded(void)
{
    enum { PARTS = 2 * UNEVEN, DIVISOR = 7 };
    for (size_t parts_each = 1; parts_each <= 2; parts_each++) {
        float f32[PARTS + 1];
        double f64[PARTS + 1];
        for (int i = 0; i <= PARTS; i++)
            f64[i] = f32[i] = (float)i;
        IN_MODE(variant->divide(f32, PARTS / parts_each,
                                parts_each == 1 ? COHORT_F32 : COHORT_COMPLEX_F32, DIVISOR));
        IN_MODE(variant->divide(f64, PARTS / parts_each,
                                parts_each == 1 ? COHORT_F64 : COHORT_COMPLEX_F64, DIVISOR));
        for (int i = 0; i < PARTS; i++)
            CU_ASSERT(f32[i] == (float)i / DIVISOR && f64[i] == (double)i / DIVISOR);
        CU_ASSERT(f32[PARTS] == PARTS && f64[PARTS] == PARTS);
    }
}

/* ---- Floating-point modes ---- */

static void only_rounding_changes_a_result_and_nothing_traps(void)
{
    /* One piece, every kind of piece, and every loop of every variant. */
    static const size_t counts[] = {1, 2, 7, 87};
    for (mode = 0; mode < MODE_COUNT; mode++) {
        if (mode_rounds(mode))
            continue;
        for (size_t i = 0; i < 2 * COUNT_OF(counts); i++)
            check_every_kernel((struct shape){counts[i / 2], 2 + (int)(i % 2), ELSEWHERE});
        every_half_value_widens_exactly();
        narrowing_rounds_right_on_both_sides_of_every_tie();
        division_is_correctly_rounded();
    }
    mode = DEFAULT_MODE;
    CU_ASSERT_EQUAL(disturbances, 0);
}

/* ---- The choice of variant ---- */

static void the_fastest_variant_that_runs_here_is_chosen(void)
{
    const struct kernel_variant *const *fastest = kernel_variants;
    while (!(*fastest)->runs_here())
        fastest++;
    CU_ASSERT_STRING_EQUAL(kernel_variant(), (*fastest)->name);

    float sums[] = {1, 2};
    uint16_t halves[2];
    kernel_for(COHORT_F32, COHORT_AVG)(sums, (const void *[]){sums, (float[]){2, -10}}, 2, 2);
    kernel_divide(sums, 2, COHORT_F32, 2);
    kernel_narrow(halves, sums, 2, COHORT_F16);
    CU_ASSERT(halves[0] == 0x3e00 && halves[1] == 0xc400);
    kernel_widen(sums, halves, 2, COHORT_BF16);
    CU_ASSERT(sums[0] == 0.125F && sums[1] == -512);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(every_length_is_right_and_touches_nothing_else),
        TEST(the_output_may_be_any_input),
        TEST(many_inputs_combine_in_order),
        TEST(every_half_value_widens_exactly),
        TEST(narrowing_rounds_right_on_both_sides_of_every_tie),
        TEST(division_is_correctly_rounded),
        TEST(only_rounding_changes_a_result_and_nothing_traps),
        TEST(the_fastest_variant_that_runs_here_is_chosen),
    };
    if (argc > 1 && strcmp(argv[1], "wide") == 0)
        variant = &kernels_wide;
    for (size_t i = 0; argc > 1 && kernel_variants[i]; i++)
        if (strcmp(kernel_variants[i]->name, argv[1]) == 0)
            variant = kernel_variants[i];
    if (!variant || !variant->runs_here())
        return 77;
    return SUITE_RUN(tests, argc - 1, argv + 1);
}
