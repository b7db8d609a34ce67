/** cohort: one set of collective calls for the host and GPU buffers of an MPI program.
 *
 *  A call marked Collective is made by every rank of its group, in the same order. One thread uses
 *  a group at a time. An error prints a report and ends the job; with the setting `errors=return`
 *  the call returns its status instead, and cohort_last_error() has the report. Whatever the
 *  program's floating-point modes, reductions keep subnormals and never trap. */
#ifndef COHORT_H
#define COHORT_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

/** The version of this header; cohort_version() gives the library's. */
#define COHORT_VERSION_MAJOR 0
#define COHORT_VERSION_MINOR 1
#define COHORT_VERSION_PATCH 0

/** One number to compare in `#if`: version 1.2.3 is 10203. */
#define COHORT_VERSION_NUMBER \
    (COHORT_VERSION_MAJOR * 10000 + COHORT_VERSION_MINOR * 100 + COHORT_VERSION_PATCH)

#ifdef __cplusplus
extern "C" {
#endif

typedef struct cohort_group cohort_group;
typedef struct cohort_request cohort_request;
typedef struct cohort_halo cohort_halo;
typedef struct cohort_plan cohort_plan;

typedef enum {
    COHORT_OK = 0,
    COHORT_ERR_ARGUMENT = 1, /**< the call was refused, and has sent nothing */
    COHORT_ERR_SETTING = 2,  /**< a bad key or value, or ranks that disagree on one */
    COHORT_ERR_LAUNCH = 3,   /**< the job was started wrongly */
    COHORT_ERR_MISMATCH = 4, /**< the ranks made different calls; the group can only be freed */
    COHORT_ERR_TIMEOUT = 5,  /**< always ends the job, so only a fatal hook sees it */
    COHORT_ERR_MEMORY = 6,
    COHORT_ERR_MPI = 7,
    COHORT_ERR_DEVICE = 8, /**< CUDA or NCCL */
    COHORT_ERR_UNSUPPORTED = 9
} cohort_status;

/* ---- Types and ops ---- */

typedef int32_t cohort_type;
enum {
    COHORT_I8 = 1,
    COHORT_I16,
    COHORT_I32,
    COHORT_I64,
    COHORT_U8,
    COHORT_U16,
    COHORT_U32,
    COHORT_U64,
    COHORT_F16,
    COHORT_BF16,
    COHORT_F32,
    COHORT_F64,
    COHORT_COMPLEX_F32,
    COHORT_COMPLEX_F64,
    COHORT_F64_INDEXED /**< a cohort_indexed */
};

/** For MIN and MAX with their place. The lowest index wins a tie. */
typedef struct {
    double value;
    int64_t index;
} cohort_indexed;

/** An n-byte record, n >= 1: moved, never reduced. */
#define COHORT_BYTES(n) ((cohort_type)(0x10000 + (n)))

typedef enum {
    COHORT_SUM = 101, /**< integers wrap */
    COHORT_PROD,
    COHORT_MIN, /**< not complex; a NaN is dropped unless every value is NaN */
    COHORT_MAX,
    COHORT_AVG,  /**< real and complex floating-point types */
    COHORT_LAND, /**< this and the rest: integers only; the logical ops give 0 or 1 */
    COHORT_LOR,
    COHORT_BAND,
    COHORT_BOR,
    COHORT_BXOR
} cohort_op;

/* ---- When the result is ready ---- */

/** The last argument of every communication call. Make one with the three functions below, or with
 *  cohort_planned(); all ranks pass the same kind to a collective. */
typedef struct {
    int kind;
    void *target;
} cohort_when;

/** Ready on return. Host buffers, device buffers or any mix. Pinned memory counts as host and
 *  managed memory as device. Device work is ordered after the legacy default stream. */
cohort_when cohort_now(void);

/** Ready after cohort_wait() or cohort_test() on `*request`. Messages, halos and plans may be in
 *  device memory; other collectives only under `memory=device`. Count, offset and message arrays
 *  are free on return; the data buffers are not. On NCCL a process's calls run one after another,
 *  so a send and a receive that must overlap belong in one cohort_exchange(). */
cohort_when cohort_later(cohort_request **request);

/** Ready in the order of `cuda_stream`, a cudaStream_t. Device, managed or pinned buffers. It can
 *  be captured in a CUDA graph unless it has to be staged. A first use or a staged call may wait
 * for peers. */
cohort_when cohort_on_stream(void *cuda_stream);

/** Waits for a deferred call and sets `*request` to NULL. A NULL handle is done. Local. */
cohort_status cohort_wait(cohort_request **request);

/** Sets `*done` to 1 and `*request` to NULL if the call has finished, else `*done` to 0. Local. */
cohort_status cohort_test(cohort_request **request, int *done);

/** cohort_wait() on each of `count` requests. It gives the first error, if there is any. Local. */
cohort_status cohort_wait_all(cohort_request **requests, int count);

/** Waits until one of `count` requests has finished, and sets it to NULL. `*index` is its place, or
 *  -1 if all were NULL. Local. */
cohort_status cohort_wait_any(cohort_request **requests, int count, int *index);

/** cudaStreamSynchronize() that drives MPI and has the group's deadline, for graph replays too.
 *  Local. */
cohort_status cohort_wait_stream(void *cuda_stream, cohort_group *group);

/* ---- Start and stop ---- */

/** Makes the group of all ranks in `comm`, and gives each rank a GPU where there is one.
 *  Starts MPI unless the program has. `settings` is NULL or "key=value key=value"; the variable
 *  COHORT_<KEY> supplies what it omits. Several instances may live in one process. Collective. */
cohort_status cohort_init(MPI_Comm comm, const char *settings, cohort_group **world);

/** cohort_init() for a Fortran handle, such as mpi4py's `comm.py2f()`. Collective. */
cohort_status cohort_init_f(int comm, const char *settings, cohort_group **world);

/** Frees `*world` and its sub-groups and sets it to NULL; a NULL handle is accepted. The last
 *  instance ends MPI if cohort started it. Safe after the program's MPI_Finalize. Collective. */
cohort_status cohort_finalize(cohort_group **world);

/** Reports `message` with this rank and host, runs the fatal hook, and ends the job with `code`.
 *  `group` may be NULL. Local. */
void cohort_abort(int code, const char *message, cohort_group *group);

/** Changes `timeout`, `warn_after` or `log` for this rank's calls on this group. Local. */
cohort_status cohort_set(cohort_group *group, const char *settings);

/** 1 while any instance is alive, else 0. Local. */
int cohort_initialized(void);

/** 1 if "mpi" or "nccl" can be used in this process, else 0. Local; callable before init. */
int cohort_backend_available(const char *backend);

/* ---- Where am I? All local; a NULL group answers -1. ---- */

int cohort_rank(const cohort_group *group);
int cohort_size(const cohort_group *group);
/** This rank's place among the group's ranks on its node. */
int cohort_local_rank(const cohort_group *group);
int cohort_local_size(const cohort_group *group);
/** Nodes are numbered in the order of their lowest rank. */
int cohort_node_index(const cohort_group *group);
int cohort_node_count(const cohort_group *group);
/** The CUDA ordinal of this rank's GPU, or -1. */
int cohort_device(const cohort_group *group);
/** A communicator for the caller's own MPI traffic, freed with the group; or MPI_COMM_NULL. */
MPI_Comm cohort_comm(const cohort_group *group);

/** Sets RANK, WORLD_SIZE, MASTER_ADDR and the other variables that frameworks read. Collective. */
cohort_status cohort_export_env(cohort_group *group);

/* ---- Sub-groups. They inherit the parent's settings; a rank that is left out gets NULL. ---- */

#define COHORT_NO_COLOR MPI_UNDEFINED

/** One group per `color` (0 or more), ranked by `key` and then by parent rank.
 *  Collective over `parent`. */
cohort_status cohort_group_split(cohort_group *parent, int color, int key, const char *settings,
                                 cohort_group **group);

/** The group of `ranks`, in the order given. Every rank passes the same list, without duplicates.
 *  Collective over `parent`. */
cohort_status cohort_group_select(cohort_group *parent, const int *ranks, int count,
                                  const char *settings, cohort_group **group);

/** Completes the group's pending calls, frees it and sets `*group` to NULL; a NULL handle is
 *  accepted. Its sub-groups live on. Destroy CUDA graphs that use it first. Collective. */
cohort_status cohort_group_free(cohort_group **group);

/** This rank's newest group with the setting `name=` in the instance of `world`, or NULL. Local. */
cohort_group *cohort_group_find(cohort_group *world, const char *name);

/** The rank in `to` of the process that is `rank` in `from`, or -1. Local. */
int cohort_group_translate(const cohort_group *from, int rank, const cohort_group *to);

/* ---- Collectives ----
 * Counts and offsets are in elements, and `count` is one rank's block. A buffer that a rank does
 * not use may be NULL. Buffers overlap only in the in-place form given; there is no MPI_IN_PLACE.
 */

/** Returns once every rank has called it. Collective. */
cohort_status cohort_barrier(cohort_group *group, cohort_when when);

/** Copies the root's `data` to every rank. Collective. */
cohort_status cohort_broadcast(void *data, size_t count, cohort_type type, int root,
                               cohort_group *group, cohort_when when);

/** Combines every rank's `send` with `op` and gives all ranks the same bits. Collective.
 *  In place when `send == recv`. */
cohort_status cohort_allreduce(const void *send, void *recv, size_t count, cohort_type type,
                               cohort_op op, cohort_group *group, cohort_when when);

/** Combines every rank's `send` into the root's `recv`. Collective.
 *  In place when `send == recv`. */
cohort_status cohort_reduce(const void *send, void *recv, size_t count, cohort_type type,
                            cohort_op op, int root, cohort_group *group, cohort_when when);

/** Combines every rank's `size` blocks and gives block r to rank r. Collective.
 *  In place when `recv == send + rank * count`. */
cohort_status cohort_reduce_scatter(const void *send, void *recv, size_t count, cohort_type type,
                                    cohort_op op, cohort_group *group, cohort_when when);

/** Gives rank r the combination of ranks 0 to r. Collective. In place when `send == recv`. */
cohort_status cohort_scan(const void *send, void *recv, size_t count, cohort_type type,
                          cohort_op op, cohort_group *group, cohort_when when);

/** Gives rank r the combination of ranks 0 to r - 1; rank 0's `recv` is untouched. Collective.
 *  In place when `send == recv`. */
cohort_status cohort_exscan(const void *send, void *recv, size_t count, cohort_type type,
                            cohort_op op, cohort_group *group, cohort_when when);

/** Gives every rank all ranks' blocks, in rank order. Collective.
 *  In place when `send == recv + rank * count`. */
cohort_status cohort_allgather(const void *send, void *recv, size_t count, cohort_type type,
                               cohort_group *group, cohort_when when);

/** Block j of rank i's `send` becomes block i of rank j's `recv`. Collective. Never in place. */
cohort_status cohort_alltoall(const void *send, void *recv, size_t count, cohort_type type,
                              cohort_group *group, cohort_when when);

/** Gives the root all ranks' blocks, in rank order. Collective.
 *  In place when the root's `send == recv + root * count`. */
cohort_status cohort_gather(const void *send, void *recv, size_t count, cohort_type type, int root,
                            cohort_group *group, cohort_when when);

/** Gives rank r block r of the root's `send`. Collective.
 *  In place when the root's `recv == send + root * count`. */
cohort_status cohort_scatter(const void *send, void *recv, size_t count, cohort_type type, int root,
                             cohort_group *group, cohort_when when);

/* ---- Uneven blocks ----
 * `counts` and `offsets` are host arrays with one entry per rank. NULL offsets mean packed in rank
 * order. In place when the single buffer is this rank's own block of the other. */

/** cohort_allgather() where rank r gives `counts[r]` elements. Collective. */
cohort_status cohort_allgatherv(const void *send, size_t count, void *recv, const size_t *counts,
                                const size_t *offsets, cohort_type type, cohort_group *group,
                                cohort_when when);

/** cohort_gather() where rank r gives `counts[r]` elements; only the root's arrays are read.
 *  Collective. */
cohort_status cohort_gatherv(const void *send, size_t count, void *recv, const size_t *counts,
                             const size_t *offsets, cohort_type type, int root, cohort_group *group,
                             cohort_when when);

/** cohort_scatter() where rank r gets `counts[r]` elements; only the root's arrays are read.
 *  Collective. */
cohort_status cohort_scatterv(const void *send, const size_t *counts, const size_t *offsets,
                              void *recv, size_t count, cohort_type type, int root,
                              cohort_group *group, cohort_when when);

/** cohort_alltoall() with a count for each pair of ranks. Collective. Never in place. */
cohort_status cohort_alltoallv(const void *send, const size_t *send_counts,
                               const size_t *send_offsets, void *recv, const size_t *recv_counts,
                               const size_t *recv_offsets, cohort_type type, cohort_group *group,
                               cohort_when when);

/* ---- Messages between pairs; not collective ----
 * Messages between two ranks match in call order, and within one exchange in tag order, so a
 * periodic halo is right on one or two ranks too. Both ends pass the same count and the same kind
 * of memory. An empty message, or one with COHORT_NO_PEER, is skipped. */

typedef struct {
    const void *data;
    size_t count;
    int peer, tag;
} cohort_outgoing;

typedef struct {
    void *data;
    size_t count;
    int peer, tag;
} cohort_incoming;

#define COHORT_NO_PEER MPI_PROC_NULL

/** Sends and receives all these messages at once, so their order cannot deadlock. On device
 *  memory, each peer must answer them with a single call, as NCCL demands. */
cohort_status cohort_exchange(const cohort_outgoing *sends, int send_count,
                              const cohort_incoming *recvs, int recv_count, cohort_type type,
                              cohort_group *group, cohort_when when);

/** Sends one message. It may not finish until the peer receives it. */
cohort_status cohort_send(const void *data, size_t count, cohort_type type, int peer,
                          cohort_group *group, cohort_when when);

/** Receives one message. */
cohort_status cohort_recv(void *data, size_t count, cohort_type type, int peer, cohort_group *group,
                          cohort_when when);

/** For particles and set-up phases: tells each rank who will send it what. `*recvs` gets peer, tag
 *  and count, sorted by peer and then tag, and a NULL `data` to fill in for cohort_exchange(). The
 *  group owns that array until its next such call. Collective. */
cohort_status cohort_find_senders(const cohort_outgoing *sends, int send_count,
                                  cohort_incoming **recvs, int *recv_count, cohort_group *group);

/* ---- Halos: say once what each rank owns, then update any number of fields ---- */

/** One axis of this rank's array, which along it holds `ghosts` ghost points, `count` own points,
 *  `ghosts` more, and `padding` unused ones. `first` is the first own point's place in the whole
 *  grid, from 0. `ghosts` and `periodic` are the same on all ranks. */
typedef struct {
    size_t first, count, ghosts, padding;
    int periodic;
} cohort_axis;

typedef enum {
    COHORT_STAR = 201, /**< faces only */
    COHORT_BOX         /**< edges and corners too */
} cohort_stencil;

/** The halo of a grid of 1 to 4 axes, where `axes[0]` varies fastest and a point is `count`
 *  elements. The ranks' boxes, in any order and of any size, must not overlap; a rank may own
 *  nothing. An axis ends, and wraps if periodic, after the last point that any rank owns. A ghost
 *  that no rank owns, as beyond a wall, is never touched. Collective. */
cohort_status cohort_halo_grid(const cohort_axis *axes, int axis_count, cohort_stencil stencil,
                               size_t count, cohort_type type, cohort_group *group,
                               cohort_halo **halo);

/** The halo of an unstructured mesh or a sparse matrix. A field holds the owned points and then the
 *  ghosts, in the order of these lists of global ids. Ids are any non-negative numbers; each has
 *  one owner, whom cohort finds. Collective. */
cohort_status cohort_halo_mesh(const int64_t *owned, size_t owned_count, const int64_t *ghosts,
                               size_t ghost_count, size_t count, cohort_type type,
                               cohort_group *group, cohort_halo **halo);

/** Copies owners' values into the ghosts of all these fields, with one message per neighbour.
 *  `fields` is a host array, free on return. All ranks pass as many fields, in the same kind of
 *  memory. Until it is done, own points may be read. Collective, but waits only for neighbours. */
cohort_status cohort_halo_update(void *const *fields, int field_count, cohort_halo *halo,
                                 cohort_when when);

/** The reverse: combines each ghost into its owner's point, in a fixed order, with SUM, MIN or MAX.
 *  The ghosts keep their values. Collective, but waits only for neighbours. */
cohort_status cohort_halo_reduce(void *const *fields, int field_count, cohort_op op,
                                 cohort_halo *halo, cohort_when when);

/** Completes the halo's pending calls, frees it and sets `*halo` to NULL; a NULL handle is
 *  accepted. Freeing the group frees it too. Collective. */
cohort_status cohort_halo_free(cohort_halo **halo);

/* ---- Plans: check and route calls once, then run them together, often ---- */

/** Adds the call to `*plan` instead of running it; a NULL `*plan` begins one. A plan's calls share
 *  a group, keep their buffers, and must not depend on each other. The call is then local. A rank
 *  with nothing to send adds an empty exchange. */
cohort_when cohort_planned(cohort_plan **plan);

/** Compares the ranks' calls, matches messages by peer and tag, and picks the routes. A message
 *  without its other end, or with another count there, is an error. Collective. */
cohort_status cohort_plan_commit(cohort_plan *plan);

/** Runs all its calls as one: one step for small reductions, one NCCL group. Collective. */
cohort_status cohort_plan_run(cohort_plan *plan, cohort_when when);

/** Sets `*plan` to NULL; a NULL handle is accepted. Freeing the group frees it too. Collective. */
cohort_status cohort_plan_free(cohort_plan **plan);

/* ---- Memory that is faster to communicate ---- */

typedef enum {
    COHORT_HOST_MEMORY = 301, /**< the node's other ranks map it, so its data is copied once */
    COHORT_DEVICE_MEMORY      /**< registered with NCCL */
} cohort_memory;

/** Any call takes it, or part of it, beside ordinary buffers. Sizes may differ and be 0. Where the
 *  faster kind is not to be had, it gives ordinary memory. NCCL needs all ranks of a call to use
 *  such device memory alike: for the same buffers, and all in place or none. Collective. */
cohort_status cohort_alloc(size_t bytes, cohort_memory where, cohort_group *group, void **memory);

/** Sets `*memory` to NULL. Freeing the group frees it too. Collective. */
cohort_status cohort_free(void **memory, cohort_group *group);

/* ---- Exact sums ---- */

/** `sums[f]` is the correctly rounded sum, over all ranks, of `terms[f * stride + i]` for
 *  `i < count`: the same bits for any rank count and any split of the terms. `count` and `stride`
 *  may differ between ranks. Device buffers are staged, and cohort_later() is not supported.
 *  Collective. Never in place. */
cohort_status cohort_sum_exact(const double *terms, size_t count, size_t stride, size_t fields,
                               double *sums, cohort_group *group, cohort_when when);

/* ---- Failure and introspection. All local. ---- */

/** The constant's name, such as "COHORT_ERR_ARGUMENT". */
const char *cohort_status_name(cohort_status status);

/** This thread's latest error, with the values at fault; "" if there was none. */
const char *cohort_last_error(void);

/** The route of the group's latest call: "nccl", "shm", "mpi" or "staged"; "" before the first. */
const char *cohort_last_route(const cohort_group *group);

/** Runs once, after the report and before the process ends, on a thread of its own and for at most
 *  five seconds. It must not call MPI or cohort. */
typedef void cohort_fatal_hook(cohort_status status, const char *report, void *context);

/** Sets the instance's hook; NULL removes it. An error without a group runs the newest instance's.
 */
cohort_status cohort_set_fatal_hook(cohort_group *world, cohort_fatal_hook *hook, void *context);

/** The library's version, such as "0.1.0". */
const char *cohort_version(void);

#ifdef __cplusplus
}
#endif

#endif
