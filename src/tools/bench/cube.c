#include "cube.h"

#include "fatal.h"

#include <stdlib.h>
#include <string.h>

static void describe_to_cohort(struct cube *cube, cohort_group *group)
{
    cohort_axis axes[AXES];
    for (int axis = 0; axis < AXES; axis++)
        axes[axis] = (cohort_axis){.count = cube->edge, .ghosts = 1};
    axes[cube->axis].first = (size_t)cohort_rank(group) * cube->edge;
    axes[cube->axis].periodic = 1;
    require(cohort_halo_grid(axes, AXES, COHORT_STAR, 1, COHORT_F64, group, &cube->halo));
}

static void describe_to_mpi(struct cube *cube)
{
    const int edge = (int)cube->edge;
    const int sizes[AXES] = {edge + 2, edge + 2, edge + 2};
    const int starts[AXES] = {0, 0, 0};
    int face[AXES] = {edge, edge, edge};
    face[cube->axis] = 1;
    MPI_Type_create_subarray(AXES, sizes, face, starts, MPI_ORDER_FORTRAN, MPI_DOUBLE, &cube->face);
    MPI_Type_commit(&cube->face);
}

struct cube *cube_make(int axis, size_t edge, cohort_group *group)
{
    const size_t strides[AXES] = {1, edge + 2, (edge + 2) * (edge + 2)};
    const size_t first = strides[0] + strides[1] + strides[2];
    const size_t last = first + (edge - 1) * strides[axis];
    struct cube *cube = allocate(sizeof *cube);
    *cube = (struct cube){.axis = axis,
                          .edge = edge,
                          .points = strides[2] * (edge + 2),
                          .across = strides[axis == 0 ? 1 : 0],
                          .along = strides[axis == 2 ? 1 : 2],
                          .own = {first, last},
                          .ghosts = {first - strides[axis], last + strides[axis]},
                          .outgoing = allocate(two_faces_bytes(edge)),
                          .incoming = allocate(two_faces_bytes(edge))};
    describe_to_cohort(cube, group);
    describe_to_mpi(cube);
    return cube;
}

void cube_free(struct cube *cube)
{
    if (!cube)
        return;
    require(cohort_halo_free(&cube->halo));
    MPI_Type_free(&cube->face);
    free(cube->outgoing);
    free(cube->incoming);
    free(cube);
}

/* A line of each face. Strided ones go in one pass, since they share cache lines. */
static ALWAYS_INLINE void copy_lines(double *restrict to_low, double *restrict to_high,
                                     size_t to_stride, const double *low, const double *high,
                                     size_t stride, size_t count)
{
    if (stride == 1 && to_stride == 1) {
        memcpy(to_low, low, count * sizeof *low);
        memcpy(to_high, high, count * sizeof *high);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        to_low[i * to_stride] = low[i * stride];
        to_high[i * to_stride] = high[i * stride];
    }
}

void cube_pack(const struct cube *cube, const size_t faces[2], const double *field, double *packed)
{
    const size_t edge = cube->edge;
    for (size_t line = 0; line < edge; line++, field += cube->along, packed += edge)
        copy_lines(packed, packed + edge * edge, 1, field + faces[0], field + faces[1],
                   cube->across, edge);
}

void cube_unpack(const struct cube *cube, const size_t faces[2], double *field,
                 const double *packed)
{
    const size_t edge = cube->edge;
    for (size_t line = 0; line < edge; line++, field += cube->along, packed += edge)
        copy_lines(field + faces[0], field + faces[1], cube->across, packed, packed + edge * edge,
                   1, edge);
}
