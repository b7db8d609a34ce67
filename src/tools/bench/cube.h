/* The array of the halo benchmark. Each rank has a cube of doubles inside one layer of ghosts, and
 * the cubes form a ring along one axis. */
#pragma once

#include "cohort.h"

enum { AXES = 3, MIN_EDGE = 8, MAX_EDGE = 128 };

struct cube {
    int axis;
    size_t edge;
    size_t points;        /* with the ghosts */
    size_t across, along; /* strides within a face; the smaller is first */
    /* Where a face begins: towards the previous rank, and towards the next. */
    size_t own[2], ghosts[2];
    cohort_halo *halo;
    MPI_Datatype face;
    double *outgoing, *incoming; /* room for two packed faces each */
};

/* Both are collective. cube_free accepts NULL. */
struct cube *cube_make(int axis, size_t edge, cohort_group *group);
void cube_free(struct cube *cube);

/* Copy two faces, `own` or `ghosts`, between a field and a buffer that holds one after the other.
 */
void cube_pack(const struct cube *cube, const size_t faces[2], const double *field, double *packed);
void cube_unpack(const struct cube *cube, const size_t faces[2], double *field,
                 const double *packed);

static inline size_t two_faces_bytes(size_t edge)
{
    return 2 * edge * edge * sizeof(double);
}
