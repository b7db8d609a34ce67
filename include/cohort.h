/** cohort: one set of collective calls for the host and GPU buffers of an MPI program.
 *
 *  A group is cohort's counterpart of an MPI communicator. Every rank of a group must make the
 *  group's collective calls, in the same order. A local call needs no matching call on any other
 *  rank. Only one thread may use a group at a time.
 *
 *  An error prints a report and ends the job. With the setting `errors=return`, the call returns
 *  its status instead, and cohort_last_error() gives the report.
 *
 *  Reductions keep subnormals and never trap, whatever the program's floating-point modes are. */
#ifndef COHORT_H
#define COHORT_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

/** The version of this header. cohort_version() gives the version of the library. */
#define COHORT_VERSION_MAJOR 0
#define COHORT_VERSION_MINOR 1
#define COHORT_VERSION_PATCH 0

/** The version as one number, to compare in `#if`. Version 1.2.3 is 10203. */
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
    COHORT_ERR_SETTING = 2,  /**< a key or value is invalid, or the ranks disagree on one */
    COHORT_ERR_LAUNCH = 3,   /**< the job was started wrongly */
    COHORT_ERR_MISMATCH = 4, /**< the ranks made different calls; the group can only be freed */
    COHORT_ERR_TIMEOUT = 5,  /**< always ends the job, so only a fatal hook sees it */
    COHORT_ERR_MEMORY = 6,
    COHORT_ERR_MPI = 7,
    COHORT_ERR_DEVICE = 8, /**< CUDA or NCCL failed */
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

/** A value and its place, for MIN and MAX. If values are equal, the lowest index wins. */
typedef struct {
    double value;
    int64_t index;
} cohort_indexed;

/** The type of a record of n bytes, where n >= 1. It can be moved, but not reduced. */
#define COHORT_BYTES(n) ((cohort_type)(0x10000 + (n)))

typedef enum {
    COHORT_SUM = 101, /**< integers wrap */
    COHORT_PROD,
    COHORT_MIN, /**< MIN and MAX take no complex type, and ignore NaN unless all values are NaN */
    COHORT_MAX,
    COHORT_AVG,  /**< takes real and complex floating-point types */
    COHORT_LAND, /**< the ops from here on take only integers; LAND and LOR give 0 or 1 */
    COHORT_LOR,
    COHORT_BAND,
    COHORT_BOR,
    COHORT_BXOR
} cohort_op;

/* ---- When the result is ready ---- */

/** The last argument of every communication call. Make one with cohort_now(), cohort_later(),
 *  cohort_on_stream() or cohort_planned(). All ranks pass the same kind to a collective. */
typedef struct {
    int kind;
    void *target;
} cohort_when;

/** Makes a call block until its result is ready. The buffers may be in host or device memory, and a
 *  collective may mix the two. Pinned memory counts as host memory, and managed memory counts as
 *  device memory. Work on the GPU runs after the legacy default stream. This function is local. */
cohort_when cohort_now(void);

/** Defers a call: its result is ready once a wait or a test has finished `*request`. Messages,
 *  halos and plans may use device memory. Other collectives may use it only under `memory=device`.
 *  Arrays of counts, offsets and messages may be reused when the call returns, but data buffers may
 *  not. On NCCL a process's calls run one after another, so put a send and a receive that must
 *  overlap in one cohort_exchange(). This function is local. */
cohort_when cohort_later(cohort_request **request);

/** Queues a call on `cuda_stream`, which is a cudaStream_t. The buffers must be in device, managed
 *  or pinned memory. The call can be captured in a CUDA graph, unless it has to be staged through
 *  the host. A staged call waits for its peers, and NCCL's first use of a peer may wait too. This
 *  function is local. */
cohort_when cohort_on_stream(void *cuda_stream);

/** Waits for a deferred call, and sets `*request` to NULL. If `*request` is already NULL, it
 *  returns at once. The call is local. */
cohort_status cohort_wait(cohort_request **request);

/** If the deferred call has finished, sets `*done` to 1 and `*request` to NULL. Otherwise it sets
 *  `*done` to 0. It does not wait. The call is local. */
cohort_status cohort_test(cohort_request **request, int *done);

/** Waits for each of `count` requests as cohort_wait() does, and returns the first error that it
 *  finds. The call is local. */
cohort_status cohort_wait_all(cohort_request **requests, int count);

/** Waits until one of `count` requests has finished, sets its handle to NULL, and stores its
 *  position in `*index`. If all handles were NULL, `*index` is -1. The call is local. */
cohort_status cohort_wait_any(cohort_request **requests, int count, int *index);

