/* Which node each rank runs on. */
#pragma once

#include "launch/launcher.h"
#include "tools/run/hosts.h"
#include "tools/run/support.h"

/* Starts zeroed. Nodes are numbered in the order of their lowest rank. */
struct node_map {
    struct hosts names;
    struct words addresses; /* by node; an address may be a name */
    int *node_of;
    int size; /* the ranks that are known, from rank 0 on */
    const char *source;
};

/* Puts the next `ranks` ranks on the node `name`. */
void node_map_add(struct node_map *map, const char *name, const char *address, int ranks);
void node_map_free(struct node_map *map);

/* How many of the ranks below `limit` are on `node`. */
int node_map_count(const struct node_map *map, int node, int limit);

/* One line, and back. The caller frees the line. */
char *node_map_to_text(const struct node_map *map);
bool node_map_from_text(struct node_map *map, char *text);

/* As much as the step's variables tell, which may be only rank 0's node, or nothing. */
cohort_status node_map_from_slurm(struct node_map *map, const struct launcher *launcher);
