/* Memory that a group's ranks on one node share, in one part per rank.
 *
 * It is POSIX shared memory, not an MPI window: a lack of room is then a clean error, closing waits
 * for no peer, and the watchdog can read it whatever state MPI is in. Its name is removed at once,
 * so that it goes with the last process, however that ends. */
#pragma once

#include "base/layout.h"

#include <stdbool.h>

struct window {
    char *base;
    size_t stride;
    int parts;
    bool has_file; /* for base/pool.h */
    int file;
    int mpi_ranks; /* of its site */
};

/* Who opens a window. */
struct window_site {
    const struct layout *layout;
    MPI_Comm comm;
    int mpi_ranks; /* on this node, whose MPI needs room in /dev/shm too */
    bool keeps_file;
    size_t
        unused_bytes; /* at the end of this rank's part. They take no memory, and may not be used */
    size_t unused_on_node; /* their sum over the node's ranks */
    size_t lazy_bytes;     /* at the end of every part. They may be used only after window_take */
};

/* Collective: succeeds on all ranks or on none. Each rank's part is zeroed, and lies in its own
 * NUMA node. */
cohort_status window_open(struct window *window, size_t part_bytes, struct window_site site);

/* A window of one part, for this rank alone. */
cohort_status window_open_private(struct window *window, size_t part_bytes);

void window_close(struct window *window);

/* Local: makes lazy bytes of this rank's part usable, as zeros. False if they cannot be spared. */
bool window_take(const struct window *window, char *start, size_t bytes);

/* Undoes window_take, even one that has failed. No later bytes of the part may be in use. */
void window_give_back(char *start, size_t bytes);

/* May a window's file take `bytes` more, and reach to `end`? */
bool window_file_may_grow(int file, size_t end, size_t bytes, int mpi_ranks);

/* For a process about to end: removes any name that a window needs while it is being opened. */
void window_remove_name(void);

static inline void *window_part(const struct window *window, int local_rank)
{
    return window->base + (size_t)local_rank * window->stride;
}
