/* A halo's two calls, each for one array, for a list of fields, and (_at) for addresses. */
#include "fortran/halo.h"

#include <stdio.h>

/* ---- Checking a field against its halo ---- */

static size_t size_of(const struct shape *shape)
{
    size_t size = 1;
    for (int i = 0; i < shape->rank; i++)
        size *= shape->extents[i];
    return size;
}

/* The first dimensions hold one point, and the others are the halo's. Dimensions of 1 do not count,
 * and a flat array need only have the right size. */
static bool has_shape(const struct shape *given, const union halo *halo)
{
    if (size_of(given) != halo->elements * size_of(&halo->shape))
        return false;
    if (given->rank <= 1 || size_of(given) == 0)
        return true;
    for (int wanted = halo->shape.rank - 1, at = given->rank - 1; wanted >= 0; wanted--) {
        if (halo->shape.extents[wanted] == 1)
            continue;
        while (at > 0 && given->extents[at] == 1)
            at--;
        if (at < 0 || given->extents[at--] != halo->shape.extents[wanted])
            return false;
    }
    return true;
}

struct words {
    char text[72];
};

/* "(3, 10, 12)", where a point of 3 elements comes first. */
static struct words shape_in_words(size_t elements, const struct shape *shape)
{
    struct words words = {"()"};
    size_t length = 1;
    for (int i = elements > 1 ? -1 : 0; i < shape->rank && length < sizeof words.text; i++)
        length += (size_t)snprintf(&words.text[length], sizeof words.text - length, "%zu%s",
                                   i < 0 ? elements : shape->extents[i],
                                   i + 1 < shape->rank ? ", " : ")");
    return words;
}

static struct words type_in_words(cohort_type type)
{
    static const char *const names[] = {"I8",  "I16", "I32",         "I64",         "U8",
                                        "U16", "U32", "U64",         "F16",         "BF16",
                                        "F32", "F64", "COMPLEX_F32", "COMPLEX_F64", "F64_INDEXED"};
    struct words words;
    if (type > COHORT_BYTES(0))
        snprintf(words.text, sizeof words.text, "cohort_bytes(%d)", type - COHORT_BYTES(0));
    else
        snprintf(words.text, sizeof words.text, "COHORT_%s", names[type - COHORT_I8]);
    return words;
}

/* `index` is that in a list, or -1. The C call refuses a halo that is not there. */
static void *checked(struct binding *call, const union field *field, int index,
                     const union halo *halo)
{
    const bool has_type =
        field->type == halo->type ||
        (halo->type == COHORT_F64_INDEXED && field->type == COHORT_BYTES(sizeof(cohort_indexed)));
    if (!halo->handle || (!field->flaw && has_type && has_shape(&field->shape, halo)))
        return field->first;

    char name[24] = "field";
    if (index >= 0)
        snprintf(name, sizeof name, "fields(%d)", index + 1);
    if (field->flaw || !field->type)
        binding_refuse(call, "%s %s", name, field->flaw ? field->flaw : "has not been set");
    else if (!has_type)
        binding_refuse(call, "%s has elements of %s, but the halo's are %s", name,
                       type_in_words(field->type).text, type_in_words(halo->type).text);
    else
        binding_refuse(call, "%s has the shape %s, but the halo's fields have %s", name,
                       shape_in_words(1, &field->shape).text,
                       shape_in_words(halo->elements, &halo->shape).text);
    return NULL;
}

/* `halo` is NULL for a list of addresses, of which nothing can be checked. */
static void *const *listed(struct binding *call, array list, int count, const union halo *halo)
{
    if (count < 0 || count > list_length(list))
        binding_refuse(call, "field_count is %d, but size(fields) is %d", count, list_length(list));
    void **data = binding_allocate(call, (size_t)count * sizeof *data);
    for (int i = 0; data && i < count; i++)
        data[i] = halo ? checked(call, list_item(list, i), i, halo) : *(address)list_item(list, i);
    return data;
}

/* ---- The calls ---- */

/* A NULL `op` updates. */
static void run(struct binding *call, void *const *data, int count, const cohort_op *op,
                const union halo *halo)
{
    const cohort_when when = binding_when(call);
    binding_end(call, op ? cohort_halo_reduce(data, count, *op, halo->handle, when)
                         : cohort_halo_update(data, count, halo->handle, when));
}

#define PARAMETERS_OP const cohort_op *op,
#define PARAMETERS_NONE

#define HALO_CALL(name, more, op)                                                            \
    FORTRAN_CALL(name, array data, PARAMETERS_##more const union halo *halo, WHEN_ARGUMENTS) \
    {                                                                                        \
        BEGIN_ON(call, NULL);                                                                \
        const union field field = cohort_fortran_field(data);                                \
        run(&call, (void *[]){checked(&call, &field, -1, halo)}, 1, op, halo);               \
    }                                                                                        \
    FORTRAN_CALL(name##_list, array fields, const int *count,                                \
                 PARAMETERS_##more const union halo *halo, WHEN_ARGUMENTS)                   \
    {                                                                                        \
        BEGIN_ON(call, NULL);                                                                \
        run(&call, listed(&call, fields, *count, halo), *count, op, halo);                   \
    }                                                                                        \
    FORTRAN_CALL(name##_at, array fields, const int *count,                                  \
                 PARAMETERS_##more const union halo *halo, WHEN_ARGUMENTS)                   \
    {                                                                                        \
        BEGIN_ON(call, NULL);                                                                \
        run(&call, listed(&call, fields, *count, NULL), *count, op, halo);                   \
    }

HALO_CALL(halo_update, NONE, NULL)
HALO_CALL(halo_reduce, OP, op)
