/* The pattern of a mesh, through a distributed directory. Each id has a home rank, which hears from
 * its owner and from all that have a ghost of it, and tells both ends of each such pair. */
#include "dispatch/halo/pattern.h"
#include "dispatch/senders.h"
#include "dispatch/validate.h"

#include <inttypes.h>

/* An id in one of a rank's lists, for its home. */
struct mention {
    int peer, is_ghost;
    int64_t id;
    size_t index; /* in that list */
};

/* A ghost and its owner's point, for one of the two ranks. */
struct pair {
    int peer;
    int other; /* the rank at the pair's other end */
    size_t is_for_owner, own_index, ghost_index;
};

/* ---- Mentions ---- */

static cohort_status validate_list(const char *name, const char *count_name, const int64_t *ids,
                                   size_t count, struct point point)
{
    size_t bytes = 0;
    if (overflows(count, sizeof *ids, &bytes) || points_overflow(count, point))
        return REFUSE("%s is %zu, which overflows the address space", count_name, count);
    return !ids && count ? REFUSE("%s is NULL, but %s is %zu", name, count_name, count) : COHORT_OK;
}

static cohort_status validate(const struct mesh *mesh, struct point point)
{
    TRY(validate_list("owned", "owned_count", mesh->owned, mesh->owned_count, point));
    TRY(validate_list("ghosts", "ghost_count", mesh->ghosts, mesh->ghost_count, point));
    if (points_overflow(mesh->owned_count + mesh->ghost_count, point))
        return REFUSE("owned_count is %zu and ghost_count is %zu, so a field overflows the address "
                      "space",
                      mesh->owned_count, mesh->ghost_count);
    return COHORT_OK;
}

/* Collective. Runs of 2^shift ids share a home, so that a rank whose ids are consecutive writes to
 * few homes. A run is a small part of a rank's share, so the homes' loads stay even. */
static cohort_status choose_runs(size_t owned_count, const cohort_group *group, int *shift)
{
    enum { RUNS_PER_RANK = 8 };
    uint64_t total = owned_count;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &total, 1, MPI_UINT64_T, MPI_SUM, group->control);
    *shift = log2_floor(total / (uint64_t)group->layout.size / RUNS_PER_RANK | 1);
    return COHORT_OK;
}

static cohort_status add_mentions(struct letters *mentions, const int64_t *ids, size_t count,
                                  bool are_ghosts, int shift, int size)
{
    for (size_t i = 0; i < count; i++) {
        if (ids[i] < 0)
            return REFUSE("%s[%zu] is %" PRId64 "; an id cannot be negative",
                          are_ghosts ? "ghosts" : "owned", i, ids[i]);
        const uint64_t home = hash_term((uint64_t)ids[i] >> shift, 0, 0) % (uint64_t)size;
        TRY(letters_add(mentions, &(struct mention){(int)home, are_ghosts, ids[i], i}));
    }
    return COHORT_OK;
}

static cohort_status send_mentions(const struct mesh *mesh, struct point point, cohort_group *group,
                                   struct letters *mentions)
{
    const int size = group->layout.size;
    int shift = 0;
    TRY(choose_runs(mesh->owned_count, group, &shift));
    cohort_status status = validate(mesh, point);
    if (status == COHORT_OK)
        status = add_mentions(mentions, mesh->owned, mesh->owned_count, false, shift, size);
    if (status == COHORT_OK)
        status = add_mentions(mentions, mesh->ghosts, mesh->ghost_count, true, shift, size);
    return senders_exchange(group, status, mentions);
}

/* ---- At a home ---- */

/* An id's owners come before its ghosts. */
static int by_id(const void *left, const void *right)
{
    const struct mention *a = left, *b = right;
    return a->id != b->id               ? COMPARE(a->id, b->id)
           : a->is_ghost != b->is_ghost ? COMPARE(a->is_ghost, b->is_ghost)
           : a->peer != b->peer         ? COMPARE(a->peer, b->peer)
                                        : COMPARE(a->index, b->index);
}

