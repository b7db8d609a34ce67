#include "host/tree.h"

#include "base/buffer.h"

#include <stdbool.h>

enum { FAN_IN = 4 };
enum reach { SAME_CACHE, SAME_PACKAGE, ANYWHERE };

struct member {
    struct locality at;
    int rank;
};

static int by_locality(const void *left, const void *right)
{
    const struct member *a = left;
    const struct member *b = right;
    if (a->at.package != b->at.package)
        return a->at.package - b->at.package;
    return a->at.cache != b->at.cache ? a->at.cache - b->at.cache : a->rank - b->rank;
}

static bool can_meet(const struct member *a, const struct member *b, enum reach reach)
{
    return reach == ANYWHERE || (a->at.package == b->at.package &&
                                 (reach == SAME_PACKAGE || a->at.cache == b->at.cache));
}

/* Adds one level, and keeps only its parents in `members`. Returns how many those are. */
static int add_level(struct tree *tree, int rank, struct member *members, int count,
                     enum reach reach)
{
    int parents = 0;
    for (int next = 0; next < count;) {
        const struct member parent = members[next++];
        for (int met = 1; met < FAN_IN && next < count && can_meet(&parent, &members[next], reach);
             met++, next++) {
            if (parent.rank == rank)
                tree->children[tree->child_count++] = members[next].rank;
            if (members[next].rank == rank)
                tree->parent = parent.rank;
        }
        members[parents++] = parent;
    }
    return parents;
}

cohort_status tree_make(struct tree *tree, int rank, int size, const struct locality *localities)
{
    struct member *members = calloc((size_t)size, sizeof *members);
    if (!members)
        return fail_for_memory((size_t)size * sizeof *members);
    for (int r = 0; r < size; r++)
        members[r] = (struct member){localities[r], r};
    qsort(members, (size_t)size, sizeof *members, by_locality);

    *tree = (struct tree){.parent = -1};
    int count = size;
    for (enum reach reach = SAME_CACHE; count > MOST_TOPS;) {
        const int parents = add_level(tree, rank, members, count, reach);
        if (parents == count)
            reach++;
        count = parents;
    }
    for (; tree->top_count < count; tree->top_count++)
        tree->tops[tree->top_count] = members[tree->top_count].rank;
    free(members);
    return COHORT_OK;
}
