/* Reaches the buffers that the node's other ranks have passed to a call: with a plain pointer if
 * they are from cohort_alloc, and else through the kernel.
 *
 *     peers_open(&peers, shm, call), then any peers_copy or peers_pointer, then peers_close. */
#pragma once

#include "host/shm/shm.h"

struct peers {
    struct shm *shm;
    uint64_t step;
    bool are_mapped[2]; /* that side, on every rank. Never one with uneven blocks */
    bool were_reached;  /* in all of this rank's copies */
};

/* Collective. False once the channel has failed, like peers_close. */
bool peers_open(struct peers *peers, struct shm *shm, const struct call *call);

/* Collective: waits until no rank uses another's buffers. `were_reached` then holds for all. */
bool peers_close(struct peers *peers);

/* Of a side without uneven blocks. */
size_t peers_bytes(const struct peers *peers, int peer, enum side side);

/* NULL unless that buffer is mapped. */
char *peers_pointer(const struct peers *peers, int peer, enum side side);

/* Between `own` and the bytes at `offset` in the peer's buffer: from its SEND side, or to its RECV
 * side. If the kernel refuses, `were_reached` becomes false. */
void peers_copy(struct peers *peers, int peer, enum side side, size_t offset, struct block own);
