/* The same call on host and on device fields must give the same bits. The host's are held to a
 * formula elsewhere, here and in tests/kernels. */
#include "fields.h"

#include <stdlib.h>
#include <string.h>

/* Random bits, but often a zero, a subnormal, an infinity, a NaN or a near neighbour of others. */
static uint64_t hard_word(uint64_t seed, size_t bytes, int precision)
{
    const uint64_t bits = mix(seed, 0), sign = bits & 1ULL << (8 * bytes - 1);
    const uint64_t fraction = (1ULL << (precision - 1)) - 1;
    const uint64_t exponent = ((1ULL << (8 * bytes - 1)) - 1) & ~fraction;
    const uint64_t words[] = {bits,
                              sign,
                              sign | (bits & fraction),
                              sign | exponent,
                              bits | exponent,
                              sign | (exponent - 1 - bits % 3),
                              sign | ((exponent >> 1 & exponent) + bits % (8 * fraction + 1))};
    /* A NaN or an infinity would hide all the other terms of a sum, so they are the rarest. */
    const uint64_t draw = mix(seed, 1) % 32;
    return words[draw < COUNT_OF(words) ? draw : draw % 8 < 3 ? draw % 8 : COUNT_OF(words) - 1];
}

static void fill(unsigned char *field, size_t bytes, const struct type *type, uint64_t seed)
{
    const bool is_real = type->family == REAL || type->family == COMPLEX || type->family == INDEXED;
    const size_t word = type->family == REAL ? type->size : type->size / 2;
    fill_bytes(field, bytes, seed);
    for (size_t at = 0; is_real && at < bytes; at += word) {
        const int precision = type->family == INDEXED ? 53 : type->precision;
        memcpy(field + at, &(uint64_t){hard_word(mix(seed, at), word, precision)}, word);
    }
}

static cohort_status call(const struct specimen *specimen, cohort_op op, unsigned char *data,
                          size_t field_bytes, int count)
{
    void **fields = allocate((size_t)count, sizeof *fields);
    for (int i = 0; i < count; i++)
        fields[i] = data + (size_t)i * field_bytes;
    const cohort_status status =
        op == UPDATE ? cohort_halo_update(fields, count, specimen->halo, cohort_now())
                     : cohort_halo_reduce(fields, count, op, specimen->halo, cohort_now());
    free(fields);
    return status;
}

/* The device fields start `skew` bytes past an aligned address. */
static void compare(const struct specimen *specimen, cohort_op op, int count, size_t skew)
{
    const struct type *type = specimen->type;
    const size_t field_bytes =
        specimen->decomposition->parts[world_rank].points * specimen->elements * type->size;
    struct buffer twin = buffer_make(DEVICE, (size_t)count * field_bytes, skew);
    fill(twin.before, twin.bytes, type, mix((uint64_t)world_rank, op));
    memcpy(twin.wanted, twin.before, twin.bytes);
    buffer_load(&twin, NULL);
    EXPECT_OK(call(specimen, op, twin.wanted, field_bytes, count));
    EXPECT_OK(call(specimen, op, twin.data, field_bytes, count));
    buffer_fetch(&twin, NULL);
    EXPECT_THAT(buffer_difference(&twin) == NO_DIFFERENCE, "%s of %s in %s differs at byte %td",
                op == UPDATE ? "update" : name_of_op(op), type->name, specimen->decomposition->name,
                buffer_difference(&twin));
    buffer_free(&twin);
}

static void compare_ops(struct decomposition *all, const struct type *type, size_t elements,
                        int count)
{
    static const cohort_op ops[] = {COHORT_SUM, COHORT_MIN, COHORT_MAX};
    const struct team team = team_of(world, "");
    struct specimen specimen = specimen_make(&team, all, type->id, elements);
    compare(&specimen, UPDATE, count, 1);
    for (size_t i = 0; i < COUNT_OF(ops); i++)
        if (has_meaning(type, ops[i]))
            compare(&specimen, ops[i], count, min_size(type->size, 8));
    specimen_free(&specimen);
}

static void reductions_round_and_treat_nan_and_zero_as_on_the_host(void)
{
    for (const struct type *type = types; type < types + TYPE_COUNT; type++)
        if (type->family != RECORD)
            compare_ops(full_mesh(world_size, 100), type, type->precision ? 30 : 10, 1);
}

static void many_ghosts_of_one_point_are_summed_in_the_hosts_order(void)
{
    const cohort_axis whole[] = {{0, (size_t)world_size, 4, 0, 1}, {0, 2, 3, 1, 1}};
    compare_ops(even_grid(world_size, whole, 2, COHORT_BOX), type_of(COHORT_F32), 40, 2);
    for (uint64_t seed = 0; seed < 4; seed++)
        compare_ops(random_mesh(world_size, seed), type_of(COHORT_F64), 10, 1);
}

static void more_fields_than_one_launch_takes_are_right(void)
{
    compare_ops(full_mesh(world_size, 3), type_of(COHORT_F32), 3, 300);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {
        TEST(reductions_round_and_treat_nan_and_zero_as_on_the_host),
        TEST(many_ghosts_of_one_point_are_summed_in_the_hosts_order),
        TEST(more_fields_than_one_launch_takes_are_right)};
    return RUN_IN_WORLD(tests, argc, argv);
}
