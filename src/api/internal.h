/* What code that is linked into a copy of the library may ask of it beyond cohort.h. A group stays
 * opaque to such a client. */
#pragma once

#include "base/call.h"
#include "base/client.h"
#include "base/layout.h"
#include "base/own_comm.h"
#include "base/settings.h"

/* ---- Instances and groups ---- */

/* Like cohort_init, but the groups return their errors, whatever the settings say. `client` must
 * stay valid. */
cohort_status internal_init(MPI_Comm comm, const char *settings, const struct client *client,
                            cohort_group **world);

/* Reports this thread's error, and ends the job. `world` may be NULL. */
_Noreturn void internal_end_job(cohort_group *world, cohort_status status);

/* Leaves the instance's idle NCCL communicators for the end of the process to clear away. */
void internal_abandon_nccl(cohort_group *world);

/* Collective over `comm`, whose ranks all belong to `world`: a group of them for host memory. */
cohort_status internal_group_from_comm(cohort_group *world, MPI_Comm comm, const char *name,
                                       struct comm_source source, cohort_group **group);
void internal_rename(cohort_group *group, const char *name);

struct group_facts {
    const struct settings *settings;
    const struct layout *layout;
    const struct identity *directory; /* by rank in the world */
    uint64_t key;       /* the same on all its ranks, and in no other group of theirs */
    uint64_t signature; /* of its collectives so far */
    bool is_broken, uses_shm;
    bool free_would_wait;   /* for the peers */
    bool is_oversubscribed; /* this rank's node */
};
struct group_facts internal_facts(const cohort_group *group);

/* NULL unless stats=on. A client that `times_its_calls` counts them there. */
struct profile *internal_profile(const cohort_group *world);

/* Tells the profile of a GPU that holds a buffer. */
void internal_note_gpu(const cohort_group *world, int ordinal);

/* The route of the latest call that the group has run. */
enum route internal_last_route(const cohort_group *group);

/* Any thread may ask this about a rank of the world. For another node's it gives
 * PROCESS_UNKNOWN. */
enum process_state internal_process_state(const cohort_group *world, int rank);

/* ---- GPUs that the client picks, whenever it likes ---- */

/* Collective. From now on the ranks agree on the kind of memory in each call, and start NCCL when
 * they first all pass device memory. It does not touch CUDA. */
cohort_status internal_expect_gpus(cohort_group *group);

/* Local, before this rank's first call with device memory. */
cohort_status internal_use_gpu(cohort_group *group, int ordinal);

/* Collective, when all ranks have device memory for `call`: would it go to NCCL? */
cohort_status internal_ask_nccl(cohort_group *group, const struct call *call, bool *takes_it);

/* Every rank calls it, at a time of its own. NCCL starts again if it is needed. */
void internal_release_nccl(cohort_group *group);

/* ---- Calls. An alias is a number that the client gives a call, and gets back for reports. ---- */

/* Runs a blocking collective whose caller knows where each side lies. */
cohort_status internal_run(cohort_group *group, struct call *call, const enum memory_kind kinds[2],
                           uint16_t alias);

/* Collective, ahead of a call that the group may run: compares the ranks' calls, and adds up
 * their `votes`. The call then counts as one that the client has made on MPI itself. */
cohort_status internal_vote(cohort_group *group, const struct call *call, uint16_t alias,
                            uint64_t *votes, size_t count);

/* For a client that deals with device buffers itself, and would rather not vote. If this gives
 * true, as it does on all ranks or none, a rank with host buffers simply runs the call. Should all
 * ranks learn of device buffers, that gives COHORT_ERR_UNSUPPORTED, and counts as a vote. */
bool internal_decline_devices(cohort_group *group, const struct call *call);

/* A rank with device buffers calls this instead, and it counts as a vote too. `*shared_kinds` gets
 * the kinds of all ranks, or 0 if some have gone ahead: this rank must then run the call as well.
 */
cohort_status internal_consult(cohort_group *group, const struct call *call, uint16_t alias,
                               unsigned *shared_kinds);

/* After a vote, if the group is to run the call after all, or to vote again. */
void internal_retract(cohort_group *group);

/* Spares calls the agreement on the kinds of memory, until it is called with 0. That also ends what
 * internal_decline_devices has begun. */
void internal_assume_kinds(cohort_group *group, unsigned kinds);

/* Around any other call that the client makes on MPI, so that peers that give theirs to the group
 * see a mismatch. One that MPI has refused does not count, since the program may try again. */
cohort_status internal_begin_external(cohort_group *group, enum call_kind kind);
void internal_end_external(cohort_group *group, enum call_kind kind, bool counts);
