#include "host/shm/tree.h"

#include "base/buffer.h"

#include <stdbool.h>

enum { FAN_IN = 4 };
enum reach { SAME_CACHE, SAME_PACKAGE, ANYWHERE };

struct vertex {
    struct locality at;
    int rank;
};

static int by_locality(const void *left, const void *right)
{
    const struct vertex *a = left;
    const struct vertex *b = right;
    if (a->at.package != b->at.package)
        return a->at.package - b->at.package;
    return a->at.cache != b->at.cache ? a->at.cache - b->at.cache : a->rank - b->rank;
}

static bool can_meet(const struct vertex *a, const struct vertex *b, enum reach reach)
{
    return reach == ANYWHERE || (a->at.package == b->at.package &&
                                 (reach == SAME_PACKAGE || a->at.cache == b->at.cache));
}

/* Adds one level, and keeps only its parents in `vertices`. Returns how many those are. */
static int add_level(struct tree *tree, int rank, struct vertex *vertices, int count,
                     enum reach reach)
{
    int parents = 0;
    for (int next = 0; next < count;) {
        const struct vertex parent = vertices[next++];
        for (int met = 1; met < FAN_IN && next < count && can_meet(&parent, &vertices[next], reach);
             met++, next++) {
            if (parent.rank == rank)
                tree->children[tree->child_count++] = vertices[next].rank;
            if (vertices[next].rank == rank)
                tree->parent = parent.rank;
        }
        vertices[parents++] = parent;
    }
    return parents;
}

cohort_status tree_make(struct tree *tree, int rank, int size, const struct locality *localities)
{
    struct vertex *vertices = allocate((size_t)size, sizeof *vertices);
    if (!vertices)
        return COHORT_ERR_MEMORY;
    for (int r = 0; r < size; r++)
        vertices[r] = (struct vertex){localities[r], r};
    qsort(vertices, (size_t)size, sizeof *vertices, by_locality);

    *tree = (struct tree){.parent = -1};
    int count = size;
    for (enum reach reach = SAME_CACHE; count > MAX_TOPS;) {
        const int parents = add_level(tree, rank, vertices, count, reach);
        if (parents == count)
            reach++;
        count = parents;
    }
    for (; tree->top_count < count; tree->top_count++)
        tree->tops[tree->top_count] = vertices[tree->top_count].rank;
    free(vertices);
    return COHORT_OK;
}
