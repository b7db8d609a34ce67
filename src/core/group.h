/* A group and the instance that it belongs to. */
#ifndef CORE_GROUP_H
#define CORE_GROUP_H

#include "base/own_comm.h"
#include "device/device.h"
#include "device/nccl_route.h"
#include "host/host.h"
#include "monitor/check/cross_check.h"
#include "monitor/check/recorder.h"
#include "monitor/profile/stats.h"
#include "monitor/watchdog/watchdog.h"
#include "place/placement.h"

#include <pthread.h>

enum { HOST_NAME_CAPACITY = 64 };

/* What every rank knows of each rank of its instance. */
struct member {
    char host[HOST_NAME_CAPACITY];
    int node; /* the lowest rank on its node */
    int pid;
    uint64_t pid_namespace;
    uint64_t process;   /* tells it from all others, in every instance */
    uint64_t nccl_host; /* a hash of NCCL_HOSTID, with which ranks pose as separate nodes */
    bool mpi_yields;    /* its MPI gives up the core while it waits */
    struct placement placement;
};

/* Each is announced once per instance. */
enum fallback {
    FALLBACK_NO_WINDOW = 1,
    FALLBACK_GPU_LAYOUT = 2,
    FALLBACK_NCCL_FAILED = 4,
    FALLBACK_OP = 8,
    FALLBACK_MIXED_MEMORY = 16
};

struct instance {
    cohort_group *world;
    struct member *members; /* by world rank */
    pthread_mutex_t lock;   /* guards the list of sub-groups, and the stats */
    cohort_group *newest;
    struct stats *stats; /* of the groups freed so far */
    _Atomic unsigned announced;
    const cohort_group *_Atomic in_presence; /* the group that the presence names */
    cohort_fatal_hook *_Atomic hook;
    void *_Atomic hook_context;
    /* By rank in MPI_COMM_WORLD: the rank in the communicator of cohort_init, or below 0. NULL if
     * that is MPI_COMM_WORLD itself. */
    int *_Atomic invitation;
    _Atomic int job_size;
    _Atomic bool all_have_come; /* to cohort_init */
    int finalize_key;           /* of the attribute that tells of the program's MPI_Finalize */
    cohort_status late_status;  /* of closing there, for cohort_finalize to give */
    char *late_report;
    bool is_drop_in; /* the program knows only MPI */
    struct instance *next;
};

struct cohort_group {
    /* What every call touches comes first. */
    struct instance *instance;
    cohort_status broken;  /* once set, the group can only be freed */
    bool must_audit;       /* check=all, or the last call was refused here */
    bool is_observed;      /* stats or a debug log */
    bool has_gpus;         /* some rank has one, and memory is not promised to be host */
    bool takes_any_stream; /* it has NCCL, and nccl_check_stream refuses nothing */
    enum route last_route;
    uint64_t sequence, signature;
    struct presence *presence;
    struct layout layout;
    struct recorder recorder;
    struct waiter waiter;
    struct watch watch;
    struct host host;

    struct device *device;   /* NULL on a rank without a GPU */
    struct nccl_route *nccl; /* NULL on all ranks or on none */
    char *staging;           /* pinned where there is a device */

    /* Collectives, messages with cohort's own traffic, and the caller's are kept apart. */
    MPI_Comm collectives, control, user;
    int *world_ranks;
    size_t *packed_offsets;
    struct transfers host_messages, device_messages;
    struct pending messages;
    struct buffer lanes; /* for staged transfers */
    cohort_request *pending_requests, *spare_requests;

    struct audit audit;
    struct roll_call roll_call;
    struct stats *stats;
    double call_start;
    int splits; /* numbers its unnamed sub-groups */
    bool is_open;
    bool awaits_nccl; /* see adopt.h */
    /* The same on all of its ranks, and higher than that of any group that one of them had before.
     * Groups end in this order, since threads may have made them in another on each rank. */
    uint64_t key;
    cohort_group *older;
    struct settings settings;
};

static inline const struct member *member_of(const cohort_group *group, int rank)
{
    return &group->instance->members[group->world_ranks[rank]];
}

/* NULL, with the error set, if there is no memory. The watchdog has it. */
cohort_group *group_create(struct instance *instance, const struct settings *settings);

/* Collective over `control`, which it takes over: makes the communicators, windows and routes.
 * `like` lends its error handler to cohort_comm(). Succeeds on all ranks or on none. */
cohort_status group_open(cohort_group *group, MPI_Comm control, struct comm_source source,
                         MPI_Comm like, int world_rank);

/* Makes `comm` the group's cohort_comm(), with the error handler of `like`. */
void group_give_user_comm(cohort_group *group, MPI_Comm comm, MPI_Comm like);

/* Adds an open sub-group to its instance. */
void group_enlist(cohort_group *group);

/* Collective: gives the group NCCL on its members' GPUs, or announces why not. */
cohort_status group_open_nccl(cohort_group *group);

/* Releases all that needs MPI or a GPU, and waits for no peer but inside NCCL. */
void group_close(cohort_group *group);

/* Closes it too. */
void group_destroy(cohort_group *group);

/* Call it after changing the group's settings. */
void group_use_settings(cohort_group *group);

/* A warning from rank 0, the first time that the instance meets this kind of fallback. */
PRINTF_LIKE(3)
void group_announce(const cohort_group *group, enum fallback fallback, const char *format, ...);

#endif
