#include "fields.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static cohort_status specimen_call(struct specimen *specimen)
{
    const struct decomposition *all = specimen->decomposition;
    const struct part *part = &all->parts[specimen->team->rank];
    if (all->axis_count)
        return cohort_halo_grid(part->axes, all->axis_count, all->stencil, specimen->elements,
                                specimen->type->id, specimen->team->group, &specimen->halo);
    return cohort_halo_mesh(part->ids, part->owned_count, part->ids + part->owned_count,
                            part->points - part->owned_count, specimen->elements,
                            specimen->type->id, specimen->team->group, &specimen->halo);
}

struct specimen specimen_make(const struct team *team, struct decomposition *decomposition,
                              cohort_type type, size_t elements)
{
    struct specimen specimen = {team, decomposition, type_of(type), elements, NULL};
    const cohort_status status = specimen_call(&specimen);
    if (!EXPECT_THAT(status == COHORT_OK, "%s: %s", decomposition->name, cohort_last_error()))
        _Exit(EXIT_FAILURE);
    return specimen;
}

void specimen_free(struct specimen *specimen)
{
    EXPECT_OK(cohort_halo_free(&specimen->halo));
    EXPECT(specimen->halo == NULL);
    decomposition_free(specimen->decomposition);
}

/* ---- Single elements ---- */

static int part_count(const struct type *type)
{
    return type->family == COMPLEX ? 2 : 1;
}

/* Sums of F32 and F64 round, and so show their order. Those of halves are exact. */
static void store_number(unsigned char *out, const struct type *type, uint64_t bits)
{
    if (type->family == INDEXED) {
        memcpy(out, &(cohort_indexed){(double)(bits % 3), (int64_t)(bits >> 40)}, type->size);
        return;
    }
    for (int part = 0; part < part_count(type);
         part++, out += type->size / 2, bits = mix(bits, 1)) {
        const double magnitude =
            type->size == 2 ? 1 : ldexp((double)(bits >> 11 | 1), (int)(bits % 16) - 60);
        store_real(out, type, bits & 16 ? magnitude : -magnitude);
    }
}

static void combine_integers(unsigned char *to, const unsigned char *from, const struct type *type,
                             cohort_op op)
{
    uint64_t a = 0, b = 0;
    memcpy(&a, to, type->size);
    memcpy(&b, from, type->size);
    const uint64_t sign = type->family == SIGNED ? 1ULL << (8 * type->size - 1) : 0;
    a = op == COHORT_SUM ? a + b : ((a ^ sign) < (b ^ sign)) == (op == COHORT_MIN) ? a : b;
    memcpy(to, &a, type->size);
}

static void combine_indexed(unsigned char *to, const unsigned char *from, cohort_op op)
{
    cohort_indexed a, b;
    memcpy(&a, to, sizeof a);
    memcpy(&b, from, sizeof b);
    if (a.value == b.value ? b.index < a.index : (b.value < a.value) == (op == COHORT_MIN))
        memcpy(to, from, sizeof b);
}

static bool is_integer(const struct type *type)
{
    return type->family == SIGNED || type->family == UNSIGNED;
}

static void combine(unsigned char *to, const unsigned char *from, const struct type *type,
                    cohort_op op)
{
    if (is_integer(type))
        combine_integers(to, from, type, op);
    else if (type->family == INDEXED)
        combine_indexed(to, from, op);
    else
        for (size_t at = 0; at < type->size; at += type->size / (size_t)part_count(type)) {
            const double a = load_real(to + at, type), b = load_real(from + at, type);
            store_real(to + at, type,
                       op == COHORT_SUM   ? a + b
                       : op == COHORT_MIN ? fmin(a, b)
                                          : fmax(a, b));
        }
}

/* ---- Points ---- */

static size_t point_bytes(const struct specimen *specimen)
{
    return specimen->elements * specimen->type->size;
}

/* What a point of any rank holds before the call. No order is promised among one rank's ghosts of
 * one point, so where the order could show, those hold the same. */
static void store_point(unsigned char *out, const struct fields *fields, int field, int rank,
                        size_t index)
{
    const struct specimen *specimen = fields->specimen;
    const struct type *type = specimen->type;
    const struct origin origin = specimen->decomposition->parts[rank].origins[index];
    const bool is_number = fields->op != UPDATE && !is_integer(type);
    uint64_t seed = mix(mix(fields->seed, (uint64_t)field), (uint64_t)rank);
    seed = is_number && origin.rank != NO_OWNER
               ? mix(mix(seed, (uint64_t)origin.rank), origin.index)
               : mix(seed, index);
    const size_t bytes = point_bytes(specimen), step = is_number ? type->size : sizeof seed;
    for (size_t at = 0; at < bytes; at += step)
        if (is_number)
            store_number(out + at, type, mix(seed, at));
        else
            memcpy(out + at, &(uint64_t){mix(seed, at)}, min_size(step, bytes - at));
}

