/* Splits a communicator from its parent, which spares a full start and can share its resources.
 *
 * Only an abort of the parent ends a split that has failed on another rank. So a split is tried
 * only when it should work, and the parent is started anew if it did not. */
#include "base/log.h"
#include "device/memory.h"
#include "device/nccl/start.h"

#include <string.h>

/* ---- Is the parent ready? ---- */

struct family {
    int count;       /* of the routes that share the parent's resources, itself included */
    bool has_graphs; /* whose replays cannot be seen */
    bool has_owner;
};

static struct family family_of(const struct nccl_route *parent)
{
    struct family family = {0};
    pthread_mutex_lock(&launches.lock);
    for (const struct nccl_route *each = launches.routes; each; each = each->next) {
        family.count += each->owner == parent->owner;
        family.has_graphs |= each->owner == parent->owner && each->was_captured;
        family.has_owner |= each->number == parent->owner;
    }
    pthread_mutex_unlock(&launches.lock);
    return family;
}

static cohort_status test_idle(struct nccl_route *parent, bool *is_idle)
{
    if (launches.queued || pthread_mutex_trylock(&launches.lock) != 0)
        return COHORT_OK;
    *is_idle = true;
    cohort_status status =
        parent->order->route ? event_is_done(parent->order->event, is_idle) : COHORT_OK;
    /* The watchdog then leaves the communicator alone. */
    if (status == COHORT_OK)
        status = nccl_retire_finished(parent);
    pthread_mutex_unlock(&launches.lock);
    return status;
}

/* A pending message may need what its peer does after the split, so the wait is short. */
static cohort_status await_idle(struct nccl_route *parent)
{
    const double end = clock_seconds() + 2;
    for (struct wait wait = {.yields = true}; clock_seconds() < end;) {
        bool is_idle = false;
        TRY(test_idle(parent, &is_idle));
        if (is_idle)
            return COHORT_OK;
        TRY(waiter_pause(parent->site.waiter, &wait));
    }
    return FAIL(COHORT_ERR_DEVICE, "earlier NCCL calls are still pending");
}

static cohort_status check_ready(struct nccl_route *parent, bool joins)
{
    enum { NEEDED_MIB = 512 };
    const struct family family = family_of(parent);
    if (family.has_graphs)
        return FAIL(COHORT_ERR_DEVICE, "a graph may still be using the communicator");
    /* NCCL knows the owner by its address, which a new communicator could get. */
    if (!family.has_owner)
        return FAIL(COHORT_ERR_DEVICE, "the group whose resources it shares has been freed");
    size_t free_bytes = 0;
    size_t all_bytes = 0;
    TRY_CUDA(cudaMemGetInfo, &free_bytes, &all_bytes);
    if (joins && free_bytes >> 20 < NEEDED_MIB)
        return FAIL(COHORT_ERR_MEMORY, "the GPU has only %zu MiB free", free_bytes >> 20);
    return await_idle(parent);
}

/* ---- Splitting ---- */

static cohort_status split_ranks(void *argument)
{
    struct nccl_route *route = argument;
    ncclConfig_t config = nccl_config(route);
    TRY(nccl_enter_thread(route));
    TRY_NCCL(ncclCommSplit, route->parent->comm, route->color, route->rank, &route->comm, &config);
    return nccl_check_error(route->parent);
}

static cohort_status restart(struct nccl_route *parent)
{
    memset(parent->used_sizes, 0, sizeof parent->used_sizes);
    memset(parent->used_peers, 0, (size_t)parent->size);
    parent->used_joint_sizes = 0;
    for (struct device_memory *each = parent->registered; each; each = each->next_registered)
        each->registration = NULL;
    return nccl_connect(parent);
}

