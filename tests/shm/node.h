/* Plays a node with a thread per rank, on the library's own shared-memory code. */
#pragma once

#include "host/shm/shm.h"

typedef void rank_body(struct shm *shm, void *context);

/* Ranks are dealt out in turn to two packages, each with caches of eight cores. */
struct locality node_locality(int rank);

void node_run(int size, rank_body *body, void *context);
