/* Who this rank is and where rank 0 listens, from the best source of each fact: an option, then the
 * launcher, then RANK and its kin. */
#pragma once

#include "launch/framework.h"
#include "tools/run/node_map.h"
#include "tools/run/options.h"

struct identity {
    struct launcher launcher;
    struct framework_job job;
    struct node_map map;
    struct {
        const char *rank, *size, *local_rank, *local_size, *node_rank, *address, *port;
    } source;
};

/* Finds the rank and the size. */
cohort_status identity_begin(struct identity *identity, const struct options *options);

/* Finds the rest. A supervisor may have given the map and `free_port`, which is else 0. */
cohort_status identity_finish(struct identity *identity, const struct options *options,
                              int free_port);
