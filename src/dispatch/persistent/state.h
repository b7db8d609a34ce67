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
    struct halo_run *on_nccl;  /* of a halo that NCCL takes, kept from run to run */
    struct planned_call *next;
};

/* What a transfer does not tell of a message. */
struct origin {
    const struct planned_call *planned;
    enum memory_kind kind;
};

/* A call that has been planned as it would be alone. */
struct step {
    struct plan plan;
    struct call call;
    struct host_plan host;
    struct transfers transfers; /* of METHOD_EXCHANGE */
    bool is_messages;           /* all that the plan has in device memory */
    struct host_exchange in_flight;
};

/* How a plan runs with one kind of `when`. Starts zeroed. */
struct schedule {
    struct transfers on_host; /* messages, in the order in which they match */
    struct host_exchange exchange;
    struct fusion fusion;
    struct step *steps; /* the halos come first */
    int step_count, halo_count;
    /* The steps on the nccl route do not run by themselves, but as the parts of one launch. */
    struct nccl_part *parts;
    struct nccl_batch launch;
    enum route route;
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
    const struct planned_call *exact_sum; /* any one, or NULL */
    /* The first buffer that a stream cannot take, if there is any. */
    struct pageable {
        const struct planned_call *planned;
        enum side side;
        const void *data;
    } pageable;
    struct schedule schedules[WHEN_ON_STREAM + 1];
    /* Of the run under way. */
    bool is_pending;
    int finished_steps;
};

static inline const struct origin *origin_of(const cohort_plan *persistent,
                                             const struct transfer *message)
{
    return (const struct origin *)persistent->origins.data + message->index;
}

/* The list of the group's scratch in which a step of METHOD_EXCHANGE is planned and started. */
static inline struct transfers *step_scratch(const struct step *step)
{
    struct scratch *scratch = &step->plan.group->scratch;
    const enum route route = step->plan.route;
    return route == ROUTE_SHM || route == ROUTE_MPI ? &scratch->by_mpi : &scratch->by_device;
}

/* ---- The parts of a commit ---- */

/* Local: refuses calls of which one writes what another uses. */
cohort_status check_independence(const cohort_plan *persistent);

/* Collective, with one result on all ranks. The messages must be sorted by peer. */
cohort_status match_transfers(const cohort_plan *persistent);

/* Local, once the ranks have agreed on their memory. It leaves nothing behind if it fails. */
cohort_status schedule_make(cohort_plan *persistent, cohort_when when);

/* Collective: decides the steps of a blocking run that depend on the other ranks' counts. */
cohort_status schedule_agree_on_sizes(cohort_plan *persistent);

void schedules_free(cohort_plan *persistent);