static void add_ghosts_of(int rank, const struct fields *fields, int field)
{
    const struct specimen *specimen = fields->specimen;
    const struct part *part = &specimen->decomposition->parts[rank];
    const size_t bytes = point_bytes(specimen);
    unsigned char *ghost = allocate(bytes, 1), *wanted = fields->buffers[field].wanted;
    for (size_t i = 0; i < part->points; i++) {
        if (part->origins[i].rank != specimen->team->rank)
            continue;
        store_point(ghost, fields, field, rank, i);
        for (size_t at = 0; at < bytes; at += specimen->type->size)
            combine(wanted + part->origins[i].index * bytes + at, ghost + at, specimen->type,
                    fields->op);
    }
    free(ghost);
}

static void prepare_field(struct fields *fields, int field)
{
    const struct specimen *specimen = fields->specimen;
    const int rank = specimen->team->rank;
    const struct part *part = &specimen->decomposition->parts[rank];
    const size_t bytes = point_bytes(specimen);
    /* Every other field is aligned no better than its type demands. */
    const size_t alignment = specimen->type->family == RECORD ? 1 : specimen->type->size;
    struct buffer *buffer = &fields->buffers[field];
    *buffer = buffer_make(fields->memory, part->points * bytes, (size_t)field % 2 * alignment);
    for (size_t i = 0; i < part->points; i++) {
        const struct origin origin = part->origins[i];
        store_point(buffer->before + i * bytes, fields, field, rank, i);
        if (fields->op == UPDATE && origin.rank != NO_OWNER)
            store_point(buffer->wanted + i * bytes, fields, field, origin.rank, origin.index);
        else
            memcpy(buffer->wanted + i * bytes, buffer->before + i * bytes, bytes);
    }
    if (fields->op == UPDATE)
        return;
    add_ghosts_of(rank, fields, field);
    for (int other = 0; other < specimen->team->size; other++)
        if (other != rank)
            add_ghosts_of(other, fields, field);
}

/* ---- The call ---- */

void fields_prepare(struct fields *fields, const struct specimen *specimen)
{
    fields->specimen = specimen;
    /* The other timings follow the legacy stream. */
    fields->stream = fields->timing == ON_STREAM ? test_stream() : NULL;
    for (int field = 0; field < fields->count; field++)
        prepare_field(fields, field);
    fields_load(fields);
}

void fields_free(struct fields *fields)
{
    for (int field = 0; field < fields->count; field++)
        buffer_free(&fields->buffers[field]);
}

void fields_load(const struct fields *fields)
{
    for (int field = 0; field < fields->count; field++)
        buffer_load(&fields->buffers[field], fields->stream);
}

cohort_status fields_call(struct fields *fields)
{
    const cohort_when when = fields->timing == NOW     ? cohort_now()
                             : fields->timing == LATER ? cohort_later(&fields->request)
                                                       : cohort_on_stream(fields->stream);
    cohort_halo *halo = fields->specimen->halo;
    void **data = allocate(MAX_FIELDS, sizeof *data);
    for (int field = 0; field < fields->count; field++)
        data[field] = fields->buffers[field].data;
    const cohort_status status =
        fields->op == UPDATE ? cohort_halo_update(data, fields->count, halo, when)
                             : cohort_halo_reduce(data, fields->count, fields->op, halo, when);
    /* The array is free on return, even if the call has not finished. */
    explicit_bzero(data, MAX_FIELDS * sizeof *data);
    free(data);
    return status;
}

void fields_start(struct fields *fields)
{
    if (!EXPECT_OK(fields_call(fields)))
        _Exit(EXIT_FAILURE);
}

void fields_check(struct fields *fields)
{
    const struct specimen *specimen = fields->specimen;
    EXPECT_OK(cohort_wait(&fields->request));
    if (fields->timing == ON_STREAM)
        stream_wait(fields->stream);
    for (int field = 0; field < fields->count; field++) {
        buffer_fetch(&fields->buffers[field], fields->stream);
        const ptrdiff_t at = buffer_difference(&fields->buffers[field]);
        EXPECT_THAT(at == NO_DIFFERENCE,
                    "%s on %d ranks (%s), %s of %zu %s, timing %d, memory %d: field %d of %d is "
                    "wrong at point %td",
                    specimen->decomposition->name, specimen->team->size, specimen->team->settings,
                    fields->op == UPDATE ? "update" : name_of_op(fields->op), specimen->elements,
                    specimen->type->name, fields->timing, fields->memory, field, fields->count,
                    at / (ptrdiff_t)point_bytes(specimen));
    }
}

void fields_run(struct fields *fields, const struct specimen *specimen)
{
    fields_prepare(fields, specimen);
    fields_start(fields);
    fields_check(fields);
    fields_free(fields);
}
