/* Where a call goes, when that depends on what only each rank itself knows: where its buffers lie,
 * and whether it must pack them. */
#include "base/host_memory.h"
#include "pmpi/device/host_copy.h"
#include "pmpi/route/route.h"
#include "pmpi/route/uneven.h"

/* Each rank votes 0 or 1 on all but the last. */
enum vote {
    BRINGS_HOST,
    BRINGS_DEVICE, /* the memory that the group would get */
    HAS_DEVICE,
    MUST_PACK,
    HAS_LONG_BLOCK,
    BALANCE, /* 0 in sum if every uneven block is expected as it is sent */
    VOTE_COUNT
};

/* NCCL needs one launch order on every rank, which threads do not keep. So a process offers its
 * device buffers to one call at a time, and a call reaches NCCL only if all its ranks do. */
static atomic_flag is_offering = ATOMIC_FLAG_INIT;

struct memory {
    int gpus[2];
    bool is_on_device, is_offered;
};

static int gpu_of_side(const struct mpi_call *given, const struct comm_state *state,
                       const struct translation *work, enum side side)
{
    const struct region *region = &work->sides[side];
    const enum side whole = other_side(in_place_side(work->call.kind));
    if (!layer.has_driver || !region->bytes)
        return NO_GPU;
    if (!region->element.is_dense)
        return host_copy_locate(given, state, work->is_in_place ? whole : side);
    const char *first = call_buffer(&work->call, side);
    return host_memory_is_sure(first) ? NO_GPU : pointer_gpu(first);
}

/* A group works on the GPU of the first device buffer that it is given. */
static bool group_can_take(struct cached_group *entry, const struct translation *work,
                           const int gpus[2])
{
    for (enum side side = SEND; side <= RECV; side++) {
        if (gpus[side] == NO_GPU)
            continue;
        if (entry->gpu == NO_GPU && internal_use_gpu(entry->group, gpus[side]) == COHORT_OK)
            entry->gpu = gpus[side];
        if (gpus[side] != entry->gpu || !work->sides[side].element.is_dense)
            return false;
    }
    /* A CUDA-aware MPI works in place, where cohort would need a copy on the GPU. */
    return !(layer.mpi_takes_devices && work->sides_clash) && !staging_sees_mpi_on_gpu();
}

static void cast_votes(uint64_t *votes, const struct comm_state *state,
                       const struct translation *work, const struct memory *memory)
{
    votes[BRINGS_HOST] = !memory->is_offered;
    for (enum side side = SEND; side <= RECV && memory->is_offered; side++)
        if (work->sides[side].bytes)
            votes[memory->gpus[side] == NO_GPU ? BRINGS_HOST : BRINGS_DEVICE] = 1;
    votes[HAS_DEVICE] = memory->is_on_device;
    votes[MUST_PACK] = !needs_no_packing(work);
    if (uneven_is_known_in_pairs(work->call.kind)) {
        const struct uneven_summary summary = uneven_summarise(&work->call, state);
        votes[HAS_LONG_BLOCK] = summary.has_long_block;
        votes[BALANCE] = summary.balance;
    }
}

static enum reason count_votes(const uint64_t *votes, const struct cached_group *entry,
                               const struct translation *work)
{
    if (votes[BALANCE])
        return REASON_COUNTS_DIFFER;
    if (votes[HAS_DEVICE])
        return layer.mpi_takes_devices && votes[BRINGS_HOST] ? REASON_CUDA_AWARE : REASON_NONE;
    if (work->is_too_large_to_pack && votes[MUST_PACK])
        return REASON_TOO_LARGE_TO_PACK;
    return shape_of(&work->call)->is_uneven && !entry->is_in_shm ? REASON_NO_GAIN : REASON_NONE;
}

/* Collective. It sets a `*reason` if the call goes to MPI. */
static cohort_status vote(const struct comm_state *state, const struct translation *work,
                          const struct memory *memory, enum reason *reason)
{
    struct cached_group *entry = state->cached;
    uint64_t votes[VOTE_COUNT] = {0};
    cast_votes(votes, state, work, memory);
    TRY(internal_vote(entry->group, &work->call, work->alias, votes, VOTE_COUNT));
    *reason = count_votes(votes, entry, work);
    if (uneven_is_known_in_pairs(work->call.kind))
        uneven_note_gain(entry, work->call.kind,
                         votes[HAS_DEVICE] || (votes[HAS_LONG_BLOCK] && !*reason));
    bool takes_it = true;
    if (!*reason && votes[HAS_DEVICE] && layer.mpi_takes_devices)
        TRY(internal_ask_nccl(entry->group, &work->call, &takes_it));
    *reason = takes_it ? *reason : REASON_CUDA_AWARE;
    if (!*reason)
        internal_retract(entry->group);
    /* A rank that must pack may find no room on its GPU. */
    const unsigned kinds =
        (votes[BRINGS_HOST] ? IN_HOST : 0) | (votes[BRINGS_DEVICE] ? IN_DEVICE : 0);
    internal_assume_kinds(entry->group, votes[MUST_PACK] ? 0 : kinds);
    return COHORT_OK;
}

