/* A cohort_plan: the calls as they were added, and what its commit has made of them. */
#pragma once

#include "dispatch/persistent/fusion.h"
#include "dispatch/persistent/persistent.h"

/* A call, with copies of its arrays. Those of messages are in the plan's list. */
struct planned_call {
    struct call call;
    union {
        struct uneven uneven;
        struct terms terms;
        struct fields fields;
    };
    void *arrays;
    int place;                 /* among this rank's calls, from 1 */
    int collective;            /* the same among the collectives, or 0 for messages */
    enum memory_kind kinds[2]; /* of this rank's sides */
    enum memory_kind agreed;   /* those of all ranks, joined */
    bool is_fused;
    struct planned_call *next;
};

/* What a transfer does not tell of a message. */
struct origin {
    const struct planned_call *entry;
    enum memory_kind kind;
};

/* A collective that runs as it would outside a plan. */
struct step {
    struct plan plan;
    struct call call;
    struct host_plan host;
    struct host_exchange in_flight;
};

/* How a plan runs with one kind of `when`. */
struct schedule {
    struct step *steps; /* the halos come first */
    int step_count, halo_count;
    enum route route;
    bool uses_device;
};

struct cohort_plan {
    struct attachment attachment;
    cohort_group *group;
    int number; /* 0 until it is committed */
    struct planned_call *first, *last;
    int call_count, collective_count;
    size_t bytes;
    struct transfers messages; /* an `index` is that of the origin */
    struct buffer origins;

    /* Made by the commit. */
    struct transfers on_host, on_device;  /* the messages, in the order in which they match */
    const struct planned_call *exact_sum; /* any one, or NULL */
    struct fusion fusion;
    struct schedule schedules[WHEN_ON_STREAM + 1];

    /* Of the run under way. */
    bool is_pending;
    int finished_steps;
    struct host_exchange exchange;
};

static inline const struct origin *origin_of(const cohort_plan *persistent,
                                             const struct transfer *message)
{
    return (const struct origin *)persistent->origins.data + message->index;
}

/* ---- The parts of a commit ---- */

/* Local: refuses calls of which one writes what another uses. */
cohort_status check_independence(const cohort_plan *persistent);

/* Collective, with one result on all ranks. The messages must be sorted by peer. */
cohort_status match_transfers(const cohort_plan *persistent);

/* Collective, with one result on all ranks. schedules_free undoes it, even if it has failed. */
cohort_status schedules_make(cohort_plan *persistent);
void schedules_free(cohort_plan *persistent);