/** Waits for all work on `cuda_stream`, including replays of graphs. Unlike
 *  cudaStreamSynchronize(), it lets MPI make progress, and has the group's deadline. The call is
 *  local. */
cohort_status cohort_wait_stream(void *cuda_stream, cohort_group *group);

/* ---- Start and stop ---- */

/** Makes the group of all ranks in `comm`, and gives each rank a GPU if there is one. It starts MPI
 *  unless the program has done so. `settings` is NULL or a string of the form
 *  "key=value key=value". A key that the string omits is read from the variable COHORT_<KEY>. Each
 *  call makes a new instance of cohort, and a process may have several. The call is collective over
 *  `comm`. */
cohort_status cohort_init(MPI_Comm comm, const char *settings, cohort_group **world);

/** Works like cohort_init(), but takes the communicator's Fortran handle, such as mpi4py's
 *  `comm.py2f()`. The call is collective over `comm`. */
cohort_status cohort_init_f(int comm, const char *settings, cohort_group **world);

/** Frees `*world` and its sub-groups, and sets `*world` to NULL. It does nothing if `*world` is
 *  already NULL. If cohort started MPI, finalizing the last instance ends MPI. It is safe to call
 *  after the program's MPI_Finalize. The call is collective. */
cohort_status cohort_finalize(cohort_group **world);

/** Prints `message` with this rank and its host, runs the fatal hook, and ends the job. The exit
 *  status is the low byte of `code`, or 1 if that byte is 0. `group` and `message` may be NULL. The
 *  call is local. */
void cohort_abort(int code, const char *message, cohort_group *group);

/** Changes `timeout`, `warn_after` or `log` for this rank's calls on this group. The call is
 *  local. */
cohort_status cohort_set(cohort_group *group, const char *settings);

/** Returns 1 while any instance is alive, and 0 otherwise. The call is local. */
int cohort_initialized(void);

/** Returns 1 if this process can use `backend`, which is "mpi" or "nccl", and 0 otherwise. It may
 *  be called before cohort_init(). The call is local. */
int cohort_backend_available(const char *backend);

/* ---- Ranks, nodes and GPUs ----
 * The calls that return an int return -1 for a NULL group. */

/** Returns this rank's number in the group, from 0. The call is local. */
int cohort_rank(const cohort_group *group);

/** Returns the number of ranks in the group. The call is local. */
int cohort_size(const cohort_group *group);

/** Returns this rank's position among the group's ranks on its node. The call is local. */
int cohort_local_rank(const cohort_group *group);

/** Returns the number of the group's ranks on this rank's node. The call is local. */
int cohort_local_size(const cohort_group *group);

/** Returns the number of this rank's node. Nodes are numbered from 0, in the order of their lowest
 *  ranks. The call is local. */
int cohort_node_index(const cohort_group *group);

/** Returns the number of nodes that the group spans. The call is local. */
int cohort_node_count(const cohort_group *group);

/** Returns the CUDA ordinal of this rank's GPU, or -1 if it has none. The call is local. */
int cohort_device(const cohort_group *group);

/** Returns a communicator for the program's own MPI calls, which is freed with the group. A NULL
 *  group gives MPI_COMM_NULL. The call is local. */
MPI_Comm cohort_comm(const cohort_group *group);

/** Sets RANK, WORLD_SIZE, MASTER_ADDR and the other environment variables that frameworks such as
 *  PyTorch read. The call is collective. */
cohort_status cohort_export_env(cohort_group *group);

/* ---- Sub-groups ----
 * A sub-group starts from its parent's settings. A rank that is left out gets a NULL group. */

/** The color of a rank that joins no sub-group. */
#define COHORT_NO_COLOR MPI_UNDEFINED

/** Makes one group for each `color`, which must be 0 or more, or COHORT_NO_COLOR. Ranks are ordered
 *  by `key`, and then by their rank in `parent`. The call is collective over `parent`. */
cohort_status cohort_group_split(cohort_group *parent, int color, int key, const char *settings,
                                 cohort_group **group);

/** Makes the group of `ranks`, in the order given. Every rank passes the same list, without
 *  duplicates. The call is collective over `parent`. */
cohort_status cohort_group_select(cohort_group *parent, const int *ranks, int count,
                                  const char *settings, cohort_group **group);

/** Completes the sub-group's pending calls, frees it, and sets `*group` to NULL. It does nothing if
 *  `*group` is already NULL. Groups that were made from it live on. Destroy the CUDA graphs that
 *  use it first. The call is collective. */
cohort_status cohort_group_free(cohort_group **group);

