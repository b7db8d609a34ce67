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

/* The part that needs no look at the buffers, and that most forwarded calls get no further than. */
static inline enum reason plan_begin(struct plan *plan, const struct mpi_call *given)
{
    plan->call = (struct call){
        .kind = given->kind, .type = COHORT_U8, .root = given->root, .when = {WHEN_NOW, NULL}};
    if (given->kind == CALL_BARRIER)
        plan->call.type = 0;
    return call_shapes[given->kind].reduces
               ? datatype_reduction(given->sides[RECV].type, given->op, &plan->call)
               : REASON_NONE;
}

/* The rest. Unless the reason leaves the call untouched, the regions are set. */
enum reason plan_buffers(struct plan *plan, const struct mpi_call *given, int rank, int size);

/* A correct call's block_bytes, if a predefined type makes it plain to see, or else 0. */
static inline size_t plan_guess_bytes(const struct mpi_call *given, int rank)
{
    const bool is_root = rank == given->root;
    const bool by_send = given->kind == (is_root ? CALL_SCATTER : CALL_GATHER);
    const struct operand *operand = &given->sides[by_send ? SEND : RECV];
    if (operand->count <= 0 || (uint64_t)operand->count > INT32_MAX / LARGEST_REDUCIBLE)
        return 0;
    return (size_t)operand->count * datatype_entry(operand->type)->size;
}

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