/* Collective, after a failed split, whose error is set. */
static cohort_status recover(struct nccl_route *route, struct nccl_route *parent)
{
    int members = family_of(parent).count;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &members, 1, MPI_INT, MPI_MAX, parent->site.comm);
    if (members > 1) {
        route->is_held = true;
        return FAIL(COHORT_ERR_DEVICE,
                    "%s; the groups that share this one's NCCL resources cannot outlive that. Set "
                    "NCCL_COMM_SPLIT_SHARE_RESOURCES=0 to give each group its own",
                    error_text());
    }
    TRY(error_agree(
        nccl_abort_start(route)
            ? COHORT_OK
            : FAIL(COHORT_ERR_DEVICE, "%s; the split could not be aborted", error_text()),
        parent->site.comm));
    return restart(parent);
}

/* Collective. `route` may be NULL for lack of memory. */
static cohort_status prepare_split(struct nccl_route *route, struct nccl_route *parent, bool joins)
{
    MPI_Comm comm = parent->site.comm;
    TRY(error_agree(route ? check_ready(parent, joins) : COHORT_ERR_MEMORY, comm));
    return error_agree(joins ? nccl_prepare(route) : COHORT_OK, comm);
}

static void explain_full_start(const struct nccl_route *parent, enum log_level level)
{
    if (parent->rank == 0)
        log_at(parent->site.settings->log, level,
               "the new sub-groups of group \"%s\" start NCCL in full, instead of splitting it: %s",
               parent->name, error_text());
}

/* Collective. The parent has shown that these GPUs work together, so a split needs no proof. */
static cohort_status split(struct nccl_route *route, struct nccl_route *parent, bool *is_split)
{
    route->parent = parent;
    parent->is_held = true;
    *is_split = nccl_run_step(split_ranks, route, parent->site.comm) == COHORT_OK;
    if (!*is_split) {
        explain_full_start(parent, LOG_WARN);
        TRY(recover(route, parent));
    }
    parent->is_held = false;
    route->parent = NULL;
    if (parent->splits == SPLITS_SHARE)
        route->owner = parent->owner;
    return *is_split && route->color != NCCL_SPLIT_NOCOLOR ? nccl_read_modes(route) : COHORT_OK;
}

/* Collective over the child. A split that has all the parent's ranks of a node reuses the parent's
 * buffers for NVLink SHARP, though their layout suits only an exact copy of the parent. */
static cohort_status agree_on_layout(const struct nccl_site *site, const struct nccl_site *parent,
                                     bool *suits_parent)
{
    const struct layout *own = site->layout, *other = parent->layout;
    int suits = other->size <= 2 || other->local_size == 1 || own->local_size < other->local_size ||
                (own->size == other->size && own->rank == other->rank);
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &suits, 1, MPI_INT, MPI_MIN, site->comm);
    *suits_parent = suits;
    return COHORT_OK;
}

cohort_status nccl_split(struct nccl_route **route, const struct nccl_site *site, int color,
                         struct nccl_route *parent)
{
    bool may_share = false;
    bool suits_parent = false;
    if (site) {
        TRY(nccl_agree_on_sharing(site, &may_share));
        TRY(agree_on_layout(site, &parent->site, &suits_parent));
    }
    const bool joins = site && (parent->splits == SPLITS_ARE_APART ||
                                (parent->splits == SPLITS_SHARE && may_share && suits_parent));
    int any_joins = joins;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &any_joins, 1, MPI_INT, MPI_MAX, parent->site.comm);
    if (!any_joins)
        return COHORT_OK;

    /* A rank that joins no group still needs a route to take part with. */
    struct nccl_route *made = nccl_create_route(joins ? *site : parent->site);
    cohort_status status = COHORT_OK;
    bool is_split = false;
    if (prepare_split(made, parent, joins) == COHORT_OK && made) {
        made->color = joins ? color : NCCL_SPLIT_NOCOLOR;
        made->may_share = may_share;
        status = split(made, parent, &is_split);
    } else {
        explain_full_start(parent, LOG_INFO);
    }
    if (status == COHORT_OK && is_split && joins)
        nccl_enlist(*route = made);
    else if (made)
        nccl_discard(made);
    return status;
}
