/* Turns one of the program's calls into one of cohort's. Whether a correct call can be routed
 * follows only from what all ranks share: its op and type if it reduces, else its bytes. */
#ifndef PMPI_PLAN_H
#define PMPI_PLAN_H

#include "pmpi/datatypes.h"

/* The blocks that this rank has on one side. MPI_IN_PLACE has been resolved. */
struct region {
    struct operand block; /* the first one */
    struct footprint element;
    int blocks;
};

struct plan {
    struct call call; /* its buffers are the regions' addresses */
    size_t block_bytes;
    struct region sides[2];
    bool is_in_place;
    bool sides_clash; /* they overlap, in a way that cohort does not take */
    bool is_lopsided; /* the root's own block has another size than the rest; nothing else is set */
};

/* Unless the reason leaves the call untouched, the regions are set. */
enum reason plan_make(struct plan *plan, const struct mpi_call *given, int rank, int size);

static inline char *region_block(const struct region *region, int index)
{
    return region->block.base + index * (MPI_Count)region->block.count * region->element.extent;
}

/* Can cohort work on the program's buffers as they are? */
static inline bool plan_is_direct(const struct plan *plan)
{
    return plan->sides[SEND].element.is_dense && plan->sides[RECV].element.is_dense &&
           !plan->sides_clash;
}

#endif
