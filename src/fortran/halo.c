/* Makes halos, which remember what their fields must look like, and describes fields. */
#include "fortran/halo.h"

#include <inttypes.h>

/* type(cohort_axis) */
struct axis {
    int64_t first, count, ghosts, padding;
    bool periodic;
};

static size_t not_negative(struct binding *call, int axis, const char *name, int64_t value)
{
    if (value < 0)
        binding_refuse(call, "axes(%d)%%%s is %" PRId64 "; it cannot be negative", axis + 1, name,
                       value);
    return (size_t)value;
}

static void end_making(struct binding *call, cohort_status status, union halo made,
                       union halo *halo)
{
    *halo = made.handle ? made : (union halo){0};
    binding_end(call, status);
}

FORTRAN_ENTRY(void, halo_grid, array axes, const cohort_stencil *stencil, array count,
              const cohort_type *type, cohort_group *const *group, union halo *halo, int *stat)
{
    NOTE_SITE();
    struct binding call;
    binding_begin(&call, group, NULL, NULL, NULL, stat);
    union halo made = {.type = *type, .elements = binding_count(&call, "count", count)};
    cohort_axis converted[MAX_AXES];
    const int axis_count = list_length(axes);
    for (int i = 0; i < axis_count && i < MAX_AXES; i++) {
        const struct axis *given = list_item(axes, i);
        cohort_axis *axis = &converted[i];
        axis->first = not_negative(&call, i, "first", given->first);
        axis->count = not_negative(&call, i, "count", given->count);
        axis->ghosts = not_negative(&call, i, "ghosts", given->ghosts);
        axis->padding = not_negative(&call, i, "padding", given->padding);
        axis->periodic = given->periodic;
        made.shape.extents[made.shape.rank++] = axis->count + 2 * axis->ghosts + axis->padding;
    }
    const struct list list = binding_list(&call, converted, axis_count);
    const cohort_status status = cohort_halo_grid(list.items, (int)list.count, *stencil,
                                                  made.elements, *type, *group, &made.handle);
    end_making(&call, status, made, halo);
}

static struct list ids_of(struct binding *call, const char *name, array ids)
{
    struct section section;
    section_describe(&section, ids);
    if (section.flaw)
        binding_refuse(call, "%s %s", name, section.flaw);
    else if (ids->rank != 1)
        binding_refuse(call, "%s has %d dimensions, but must have one", name, ids->rank);
    int64_t *values = binding_allocate(call, section.count * sizeof *values);
    for (size_t i = 0; values && i < section.count; i++)
        if (!array_read_integer(ids, i, &values[i]))
            binding_refuse(call, "%s is not an integer array", name);
    return (struct list){values, (ptrdiff_t)section.count};
}

FORTRAN_ENTRY(void, halo_mesh, array owned, array ghosts, array count, const cohort_type *type,
              cohort_group *const *group, union halo *halo, int *stat)
{
    NOTE_SITE();
    struct binding call;
    binding_begin(&call, group, NULL, NULL, NULL, stat);
    const struct list own = ids_of(&call, "owned", owned), others = ids_of(&call, "ghosts", ghosts);
    union halo made = {.type = *type,
                       .elements = binding_count(&call, "count", count),
                       .shape = {1, {(size_t)(own.count + others.count)}}};
    const struct list list = binding_list(&call, own.items, own.count);
    const cohort_status status =
        cohort_halo_mesh(list.items, (size_t)list.count, others.items, (size_t)others.count,
                         made.elements, *type, *group, &made.handle);
    end_making(&call, status, made, halo);
}

FORTRAN_ENTRY(void, halo_free, union halo *halo, int *stat)
{
    NOTE_SITE();
    cohort_fortran_settle(cohort_halo_free(&halo->handle), stat);
}

union field cohort_fortran_field(array data)
{
    struct section section;
    section_describe(&section, data);
    union field field = {.first = section.first, .flaw = section.flaw, .type = section.type};
    if (data->type == CFI_type_cptr)
        field.flaw = "is a type(c_ptr); pass an array of addresses, and field_count";
    else if (section.axis_count > 0)
        field.flaw = "is not contiguous; pass the whole array, with its ghosts and padding";
    field.shape.rank = (unsigned char)data->rank;
    for (int i = 0; i < data->rank && data->base_addr; i++)
        field.shape.extents[i] = data->dim[i].extent > 0 ? (size_t)data->dim[i].extent : 0;
    return field;
}