static cohort_status pair_mentions(struct letters *mentions, struct letters *pairs)
{
    letters_sort(mentions, by_id);
    const struct mention *items = mentions->items.data, *owner = NULL;
    for (size_t i = 0; i < mentions->count; i++) {
        const struct mention *mention = &items[i];
        const bool is_owned = owner && owner->id == mention->id;
        if (is_owned && !mention->is_ghost)
            return REFUSE("id %" PRId64 " has two owners: it is owned[%zu] on rank %d, and "
                          "owned[%zu] on rank %d",
                          mention->id, owner->index, owner->peer, mention->index, mention->peer);
        if (!mention->is_ghost) {
            owner = mention;
            continue;
        }
        if (!is_owned)
            return REFUSE("id %" PRId64 " has no owner, but it is ghosts[%zu] on rank %d",
                          mention->id, mention->index, mention->peer);
        TRY(letters_add(
            pairs, &(struct pair){owner->peer, mention->peer, true, owner->index, mention->index}));
        TRY(letters_add(pairs, &(struct pair){mention->peer, owner->peer, false, owner->index,
                                              mention->index}));
    }
    return COHORT_OK;
}

/* ---- Lists ---- */

/* Both ends put a neighbour's pairs in this order. */
static int by_neighbour(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    return a->other != b->other                 ? COMPARE(a->other, b->other)
           : a->is_for_owner != b->is_for_owner ? COMPARE(a->is_for_owner, b->is_for_owner)
           : a->own_index != b->own_index       ? COMPARE(a->own_index, b->own_index)
                                                : COMPARE(a->ghost_index, b->ghost_index);
}

static cohort_status list_points(struct points *points, const struct pair *pairs, size_t count,
                                 size_t first_ghost)
{
    if (!(points->indices = allocate(count, sizeof *points->indices)))
        return COHORT_ERR_MEMORY;
    points->count = count;
    for (size_t i = 0; i < count; i++)
        points->indices[i] =
            pairs[i].is_for_owner ? pairs[i].own_index : first_ghost + pairs[i].ghost_index;
    return COHORT_OK;
}

static cohort_status list_neighbours(struct pattern *pattern, struct letters *pairs,
                                     size_t first_ghost, const cohort_group *group)
{
    letters_sort(pairs, by_neighbour);
    const struct pair *items = pairs->items.data;
    size_t ranks = 0;
    for (size_t i = 0; i < pairs->count; i++)
        ranks += i == 0 || items[i].other != items[i - 1].other;
    TRY(pattern_reserve(pattern, ranks));

    struct neighbour *neighbour = NULL;
    for (size_t first = 0, end = 0; first < pairs->count; first = end) {
        const struct pair *pair = &items[first];
        while (end < pairs->count && items[end].other == pair->other &&
               items[end].is_for_owner == pair->is_for_owner)
            end++;
        if (!neighbour || neighbour->rank != pair->other)
            neighbour = pattern_add(pattern, pair->other, group);
        TRY(list_points(pair->is_for_owner ? &neighbour->own : &neighbour->ghosts, pair,
                        end - first, first_ghost));
    }
    return COHORT_OK;
}

cohort_status pattern_of_mesh(struct pattern *pattern, const struct mesh *mesh, struct point point,
                              cohort_group *group)
{
    struct letters mentions = LETTERS_OF(struct mention), pairs = LETTERS_OF(struct pair);
    pattern->field_points = mesh->owned_count + mesh->ghost_count;
    cohort_status status = send_mentions(mesh, point, group, &mentions);
    if (status == COHORT_OK)
        status = error_share(pair_mentions(&mentions, &pairs), group->control);
    letters_free(&mentions);
    if (status == COHORT_OK)
        status = senders_exchange(group, status, &pairs);
    if (status == COHORT_OK)
        status = pattern_agree(pattern, list_neighbours(pattern, &pairs, mesh->owned_count, group),
                               point, group);
    letters_free(&pairs);
    return status;
}
