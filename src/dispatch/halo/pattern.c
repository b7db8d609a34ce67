#include "dispatch/halo/pattern.h"

static void neighbour_free(const struct neighbour *neighbour)
{
    free(neighbour->own.boxes);
    free(neighbour->own.indices);
    free(neighbour->ghosts.boxes);
    free(neighbour->ghosts.indices);
}

void pattern_free(struct pattern *pattern)
{
    neighbour_free(&pattern->self);
    for (int i = 0; i < pattern->neighbour_count; i++)
        neighbour_free(&pattern->neighbours[i]);
    free(pattern->neighbours);
    *pattern = (struct pattern){0};
}
