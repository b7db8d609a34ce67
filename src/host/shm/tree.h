/* The tree that small reductions climb. Ranks meet within a cache first, then within a package;
 * the few that are left, the tops, all read each other, which saves a trip up and down. */
#pragma once

#include "base/layout.h"

enum { MAX_TOPS = 8, MAX_CHILDREN = 48 };

/* One rank's view. */
struct tree {
    int parent; /* -1 for a top */
    int child_count, top_count;
    int tops[MAX_TOPS];
    int children[MAX_CHILDREN];
};

cohort_status tree_make(struct tree *tree, int rank, int size, const struct locality *localities);
