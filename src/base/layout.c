#include "base/layout.h"

#include "base/buffer.h"

cohort_status layout_number_nodes(struct layout *layout, int limit)
{
    int *numbers = allocate((size_t)limit, sizeof *numbers); /* from 1 */
    if (!numbers)
        return COHORT_ERR_MEMORY;
    for (int rank = 0; rank < layout->size; rank++) {
        int *number = &numbers[layout->node_of[rank]];
        if (!*number)
            *number = ++layout->node_count;
        layout->node_of[rank] = *number - 1;
    }
    free(numbers);
    layout->by_node = allocate((size_t)layout->size + (size_t)layout->node_count + 1, sizeof(int));
    if (!layout->by_node)
        return COHORT_ERR_MEMORY;

    /* A counting sort, which fills each node from its end. */
    int *start = layout->node_start = layout->by_node + layout->size;
    for (int rank = 0; rank < layout->size; rank++)
        start[layout->node_of[rank]]++;
    for (int node = 0; node < layout->node_count; node++)
        start[node + 1] += start[node];
    for (int rank = layout->size; rank-- > 0;)
        layout->by_node[--start[layout->node_of[rank]]] = rank;

    layout->node = layout->node_of[layout->rank];
    layout->local_rank = layout_local_rank(layout, layout->rank);
    layout->local_size = layout_node_size(layout, layout->node);
    layout->local_ranks = layout->by_node + start[layout->node];
    return COHORT_OK;
}

void layout_free(struct layout *layout)
{
    free(layout->node_of);
    free(layout->by_node);
    free(layout->world_ranks);
}

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int layout_local_rank(const struct layout *layout, int rank)
{
    const int node = layout->node_of[rank];
    const int *first = layout->by_node + layout->node_start[node];
    const int *found =
        bsearch(&rank, first, (size_t)layout_node_size(layout, node), sizeof rank, compare_ranks);
    return (int)(found - first);
}