/** Returns this rank's newest group whose setting `name` equals `name`, among the groups in the
 *  instance of `world`. It returns NULL if there is none. The call is local. */
cohort_group *cohort_group_find(cohort_group *world, const char *name);

/** Returns the rank in `to` of the process that has `rank` in `from`, or -1 if that process is not
 *  in `to`. The call is local. */
int cohort_group_translate(const cohort_group *from, int rank, const cohort_group *to);

/* ---- Collectives ----
 * Counts and offsets are in elements, and `count` is the length of one rank's block. A buffer that
 * a rank does not use may be NULL. There is no MPI_IN_PLACE: `send` and `recv` may overlap only in
 * the in-place form that each call gives. */

/** Finishes once every rank has called it. The call is collective. */
cohort_status cohort_barrier(cohort_group *group, cohort_when when);

/** Copies the root's `data` to every rank. The call is collective. */
cohort_status cohort_broadcast(void *data, size_t count, cohort_type type, int root,
                               cohort_group *group, cohort_when when);

/** Combines every rank's `send` with `op`, and gives all ranks the same result. A floating-point
 *  result may differ from call to call; see "Reproducible results" in docs/api.md. It works in
 *  place when `send == recv`. The call is collective. */
cohort_status cohort_allreduce(const void *send, void *recv, size_t count, cohort_type type,
                               cohort_op op, cohort_group *group, cohort_when when);

/** Combines every rank's `send` with `op` into the root's `recv`. It works in place when
 *  `send == recv`. The call is collective. */
cohort_status cohort_reduce(const void *send, void *recv, size_t count, cohort_type type,
                            cohort_op op, int root, cohort_group *group, cohort_when when);

/** Combines every rank's `send`, which holds one block for each rank, and gives block r of the
 *  result to rank r. It works in place when `recv == send + rank * count`. The call is
 *  collective. */
cohort_status cohort_reduce_scatter(const void *send, void *recv, size_t count, cohort_type type,
                                    cohort_op op, cohort_group *group, cohort_when when);

/** Gives rank r the combination of `send` on ranks 0 to r. It works in place when `send == recv`.
 *  The call is collective. */
cohort_status cohort_scan(const void *send, void *recv, size_t count, cohort_type type,
                          cohort_op op, cohort_group *group, cohort_when when);

/** Gives rank r the combination of `send` on ranks 0 to r - 1. Rank 0's `recv` is left untouched.
 *  It works in place when `send == recv`. The call is collective. */
cohort_status cohort_exscan(const void *send, void *recv, size_t count, cohort_type type,
                            cohort_op op, cohort_group *group, cohort_when when);

/** Gives every rank the blocks of all ranks, in rank order. It works in place when
 *  `send == recv + rank * count`. The call is collective. */
cohort_status cohort_allgather(const void *send, void *recv, size_t count, cohort_type type,
                               cohort_group *group, cohort_when when);

/** Copies block j of rank i's `send` to block i of rank j's `recv`. It cannot work in place. The
 *  call is collective. */
cohort_status cohort_alltoall(const void *send, void *recv, size_t count, cohort_type type,
                              cohort_group *group, cohort_when when);

/** Gives the root the blocks of all ranks, in rank order. It works in place when the root's
 *  `send == recv + root * count`. The call is collective. */
cohort_status cohort_gather(const void *send, void *recv, size_t count, cohort_type type, int root,
                            cohort_group *group, cohort_when when);

/** Gives rank r block r of the root's `send`. It works in place when the root's
 *  `recv == send + root * count`. The call is collective. */
cohort_status cohort_scatter(const void *send, void *recv, size_t count, cohort_type type, int root,
                             cohort_group *group, cohort_when when);

/* ---- Uneven blocks ----
 * `counts` and `offsets` are host arrays with one entry for each rank. If `offsets` is NULL, the
 * blocks are packed in rank order. A call works in place when its one-block buffer is this rank's
 * own block of the other buffer. */

/** Works like cohort_allgather(), but rank r gives `counts[r]` elements. The call is collective. */
cohort_status cohort_allgatherv(const void *send, size_t count, void *recv, const size_t *counts,
                                const size_t *offsets, cohort_type type, cohort_group *group,
                                cohort_when when);

/** Works like cohort_gather(), but rank r gives `counts[r]` elements. Only the root reads `counts`
 *  and `offsets`. The call is collective. */
cohort_status cohort_gatherv(const void *send, size_t count, void *recv, const size_t *counts,
                             const size_t *offsets, cohort_type type, int root, cohort_group *group,
                             cohort_when when);

/** Works like cohort_scatter(), but rank r gets `counts[r]` elements. Only the root reads `counts`
 *  and `offsets`. The call is collective. */
