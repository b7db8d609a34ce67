#include "dispatch/halo/pack.h"

/* One end of a copy. Its points lie where `indices` say, or else by `strides`, in bytes. */
struct view {
    char *data;
    const size_t *indices;
    size_t strides[MAX_AXES];
};

/* Calls `function` with a constant for its last argument where `bytes` is a usual size, so that a
 * short copy is a few moves instead of a call. */
#define WITH_CONSTANT(bytes, function, ...)      \
    ((bytes) == 8    ? function(__VA_ARGS__, 8)  \
     : (bytes) == 4  ? function(__VA_ARGS__, 4)  \
     : (bytes) == 16 ? function(__VA_ARGS__, 16) \
     : (bytes) == 24 ? function(__VA_ARGS__, 24) \
     : (bytes) == 32 ? function(__VA_ARGS__, 32) \
                     : function(__VA_ARGS__, bytes))

static ALWAYS_INLINE void copy_rows(const struct view *to, const struct view *from,
                                    const size_t counts[MAX_AXES], size_t row_bytes)
{
    const size_t rows = counts[1], to_step = to->strides[1], from_step = from->strides[1];
    for (size_t l = 0; l < counts[3]; l++) {
        for (size_t k = 0; k < counts[2]; k++) {
            char *out = to->data + l * to->strides[3] + k * to->strides[2];
            const char *in = from->data + l * from->strides[3] + k * from->strides[2];
            for (size_t j = 0; j < rows; j++)
                memcpy(out + j * to_step, in + j * from_step, row_bytes);
        }
    }
}

static void copy_box(const cohort_halo *halo, struct view to, struct view from,
                     const struct box *box)
{
    const size_t row_bytes = box->counts[0] * halo->point_bytes;
    WITH_CONSTANT(row_bytes, copy_rows, &to, &from, box->counts);
}

static ALWAYS_INLINE void copy_each(struct view to, struct view from, size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++)
        memcpy(to.data + (to.indices ? to.indices[i] : i) * bytes,
               from.data + (from.indices ? from.indices[i] : i) * bytes, bytes);
}

static ALWAYS_INLINE void copy_indexed(const cohort_halo *halo, struct view to, struct view from,
                                       size_t count)
{
    WITH_CONSTANT(halo->point_bytes, copy_each, to, from, count);
}

/* ---- Views ---- */

static struct view indexed(const char *data, const size_t *indices)
{
    return (struct view){(char *)data, indices, {0}};
}

static struct view box_in_field(const cohort_halo *halo, const struct box *box, const char *field)
{
    struct view view = {.data = (char *)field + box->first * halo->point_bytes};
    for (int axis = 0; axis < MAX_AXES; axis++)
        view.strides[axis] = halo->pattern.strides[axis] * halo->point_bytes;
    return view;
}

/* Moves `*packed` past the box. */
static struct view box_in_message(const cohort_halo *halo, const struct box *box,
                                  const char **packed)
{
    struct view view = {.data = (char *)*packed};
    size_t bytes = halo->point_bytes;
    for (int axis = 0; axis < MAX_AXES; bytes *= box->counts[axis++])
        view.strides[axis] = bytes;
    *packed += bytes;
    return view;
}

/* ---- Lists of points ---- */

void points_pack(const cohort_halo *halo, const struct points *points, const char *field,
                 char *packed)
{
    if (points->indices)
        copy_indexed(halo, indexed(packed, NULL), indexed(field, points->indices), points->count);
    const char *next = packed;
    for (const struct box *box = points->boxes; box < points->boxes + points->box_count; box++)
        copy_box(halo, box_in_message(halo, box, &next), box_in_field(halo, box, field), box);
}

void points_unpack(const cohort_halo *halo, const struct points *points, char *field,
                   const char *packed)
{
    if (points->indices)
        copy_indexed(halo, indexed(field, points->indices), indexed(packed, NULL), points->count);
    for (const struct box *box = points->boxes; box < points->boxes + points->box_count; box++)
        copy_box(halo, box_in_field(halo, box, field), box_in_message(halo, box, &packed), box);
}

void points_copy_own(const cohort_halo *halo, char *field)
{
    const struct points *own = &halo->pattern.self.own, *ghosts = &halo->pattern.self.ghosts;
    if (own->indices)
        copy_indexed(halo, indexed(field, ghosts->indices), indexed(field, own->indices),
                     own->count);
    for (int i = 0; i < own->box_count; i++)
        copy_box(halo, box_in_field(halo, &ghosts->boxes[i], field),
                 box_in_field(halo, &own->boxes[i], field), &own->boxes[i]);
}

/* Takes off the start of `rest` points that surely differ: a box, or indices that rise. */
static struct points take_distinct(struct points *rest)
{
    struct points taken = {1, rest->boxes, rest->box_count > 0, rest->indices};
    if (rest->indices) {
        while (taken.count < rest->count &&
               rest->indices[taken.count] > rest->indices[taken.count - 1])
            taken.count++;
        rest->indices += taken.count;
    } else {
        for (int axis = 0; axis < MAX_AXES; axis++)
            taken.count *= rest->boxes->counts[axis];
        rest->boxes++;
    }
    rest->count -= taken.count;
    return taken;
}

void points_combine(const cohort_halo *halo, const struct points *points, char *field,
                    const char *packed, combine_kernel *combine, char *spare)
{
    for (struct points rest = *points; rest.count > 0;) {
        const struct points some = take_distinct(&rest);
        points_pack(halo, &some, field, spare);
        combine(spare, (const void *[]){spare, packed}, 2, some.count * halo->elements);
        points_unpack(halo, &some, field, spare);
        packed += some.count * halo->point_bytes;
    }
}
