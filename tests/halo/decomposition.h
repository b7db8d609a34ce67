/* A grid or a mesh as all ranks have it, and what cohort.h says follows: where each ghost comes
 * from. That is worked out point by point, with no knowledge of the library. */
#pragma once

#include <cohort.h>
#include <stdbool.h>

enum { NO_OWNER = -1 };

/* The owner's point that a ghost stands for. Any other point has NO_OWNER. */
struct origin {
    int rank;
    size_t index;
};

/* One rank's. */
struct part {
    cohort_axis axes[4];
    int64_t *ids; /* of a mesh: the owned points, and then the ghosts */
    size_t owned_count;
    size_t points;
    struct origin *origins; /* by point */
};

struct decomposition {
    char name[64];
    int size;
    int axis_count; /* 0 in a mesh */
    cohort_stencil stencil;
    struct part parts[];
};

/* Cuts the box `whole` into even boxes. */
struct decomposition *even_grid(int size, const cohort_axis *whole, int axis_count,
                                cohort_stencil stencil);

/* Boxes of any size and in any order, some empty and some with holes between them. */
struct decomposition *random_grid(int size, uint64_t seed);

/* Consecutive, strided or scattered ids. Ghosts repeat, and some are the rank's own. */
struct decomposition *random_mesh(int size, uint64_t seed);

/* Every rank owns `points` ids, and has ghosts of all ids. */
struct decomposition *full_mesh(int size, size_t points);

void decomposition_free(struct decomposition *decomposition);
