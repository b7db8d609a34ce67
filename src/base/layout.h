/* Where a group's ranks are. A layout takes 8 bytes per rank, and 4 more in a sub-group. */
#pragma once

#include "cohort.h"

struct layout {
    int rank, size;
    int node, node_count;
    int local_rank, local_size;
    int *node_of;           /* by rank */
    int *by_node;           /* all ranks, node after node */
    int *node_start;        /* node_count + 1 places in by_node */
    const int *local_ranks; /* this node's part of by_node */
    int *world_ranks;       /* by rank; NULL in the world itself */
};

/* `node_of[r]` must be the same for ranks on one node, and below `limit`. This numbers the nodes
 * from 0, and fills in the other fields, which follow from `node_of`, `rank` and `size`. */
cohort_status layout_number_nodes(struct layout *layout, int limit);
void layout_free(struct layout *layout);

/* Any rank's place on its own node. */
int layout_local_rank(const struct layout *layout, int rank);

static inline int layout_node_size(const struct layout *layout, int node)
{
    return layout->node_start[node + 1] - layout->node_start[node];
}

static inline int layout_world_rank(const struct layout *layout, int rank)
{
    return layout->world_ranks ? layout->world_ranks[rank] : rank;
}

enum { HOST_NAME_CAPACITY = 64 };

/* Where a rank's cores lie; -1 where its cpuset spans several. */
struct locality {
    int package, cache;
};

/* Who and where a rank is. An instance has one for each of its ranks, kept once per node. */
struct identity {
    char host[HOST_NAME_CAPACITY];
    int pid, job_rank;      /* the second in MPI_COMM_WORLD */
    uint64_t pid_namespace; /* 0 if /proc numbers the processes in another */
    uint64_t process;       /* tells it from all others, in every instance */
    struct locality locality;
};

enum process_state { PROCESS_UNKNOWN, PROCESS_RUNNING, PROCESS_STOPPED, PROCESS_GONE };
