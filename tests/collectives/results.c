/* Results on the host routes, as values that can be checked by eye. */
#include "trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROUTE_COUNT = 3, LONG_ENOUGH = 300 };

struct route {
    struct team team;
    enum timing timing;
};
static struct route routes[ROUTE_COUNT];

static void allreduce(const struct route *route, const void *send, void *recv, size_t count,
                      cohort_type type, cohort_op op)
{
    cohort_request *request = NULL;
    EXPECT_OK(cohort_allreduce(send, recv, count, type, op, route->team.group,
                               route->timing == LATER ? cohort_later(&request) : cohort_now()));
    EXPECT_OK(cohort_wait(&request));
}

/* On each route, over enough copies of the element to reach any MPI's vector code. */
static void expect_allreduce(const void *mine, const void *wanted, cohort_type type, cohort_op op)
{
    const size_t size = type_of(type)->size;
    for (const struct route *route = routes; route < routes + ROUTE_COUNT; route++) {
        unsigned char data[LONG_ENOUGH * sizeof(cohort_indexed)];
        for (size_t i = 0; i < LONG_ENOUGH; i++)
            memcpy(data + i * size, mine, size);
        allreduce(route, data, data, LONG_ENOUGH, type, op);
        int wrong = 0;
        for (size_t i = 0; i < LONG_ENOUGH; i++)
            wrong += memcmp(data + i * size, wanted, size) != 0;
        EXPECT_THAT(!wrong, "%s of %s on route %td: %d elements are wrong", name_of_op(op),
                    type_of(type)->name, route - routes, wrong);
    }
}
#define EXPECT_ALLREDUCE(c_type, type, op, mine, wanted)                                    \
    expect_allreduce(&(c_type){(c_type)(mine)}, &(c_type){(c_type)(wanted)}, COHORT_##type, \
                     COHORT_##op)

static bool is_last(void)
{
    return world_rank == world_size - 1;
}

static void narrow_sums_wrap(void)
{
    EXPECT_ALLREDUCE(uint8_t, U8, SUM, 200, 200 * world_size % 256);
    EXPECT_ALLREDUCE(uint8_t, I8, SUM, 100, 100 * world_size % 256);
    EXPECT_ALLREDUCE(uint16_t, U16, SUM, 50000, 50000 * world_size % 65536);
    EXPECT_ALLREDUCE(uint16_t, I16, SUM, 30000, 30000 * world_size % 65536);
}

static void the_top_bit_of_an_unsigned_number_is_no_sign(void)
{
    const bool alone = world_size == 1;
    EXPECT_ALLREDUCE(uint64_t, U64, MAX, is_last() ? UINT64_MAX : 1, UINT64_MAX);
    EXPECT_ALLREDUCE(uint64_t, U64, MIN, is_last() ? UINT64_MAX : 1, alone ? UINT64_MAX : 1);
    EXPECT_ALLREDUCE(uint32_t, U32, MAX, is_last() ? UINT32_MAX : 1, UINT32_MAX);
    EXPECT_ALLREDUCE(uint16_t, U16, MAX, is_last() ? UINT16_MAX : 1, UINT16_MAX);
    EXPECT_ALLREDUCE(uint8_t, U8, MIN, is_last() ? 1 : UINT8_MAX, 1);
    EXPECT_ALLREDUCE(int64_t, I64, MIN, is_last() ? -1 : 1, -1);
}

static void a_nan_is_dropped_from_any_position(void)
{
    for (int real = 0; real < world_size; real++) {
        const bool mine = world_rank == real;
        EXPECT_ALLREDUCE(double, F64, MIN, mine ? INFINITY : NAN, INFINITY);
        EXPECT_ALLREDUCE(float, F32, MAX, mine ? -INFINITY : NAN, -INFINITY);
        EXPECT_ALLREDUCE(uint16_t, F16, MIN, mine ? 0x4000 : 0xfe00, 0x4000);
        EXPECT_ALLREDUCE(uint16_t, BF16, MAX, mine ? 0xc000 : 0x7fc0, 0xc000);
        expect_allreduce(&(cohort_indexed){mine ? 7 : NAN, world_rank}, &(cohort_indexed){7, real},
                         COHORT_F64_INDEXED, COHORT_MIN);
    }
}

static void the_lowest_index_wins_a_tie(void)
{
    const cohort_indexed mine = {2.5, ((int64_t)1 << 40) - world_rank};
    const cohort_indexed wanted = {2.5, ((int64_t)1 << 40) - (world_size - 1)};
    expect_allreduce(&mine, &wanted, COHORT_F64_INDEXED, COHORT_MIN);
    expect_allreduce(&mine, &wanted, COHORT_F64_INDEXED, COHORT_MAX);
}

static void logical_ops_give_zero_or_one(void)
{
    EXPECT_ALLREDUCE(int32_t, I32, LAND, 2 << world_rank % 8, 1);
    EXPECT_ALLREDUCE(int32_t, I32, LAND, is_last() ? 0 : 5, 0);
    EXPECT_ALLREDUCE(uint64_t, U64, LOR, is_last() ? (uint64_t)1 << 63 : 0, 1);
    EXPECT_ALLREDUCE(int8_t, I8, LOR, 0, 0);
}

/* In the type itself, 2^precision + 1 would round back to 2^precision at each step. */
static void half_sums_accumulate_in_single_precision(void)
{
    const cohort_type halves[] = {COHORT_F16, COHORT_BF16};
    for (size_t i = 0; i < COUNT_OF(halves); i++) {
        const struct type *type = type_of(halves[i]);
        const double large = ldexp(1, type->precision);
        uint16_t mine = 0;
        uint16_t wanted = 0;
        store_real(&mine, type, world_rank == 0 ? large : 1);
        store_real(&wanted, type, large + world_size - 1);
        expect_allreduce(&mine, &wanted, type->id, COHORT_SUM);
    }
}

static void an_average_of_halves_does_not_overflow(void)
{
    const uint16_t largest_f16 = 0x7bff;
    EXPECT_ALLREDUCE(uint16_t, F16, AVG, largest_f16, largest_f16);
}

static void an_average_divides_by_the_ranks_that_contributed(void)
{
    const double mine = 2 * world_rank + 1; /* the mean of the first n is n */
    EXPECT_ALLREDUCE(double, F64, AVG, mine, world_size);
    double scanned = 0;
    double before = -1;
    EXPECT_OK(cohort_scan(&mine, &scanned, 1, COHORT_F64, COHORT_AVG, world, cohort_now()));
    EXPECT_OK(cohort_exscan(&mine, &before, 1, COHORT_F64, COHORT_AVG, world, cohort_now()));
    EXPECT(scanned == world_rank + 1);
    EXPECT(before == (world_rank == 0 ? -1 : world_rank));
}

/* Terms of very different sizes, whose sum depends on their order; the ranks arrive in turn. */
static void expect_the_same_bits(const struct route *route, size_t count)
{
    float *terms = allocate(3 * count, sizeof *terms);
    float *sums = terms + count;
    float *first_sums = sums + count;
    for (size_t i = 0; i < count; i++) {
        const uint64_t random = mix((uint64_t)world_rank, i);
        terms[i] = ldexpf((float)(random >> 40) - 0x1p23F, (int)(random % 12));
    }
    for (int round = 0; round < 3; round++) {
        if (round % world_size == world_rank)
            sleep_microseconds(1000);
        allreduce(route, terms, sums, count, COHORT_F32, COHORT_SUM);
        if (round == 0) {
            memcpy(first_sums, sums, count * sizeof *sums);
            MPI_Bcast(first_sums, (int)count, MPI_FLOAT, 0, MPI_COMM_WORLD);
        }
        EXPECT_THAT(memcmp((void *)sums, (void *)first_sums, count * sizeof *sums) == 0,
                    "%zu sums on route %td differ from rank 0's first", count, route - routes);
    }
    free(terms);
}

static void allreduce_gives_the_same_bits_on_every_rank_every_time(void)
{
    static const size_t counts[] = {1, 13, 100, 1000, 5000, 200001};
    for (const struct route *route = routes; route < routes + ROUTE_COUNT; route++)
        for (size_t i = 0; i < COUNT_OF(counts); i++)
            expect_the_same_bits(route, counts[i]);
}

/* Which zero or which NaN is chosen must not depend on the rank that does the choosing. */
static void ranks_agree_on_signed_zeros_and_nan_payloads(void)
{
    for (const struct route *route = routes; route < routes + ROUTE_COUNT; route++)
        for (cohort_op op = COHORT_SUM; op <= COHORT_AVG; op++) {
            uint64_t bits[] = {(uint64_t)(world_rank % 2) << 63,
                               0x7ff8000000000001U + (uint64_t)world_rank};
            allreduce(route, bits, bits, 2, COHORT_F64, op);
            uint64_t first[] = {bits[0], bits[1]};
            MPI_Bcast(first, 2, MPI_UINT64_T, 0, MPI_COMM_WORLD);
            EXPECT_THAT(bits[0] == first[0], "%s on route %td: the zeros differ", name_of_op(op),
                        route - routes);
#ifdef MPICH
            /* Its own sums and products order their operands by rank, which picks the payload. */
            if (op != COHORT_MIN && op != COHORT_MAX &&
                strcmp(cohort_last_route(route->team.group), "mpi") == 0)
                continue;
#endif
            EXPECT_THAT(bits[1] == first[1], "%s on route %td: the NaNs differ", name_of_op(op),
                        route - routes);
        }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(narrow_sums_wrap),
        TEST(the_top_bit_of_an_unsigned_number_is_no_sign),
        TEST(a_nan_is_dropped_from_any_position),
        TEST(the_lowest_index_wins_a_tie),
        TEST(logical_ops_give_zero_or_one),
        TEST(half_sums_accumulate_in_single_precision),
        TEST(an_average_of_halves_does_not_overflow),
        TEST(an_average_divides_by_the_ranks_that_contributed),
        TEST(allreduce_gives_the_same_bits_on_every_rank_every_time),
        TEST(ranks_agree_on_signed_zeros_and_nan_payloads),
    };
    world_start();
    cohort_group *plain = NULL;
    if (cohort_group_split(world, 0, 0, "shm=off", &plain) != COHORT_OK)
        return EXIT_FAILURE;
    routes[0] = (struct route){team_of(world, ""), NOW};
    routes[1] = (struct route){routes[0].team, LATER};
    routes[2] = (struct route){team_of(plain, "shm=off"), NOW};
    const int status = SUITE_RUN(tests, argc, argv);
    world_stop();
    return status;
}