cohort_status cohort_scatterv(const void *send, const size_t *counts, const size_t *offsets,
                              void *recv, size_t count, cohort_type type, int root,
                              cohort_group *group, cohort_when when);

/** Works like cohort_alltoall(), but each pair of ranks has its own count. It cannot work in place.
 *  The call is collective. */
cohort_status cohort_alltoallv(const void *send, const size_t *send_counts,
                               const size_t *send_offsets, void *recv, const size_t *recv_counts,
                               const size_t *recv_offsets, cohort_type type, cohort_group *group,
                               cohort_when when);

/* ---- Messages between pairs of ranks ----
 * Messages between two ranks match in the order of the calls. Within one exchange they match in the
 * order of their tags, so a periodic exchange is right on one or two ranks too. Both ends pass the
 * same count and the same kind of memory. An empty message is skipped. */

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

/** A message with this peer is skipped. */
#define COHORT_NO_PEER MPI_PROC_NULL

/** Sends and receives all these messages at once, so their order cannot deadlock. On device memory,
 *  NCCL requires that each peer answers its messages in a single call. The call is not
 *  collective. */
cohort_status cohort_exchange(const cohort_outgoing *sends, int send_count,
                              const cohort_incoming *recvs, int recv_count, cohort_type type,
                              cohort_group *group, cohort_when when);

/** Sends one message. It may not finish until the peer receives the message. The call is not
 *  collective. */
cohort_status cohort_send(const void *data, size_t count, cohort_type type, int peer,
                          cohort_group *group, cohort_when when);

/** Receives one message. The call is not collective. */
cohort_status cohort_recv(void *data, size_t count, cohort_type type, int peer, cohort_group *group,
                          cohort_when when);

/** Takes the messages that each rank is going to send, and tells each rank which ones it will
 *  receive. `*recvs` gets the peer, tag and count of each, sorted by peer and then by tag. Fill in
 *  their `data`, which is NULL, and pass them to cohort_exchange(). The group owns the array, which
 *  stays valid until the next cohort_find_senders() on the group. The call is collective. */
cohort_status cohort_find_senders(const cohort_outgoing *sends, int send_count,
                                  cohort_incoming **recvs, int *recv_count, cohort_group *group);

/* ---- Halos ----
 * A ghost is a copy of a point that another rank owns, and a field is an array of owned points and
 * ghosts. Describe once what each rank owns, and then update the ghosts of any number of fields. */

/** One axis of this rank's array. Along the axis, the array holds `ghosts` ghosts, then `count`
 *  owned points, then `ghosts` more ghosts, and then `padding` unused points. `first` is the
 *  position of the first owned point in the whole grid, from 0. All ranks pass the same `ghosts`
 *  and `periodic`. */
typedef struct {
    size_t first, count, ghosts, padding;
    int periodic;
} cohort_axis;

typedef enum {
    COHORT_STAR = 201, /**< fills the faces */
    COHORT_BOX         /**< fills the faces, edges and corners */
} cohort_stencil;

/** Makes the halo of a grid with 1 to 4 axes. `axes[0]` varies fastest, and a point has `count`
 *  elements. The boxes that the ranks own may have any size and order, but must not overlap. A rank
 *  may own nothing. An axis ends after the last point that any rank owns, and a periodic axis wraps
 *  there. A ghost that no rank owns is never touched. The call is collective. */
cohort_status cohort_halo_grid(const cohort_axis *axes, int axis_count, cohort_stencil stencil,
                               size_t count, cohort_type type, cohort_group *group,
                               cohort_halo **halo);

/** Makes the halo of an unstructured mesh or a sparse matrix. `owned` and `ghosts` list global ids,
 *  which may be any non-negative numbers. Each id must have exactly one owner, and cohort finds it.
 *  A field holds the owned points and then the ghosts, in the order of the lists. A point has
 *  `count` elements. The call is collective. */
cohort_status cohort_halo_mesh(const int64_t *owned, size_t owned_count, const int64_t *ghosts,
                               size_t ghost_count, size_t count, cohort_type type,
                               cohort_group *group, cohort_halo **halo);

/** Copies the owners' values into the ghosts of all these fields, with one message to each
 *  neighbour. `fields` is a host array, and may be reused when the call returns. All ranks pass the
 *  same number of fields, in the same kind of memory. While the update is pending, the program may
 *  read the owned points, but must not write them or touch the ghosts. The call is collective, but
 *  it waits only for the rank's neighbours. */
cohort_status cohort_halo_update(void *const *fields, int field_count, cohort_halo *halo,
                                 cohort_when when);

