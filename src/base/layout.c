#include "base/layout.h"

#include "base/buffer.h"

cohort_status layout_make(struct layout *layout, int rank, int size, const int *node_ids,
                          int id_limit)
{
    const size_t ranks = (size_t)size;
    int *table = calloc(4 * ranks + 1, sizeof *table);
    int *node_after = calloc((size_t)id_limit, sizeof *node_after); /* an id's node + 1 */
    if (!table || !node_after) {
        free(table);
        free(node_after);
        return fail_for_memory(4 * ranks * sizeof *table);
    }
    *layout = (struct layout){.rank = rank,
                              .size = size,
                              .node_of = table,
                              .local_rank_of = table + ranks,
                              .by_node = table + 2 * ranks,
                              .node_start = table + 3 * ranks};
    for (int r = 0; r < size; r++) {
        if (!node_after[node_ids[r]])
            node_after[node_ids[r]] = ++layout->node_count;
        layout->node_of[r] = node_after[node_ids[r]] - 1;
        layout->local_rank_of[r] = layout->node_start[layout->node_of[r] + 1]++;
    }
    free(node_after);
    for (int node = 0; node < layout->node_count; node++)
        layout->node_start[node + 1] += layout->node_start[node];
    for (int r = 0; r < size; r++)
        layout->by_node[layout->node_start[layout->node_of[r]] + layout->local_rank_of[r]] = r;

    layout->node = layout->node_of[rank];
    layout->local_rank = layout->local_rank_of[rank];
    layout->local_size = layout_node_size(layout, layout->node);
    layout->local_ranks = layout->by_node + layout->node_start[layout->node];
    return COHORT_OK;
}

void layout_free(struct layout *layout)
{
    free(layout->node_of);
    layout->node_of = NULL;
}
