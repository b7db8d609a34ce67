/* A simulated MPI job, of which this process is rank 0. The other ranks copy it: in a collective
 * they give what it gives, and they send each of its messages back.
 *
 * They never write to shared memory, so a blocking call must not take that route. An MPI function
 * that is not simulated reaches the real library, which ends the test. */
#pragma once

#include "cohort.h"

#include <stdbool.h>
#include <stdint.h>

extern struct job {
    int size, per_node;
    size_t bytes; /* that this rank has moved in collectives, counting each block of a gather */

    /* A test may set these to make ranks differ. The first changes the block that `rank` gives to
     * an allgather or alltoall. The second gives the other ranks' part in an XOR. With the third, a
     * maximum's first word is higher on another rank. */
    void (*change_block)(int rank, void *block, size_t bytes);
    void (*add_to_xor)(uint64_t *words);
    bool has_higher_word;
} job;

/* cohort_init and cohort_finalize, which must succeed. */
cohort_group *job_start(int size, int per_node, const char *settings);
void job_end(cohort_group *world);