/** Combines each ghost into its owner's point, in a fixed order. `op` is SUM, MIN or MAX. The
 *  ghosts keep their values. The call is collective, but it waits only for the rank's
 *  neighbours. */
cohort_status cohort_halo_reduce(void *const *fields, int field_count, cohort_op op,
                                 cohort_halo *halo, cohort_when when);

/** Completes the halo's pending calls, frees it, and sets `*halo` to NULL. It does nothing if
 *  `*halo` is already NULL. Freeing the group also frees its halos. The call is collective. */
cohort_status cohort_halo_free(cohort_halo **halo);

/* ---- Plans ----
 * A plan records several calls, checks them once, and then runs them together any number of
 * times. */

/** Adds a call to `*plan` instead of running it. If `*plan` is NULL, the call begins a new plan. A
 *  plan's calls must be on one group and must not depend on each other, and their buffers must not
 *  move. A rank with nothing to do adds an empty exchange. This function is local, and so is adding
 *  a call, even a collective one. */
cohort_when cohort_planned(cohort_plan **plan);

/** Compares the ranks' calls, matches their messages by peer and tag, and picks the routes. It is
 *  an error if a message has no other end, or if its ends differ in count. The call is
 *  collective. */
cohort_status cohort_plan_commit(cohort_plan *plan);

/** Runs all calls of a committed plan together. Small reductions are merged, and the calls on NCCL
 *  form one NCCL group. The call is collective. */
cohort_status cohort_plan_run(cohort_plan *plan, cohort_when when);

/** Completes a pending run, frees the plan, and sets `*plan` to NULL. It does nothing if `*plan` is
 *  already NULL. Freeing the group also frees its plans. The call is collective, unless the plan
 *  was never committed. */
cohort_status cohort_plan_free(cohort_plan **plan);

/* ---- Memory that is faster to communicate ---- */

typedef enum {
    COHORT_HOST_MEMORY = 301, /**< the node's other ranks map it, so its data is copied once */
    COHORT_DEVICE_MEMORY      /**< it is registered with NCCL */
} cohort_memory;

/** Allocates memory that is faster to communicate on this group, or ordinary memory where the
 *  faster kind is not available. Any call takes the memory, or a part of it. The ranks' sizes may
 *  differ, and may be 0. With device memory, NCCL requires that all ranks of a call use it for the
 *  same buffers, and that the call is in place on all ranks or on none. The call is collective. */
cohort_status cohort_alloc(size_t bytes, cohort_memory where, cohort_group *group, void **memory);

/** Frees memory from cohort_alloc(), and sets `*memory` to NULL. Either all ranks pass the same
 *  allocation, or `*memory` is NULL on all ranks. Freeing the group also frees its memory. The call
 *  is collective. */
cohort_status cohort_free(void **memory, cohort_group *group);

/* ---- Exact sums ---- */

/** Sets `sums[f]` to the correctly rounded sum of `terms[f * stride + i]`, over all `i < count` and
 *  all ranks, for each `f < fields`. The result has the same bits for any number of ranks and any
 *  split of the terms. `count` and `stride` may differ between ranks. Device buffers are staged
 *  through the host. It cannot work in place, and does not take cohort_later(). The call is
 *  collective. */
cohort_status cohort_sum_exact(const double *terms, size_t count, size_t stride, size_t fields,
                               double *sums, cohort_group *group, cohort_when when);

/* ---- Failure and introspection ---- */

/** Returns the name of the constant, such as "COHORT_ERR_ARGUMENT". The call is local. */
const char *cohort_status_name(cohort_status status);

/** Returns the report of this thread's latest error, with the values at fault. The string is empty
 *  if there has been no error. The call is local. */
const char *cohort_last_error(void);

/** Returns the route that the group's latest call took: "nccl", "shm", "mpi" or "staged". The
 *  string is empty before the first call. The call is local. */
const char *cohort_last_route(const cohort_group *group);

/** A function that runs once when the job ends in an error, after the report and before the process
 *  exits. It runs on its own thread, for at most five seconds. It must not call MPI or cohort. */
typedef void cohort_fatal_hook(cohort_status status, const char *report, void *context);

/** Sets the fatal hook of the instance of `world`. A NULL `hook` removes it. An error that belongs
 *  to no group runs the hook of the newest instance. The call is local. */
cohort_status cohort_set_fatal_hook(cohort_group *world, cohort_fatal_hook *hook, void *context);

/** Returns the version of the library, such as "0.1.0". The call is local. */
const char *cohort_version(void);

#ifdef __cplusplus
}
#endif

#endif
