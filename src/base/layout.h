/* Which of a group's ranks share a node. */
#ifndef BASE_LAYOUT_H
#define BASE_LAYOUT_H

#include "cohort.h"

struct layout {
    int rank, size;
    int node, node_count;
    int local_rank, local_size;
    int *node_of, *local_rank_of; /* by rank */
    int *by_node;                 /* all ranks, node after node */
    int *node_start;              /* node_count + 1 places in by_node */
    const int *local_ranks;       /* this node's part of by_node */
};

/* `node_ids[r]` is the same for ranks on one node, and below `id_limit`. */
cohort_status layout_make(struct layout *layout, int rank, int size, const int *node_ids,
                          int id_limit);
void layout_free(struct layout *layout);

static inline int layout_node_size(const struct layout *layout, int node)
{
    return layout->node_start[node + 1] - layout->node_start[node];
}

#endif
