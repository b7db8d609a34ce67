/* Which node each rank runs on. */
#ifndef RUN_LAYOUT_H
#define RUN_LAYOUT_H

#include "place/launcher.h"
#include "tools/run/support.h"

/* Starts zeroed. Nodes are numbered in the order of their lowest rank. */
struct layout {
    struct words names, addresses; /* by node; an address may be a name */
    int *node_of;
    int size; /* the ranks that are known, from rank 0 on */
    const char *source;
};

/* Puts the next `ranks` ranks on the node `name`. */
void layout_add(struct layout *layout, const char *name, const char *address, int ranks);
void layout_free(struct layout *layout);

/* How many of the ranks below `limit` are on `node`. */
int layout_count(const struct layout *layout, int node, int limit);

/* One line, and back. The caller frees the line. */
char *layout_to_text(const struct layout *layout);
bool layout_from_text(struct layout *layout, char *text);

/* As much as the step's variables tell, which may be only rank 0's node, or nothing. */
cohort_status layout_from_slurm(struct layout *layout, const struct launcher *launcher);

/* Everything if the launcher has a PMIx server, else nothing. */
void layout_from_pmix(struct layout *layout, int size);

#endif