static int run_on_host_copies(const struct mpi_call *given, const struct comm_state *state,
                              struct translation *work)
{
    struct host_copy *copy = NULL;
    int code = MPI_SUCCESS;
    cohort_status status = host_copy_open(&copy, given, true);
    if (status == COHORT_OK && copy)
        status = host_copy_load(copy);
    if (status == COHORT_OK && copy && shape_of(&work->call)->is_uneven)
        translate_uneven(work, &copy->call, state);
    else if (status == COHORT_OK && copy)
        translate_buffers(work->call.kind, work, &copy->call, state->rank, state->size);
    if (status == COHORT_OK)
        code = route_run(state, work, (const int[]){NO_GPU, NO_GPU});
    if (status == COHORT_OK && copy && code == MPI_SUCCESS)
        status = host_copy_store(copy, NULL);
    host_copy_close(copy);
    return status == COHORT_OK ? code : layer_fail(given->comm, status);
}

static bool needs_vote(const struct cached_group *entry, const struct translation *work)
{
    return work->call.kind != CALL_BARRIER &&
           (translation_needs_vote(work) ||
            (shape_of(&work->call)->is_uneven && !entry->is_in_shm));
}

/* Collective, like a vote. A CUDA-aware MPI gets the calls on device memory that do not suit NCCL,
 * but ranks with host buffers should not have to wait to hear that there is none. */
static cohort_status vote_unless_on_host(const struct comm_state *state,
                                         const struct translation *work,
                                         const struct memory *memory, enum reason *reason)
{
    cohort_group *group = state->cached->group;
    if (!internal_decline_devices(group, &work->call))
        return vote(state, work, memory, reason);
    if (!memory->is_on_device)
        return COHORT_OK;
    unsigned kinds = 0;
    TRY(internal_consult(group, &work->call, work->alias, &kinds));
    if (kinds & IN_HOST)
        *reason = REASON_CUDA_AWARE;
    else
        internal_retract(group);
    return kinds == IN_DEVICE ? vote(state, work, memory, reason) : COHORT_OK;
}

static int run(const struct mpi_call *given, const struct comm_state *state,
               struct translation *work, const struct memory *memory, enum reason *reason)
{
    if (memory->is_on_device && !memory->is_offered)
        return run_on_host_copies(given, state, work);
    const cohort_status status = route_try(state, work, memory->gpus);
    if (status == COHORT_ERR_UNSUPPORTED && layer.mpi_takes_devices && !memory->is_on_device)
        *reason = REASON_CUDA_AWARE;
    return status == COHORT_OK || *reason ? MPI_SUCCESS : layer_fail(state->comm, status);
}

int route_decide(const struct mpi_call *given, const struct comm_state *state,
                 struct translation *work)
{
    struct cached_group *entry = state->cached;
    struct memory memory = {
        .gpus = {gpu_of_side(given, state, work, SEND), gpu_of_side(given, state, work, RECV)}};
    memory.is_on_device = memory.gpus[SEND] != NO_GPU || memory.gpus[RECV] != NO_GPU;
    timing_note_gpu(memory.gpus, false);
    cohort_status status = memory.is_on_device ? pointers_load_runtime() : COHORT_OK;
    /* A rank without data still takes part in a call on NCCL. */
    const bool is_idle =
        work->call.kind != CALL_BARRIER && !work->sides[SEND].bytes && !work->sides[RECV].bytes;
    memory.is_offered =
        status == COHORT_OK && (memory.is_on_device || (is_idle && entry->gpu != NO_GPU)) &&
        group_can_take(entry, work, memory.gpus) && !atomic_flag_test_and_set(&is_offering);
    if (is_idle && !memory.is_offered)
        work->call.send = &memory;

    enum reason reason = REASON_NONE;
    if (status == COHORT_OK && needs_vote(entry, work))
        status = vote(state, work, &memory, &reason);
    else if (status == COHORT_OK && layer.mpi_takes_devices && work->call.kind != CALL_BARRIER)
        status = vote_unless_on_host(state, work, &memory, &reason);
    const int code =
        status == COHORT_OK && !reason ? run(given, state, work, &memory, &reason) : MPI_SUCCESS;
    internal_assume_kinds(entry->group, 0);
    if (memory.is_offered)
        atomic_flag_clear(&is_offering);
    return status != COHORT_OK ? layer_fail(given->comm, status)
           : reason            ? route_forward(given, state, reason)
                               : code;
}
