/* A group's links to and from the other ranks of the node. Each is made at its first use. */
#pragma once

#include "host/autotuner.h"
#include "host/shm/link.h"

/* Between two ranks, transfers match in the order in which they are started, within a context. */
enum context {
    CONTEXT_MESSAGES,
    CONTEXT_COLLECTIVES, /* of halos and plans, which all ranks start in one order */
    CONTEXT_COUNT
};

/* Two ranks that exchange messages gain only if they change transport together. So the higher one
 * answers a message in the way that it came, and times its own only if it has none to answer. */
struct transport_choice {
    struct autotuner autotuner;
    int answers; /* how many more messages follow the latest that has come */
    bool answers_by_mpi;
};
enum { MAX_ANSWERS = 16 };

struct link {
    struct link_writer to;
    struct link_reader from;
    bool came_by_mpi;                   /* the latest message; the next is likely to as well */
    struct transport_choice choices[3]; /* for long flat messages, by the logarithm of their size */
};

struct links {
    struct pool *pool; /* NULL if the group has no links */
    const struct layout *layout;
    struct window regions; /* each rank's part: those of its rings, by local writer and context */
    struct link **made;    /* by local rank and context; NULL until the first */
};

/* What a rank's part of `regions` must hold. */
static inline size_t links_table_bytes(const struct layout *layout)
{
    return (size_t)layout->local_size * CONTEXT_COUNT * sizeof(uint64_t);
}

static inline bool links_reach(const struct links *links, int peer)
{
    const struct layout *layout = links->layout;
    return links->pool && peer != layout->rank && layout->node_of[peer] == layout->node;
}

/* For a peer that they reach. NULL, with the error set, if there is no memory. */
struct link *links_get(struct links *links, int peer, enum context context);

void links_close(struct links *links);
