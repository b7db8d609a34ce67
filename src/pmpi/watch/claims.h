/* Lets one rank act for the job. A rank asks its node first, so that few ask the job's first ranks.
 */
#pragma once

#include "pmpi/watch/query.h"

enum job_claim {
    /* These two lapse after a few seconds. */
    CLAIM_SEARCH,
    CLAIM_LAST_SEARCH,
    /* These are granted once. A merely late rank may be no fault, so it does not use up the rest.
     */
    CLAIM_WARN_OF_LATENESS,
    CLAIM_WARN_OF_SILENCE,
    CLAIM_WARN_OF_DEADLOCK,
    CLAIM_END,
    JOB_CLAIM_COUNT
};

/* It is also granted if nobody answers. */
bool claim_for_job(enum job_claim claim);

/* Answers another rank's claim. `number` is that of its question. */
bool claim_grant(int number, uint64_t ticket);
