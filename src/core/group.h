/* A group, and the instance that it belongs to. The routes and the monitor keep their own state. */
#pragma once

#include "device/nccl.h"
#include "host/exchange.h"
#include "monitor/calls.h"
#include "place/placement.h"
#include "staged/staging.h"

#include <pthread.h>

struct instance {
    cohort_group *world;
    struct placement placement; /* of this rank */
    struct window directory;    /* see core/directory.c */
    struct pool pool;           /* in the directory's file */
    struct instance_monitor monitor;
    pthread_mutex_t lock; /* guards the list of sub-groups */
    cohort_group *newest;
    _Atomic unsigned announced; /* a bit for each enum fallback */
    int finalize_key;           /* of the attribute that tells of the program's MPI_Finalize */
    cohort_status late_status;  /* of closing there, for cohort_finalize to give */
    char *late_report;
    struct instance *next;
};

/* What a rank has learnt of the kinds of memory in a collective; see dispatch/agreement.h. */
struct verdict {
    unsigned kinds;     /* 0 until there is one */
    bool is_shared;     /* all ranks know it; else those with host buffers have gone ahead */
    enum route carrier; /* the route of a carrier that has the call's result, or ROUTE_NONE */
};

/* The routes for device buffers. */
struct device_routes {
    bool are_open;            /* some rank has a GPU, and memory is not promised to be host */
    bool awaits_nccl;         /* which is yet to be started; see core/nccl_start.h */
    bool agrees_in_shm;       /* on the kinds of memory; see dispatch/agreement.h */
    int gpu_count;            /* the ranks that had a GPU when the group was made */
    int gpu;                  /* this rank's, or -1 */
    enum memory_kind assumed; /* of all of this rank's buffers; 0 if CUDA must be asked */
    /* The client sets these two around a call. */
    struct verdict agreed;
    bool declines; /* if all ranks learn of device buffers, they give the call back */
    struct staging staging;
    struct nccl_route *nccl; /* NULL on all ranks or on none */
    struct nccl_abilities abilities;
};

/* What a plan borrows until its call has started, or, if that blocks, finished. */
struct scratch {
    struct transfers by_mpi, by_device;
    struct buffer offsets; /* for an uneven call that gives none */
    struct host_exchange in_flight;
};

/* Something that the group frees, unless its owner does so first: a halo, a plan, memory. */
struct attachment {
    void (*close)(struct attachment *attachment);   /* releases all that needs MPI or a GPU */
    void (*destroy)(struct attachment *attachment); /* comes after `close` */
    struct attachment *older;
};

/* dispatch/ keeps them, and says here how they end with the group. */
struct requests {
    cohort_request *pending, *spare;
    cohort_status (*complete)(cohort_group *group, int attachment); /* its calls, or with 0 all */
    void (*release)(cohort_group *group);
};

struct cohort_group {
    struct instance *instance;
    cohort_status broken; /* once set, the group can only be freed */
    enum route last_route;
    struct layout layout;
    struct waiter waiter;
    struct monitor monitor;
    struct host host;
    struct device_routes device;
    struct scratch scratch;
    struct requests requests;
    struct attachment *attachments; /* the newest, which ends first */
    int attached;                   /* numbers the halos and plans, alike on all ranks */
    uint32_t allocated;             /* and this the allocations */
    struct senders {
        struct buffer found; /* what cohort_find_senders gave last */
        unsigned rounds;
        int has_failed; /* on any rank, in this round */
    } senders;
    /* Collectives, messages with cohort's own traffic, and the caller's are kept apart. */
    MPI_Comm collectives, control, user;
    int splits; /* numbers its unnamed sub-groups */
    bool is_open;
    /* The same on all of its ranks, and higher than that of any group that one of them had before.
     * Groups end in this order, since threads may have made them in another on each rank. */
    uint64_t key;
    cohort_group *older;
    struct settings settings;
};

/* Starts each public call that may wait, with CALL_SITE(). `group` may be NULL. */
static ALWAYS_INLINE void group_note_site(cohort_group *group, const void *site)
{
    if (group)
        group->monitor.site = site;
}

/* NULL, with the error set, if there is no memory. The watchdog has it. */
cohort_group *group_create(struct instance *instance, const struct settings *settings);

/* Collective over `control`, which it takes over: makes the communicators, windows and routes.
 * `like` lends its error handler to cohort_comm(). Succeeds on all ranks or on none. */
cohort_status group_open(cohort_group *group, MPI_Comm control, struct comm_source source,
                         MPI_Comm like);

/* Adds a sub-group that is complete to its instance's list. */
void group_enlist(cohort_group *group);

/* Makes `comm` the group's cohort_comm(), with the error handler of `like`. */
void group_give_user_comm(cohort_group *group, MPI_Comm comm, MPI_Comm like);

struct window_site group_window_site(const cohort_group *group);

void group_attach(cohort_group *group, struct attachment *attachment);

/* Takes it from the group, closes it and destroys it. */
void group_drop(cohort_group *group, struct attachment *attachment);

/* Releases all that needs MPI or a GPU, and waits for no peer but inside NCCL. */
void group_close(cohort_group *group);

/* Closes it too. */
void group_destroy(cohort_group *group);

/* Sub-groups. Their errors have been through group_fail. */
cohort_status subgroup_split(cohort_group *parent, int color, int key, const char *settings,
                             cohort_group **group);
cohort_status subgroup_select(cohort_group *parent, const int *ranks, int count,
                              const char *settings, cohort_group **group);

cohort_group *subgroup_find(struct instance *instance, const char *name);
