/* The groups that communicators are given, of which a process keeps a fixed number at most. A
 * freed communicator parks its group, and releases only its NCCL communicator. The next
 * communicator of the same ranks takes that group over, with its windows. */
#pragma once

#include "pmpi/route/reasons.h"

struct cached_group {
    cohort_group *group;
    int gpu;        /* the one that the group works on, or NO_GPU until it has seen device memory */
    bool is_in_shm; /* all of its ranks share memory */
    size_t *arrays; /* NULL, or room for an uneven call's counts and offsets */
    int calls_without_gain[CALL_ALLTOALLV - CALL_GATHERV + 1]; /* see pmpi/route/uneven.h */
    uint64_t ranks_hash; /* of every rank's place in the group and in the world */
    bool is_taken;
    uint64_t parked_at;
};

/* Collective: every rank gets an entry with a group, or all get the same reason. */
enum reason group_cache_take(MPI_Comm comm, int rank, int size, struct cached_group **entry);

/* For the world's entry, which is no part of the cache. */
void group_cache_adopt(struct cached_group *entry, const char *name);

/* It waits for the peers, a few seconds at most, only if the group has started NCCL. */
void group_cache_park(struct cached_group *entry);

/* The groups end without waiting, so nothing has compared their calls across nodes. These two do,
 * before the groups close and after. The second is collective over the job. */
void group_cache_note_histories(void);
cohort_status group_cache_compare_histories(void);
