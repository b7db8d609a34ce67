#include "dispatch/halo/pack.h"

#include "host/shm/copy.h"

/* Calls `function` with a constant for its last argument where `bytes` is a usual size, so that a
 * short copy is a few moves instead of a call. */
#define WITH_CONSTANT(bytes, function, ...)      \
    ((bytes) == 8    ? function(__VA_ARGS__, 8)  \
     : (bytes) == 4  ? function(__VA_ARGS__, 4)  \
     : (bytes) == 16 ? function(__VA_ARGS__, 16) \
     : (bytes) == 24 ? function(__VA_ARGS__, 24) \
     : (bytes) == 32 ? function(__VA_ARGS__, 32) \
                     : function(__VA_ARGS__, bytes))

/* One end of a copy: the points of a field, or with NULL `points` as many packed ones. */
struct end {
    char *data;
    const struct points *points;
};

/* ---- Grids ---- */

/* Where a box lies at one end, and the next box if that is copied along with it. */
struct view {
    char *box, *twin;
    size_t strides[MAX_AXES]; /* in bytes */
};

/* `packed` bytes have been copied before the box `index`, whose shape is `counts`. */
static ALWAYS_INLINE struct view view_of(const cohort_halo *halo, struct end end, int index,
                                         bool has_twin, const size_t *counts, size_t packed)
{
    struct view view;
    size_t bytes = halo->point_bytes;
    for (int axis = 0; axis < MAX_AXES; bytes *= counts[axis++])
        view.strides[axis] = end.points ? halo->pattern.strides[axis] * halo->point_bytes : bytes;
    if (end.points) {
        view.box = end.data + end.points->boxes[index].first * halo->point_bytes;
        view.twin = end.data + end.points->boxes[index + has_twin].first * halo->point_bytes;
    } else {
        view.box = end.data + packed;
        view.twin = view.box + bytes;
    }
    return view;
}

/* Bytes from a row to the one that is fetched meanwhile, since the processor does not foresee rows
 * that lie far apart. Fetching past the last row is harmless, and cheaper than checking. */
struct lead {
    size_t to, from;
};

static ALWAYS_INLINE void copy_piece(char *to, const char *from, struct lead lead, size_t bytes)
{
    __builtin_prefetch(from + lead.from);
    copy_reclaim_line(to + lead.to);
    memcpy(to, from, bytes);
}

static ALWAYS_INLINE void copy_row(char *to, const char *from, struct lead lead, size_t bytes)
{
    if (bytes < LINE_BYTES) {
        copy_piece(to, from, lead, bytes);
    } else if (bytes < COPY_LARGE) {
        const size_t last = bytes - LINE_BYTES;
        for (size_t at = 0; at < last; at += LINE_BYTES)
            copy_piece(to + at, from + at, lead, LINE_BYTES);
        copy_piece(to + last, from + last, lead, LINE_BYTES);
    } else {
        copy_large(to, from, bytes);
    }
}

static ALWAYS_INLINE void copy_rows(struct view to, struct view from, const size_t *counts,
                                    bool has_twin, size_t row_bytes)
{
    enum { LINES_AHEAD = 32 };
    const size_t rows = counts[1], planes = counts[2];
    const size_t ahead = LINES_AHEAD / ((row_bytes + LINE_BYTES - 1) / LINE_BYTES);
    const int axis = rows > 1 ? 1 : 2;
    const struct lead lead = {ahead * to.strides[axis], ahead * from.strides[axis]};
    for (size_t l = 0; l < counts[3]; l++) {
        for (size_t k = 0; k < planes; k++) {
            size_t out = l * to.strides[3] + k * to.strides[2];
            size_t in = l * from.strides[3] + k * from.strides[2];
            for (size_t j = 0; j < rows; j++, out += to.strides[1], in += from.strides[1]) {
                copy_row(to.box + out, from.box + in, lead, row_bytes);
                if (has_twin)
                    memcpy(to.twin + out, from.twin + in, row_bytes);
            }
        }
    }
}

/* The two faces across axis 0 share their cache lines, so boxes of one shape go in one pass. */
static ALWAYS_INLINE void copy_boxes(const cohort_halo *halo, struct end to, struct end from,
                                     const struct points *shapes)
{
    size_t packed = 0;
    for (int i = 0; i < shapes->box_count;) {
        const size_t *counts = shapes->boxes[i].counts;
        const size_t row_bytes = counts[0] * halo->point_bytes;
        const bool has_twin =
            row_bytes < LINE_BYTES && i + 1 < shapes->box_count &&
            memcmp(counts, shapes->boxes[i + 1].counts, sizeof(size_t[MAX_AXES])) == 0;
        WITH_CONSTANT(row_bytes, copy_rows, view_of(halo, to, i, has_twin, counts, packed),
                      view_of(halo, from, i, has_twin, counts, packed), counts, has_twin);
        packed += (has_twin ? 2 : 1) * row_bytes * counts[1] * counts[2] * counts[3];
        i += has_twin ? 2 : 1;
    }
}

/* ---- Meshes ---- */

static ALWAYS_INLINE void copy_indexed(struct end to, struct end from, size_t count, size_t bytes)
{
    const size_t *const outs = to.points ? to.points->indices : NULL;
    const size_t *const ins = from.points ? from.points->indices : NULL;
    for (size_t i = 0; i < count; i++)
        memcpy(to.data + (to.points ? outs[i] : i) * bytes,
               from.data + (from.points ? ins[i] : i) * bytes, bytes);
}

/* ---- Either ---- */

static ALWAYS_INLINE void copy_points(const cohort_halo *halo, struct end to, struct end from,
                                      const struct points *shapes)
{
    if (shapes->indices)
        WITH_CONSTANT(halo->point_bytes, copy_indexed, to, from, shapes->count);
    else
        copy_boxes(halo, to, from, shapes);
}

void points_pack(const cohort_halo *halo, const struct points *points, const char *field,
                 char *packed)
{
    ASSUME(points);
    copy_points(halo, (struct end){packed, NULL}, (struct end){(char *)field, points}, points);
}

void points_unpack(const cohort_halo *halo, const struct points *points, char *field,
                   const char *packed)
{
    ASSUME(points);
    copy_points(halo, (struct end){field, points}, (struct end){(char *)packed, NULL}, points);
}

void points_copy_own(const cohort_halo *halo, char *field)
{
    const struct neighbour *self = &halo->pattern.self;
    copy_points(halo, (struct end){field, &self->ghosts}, (struct end){field, &self->own},
                &self->own);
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
