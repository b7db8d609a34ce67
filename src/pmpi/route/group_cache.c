#include "pmpi/route/group_cache.h"

#include "base/hash.h"
#include "base/log.h"
#include "device/pointers.h"
#include "pmpi/layer.h"
#include "pmpi/route/new_comms.h"

#include <stdio.h>
#include <string.h>

/* Each group takes up to five communicators, and over half a MiB of /dev/shm per rank. */
enum { MAX_GROUPS = 32 };

static struct {
    pthread_mutex_t lock;
    struct cached_group at[MAX_GROUPS];
    uint64_t clock;
    _Atomic uint64_t balance; /* over all ranks, 0 if the groups' ranks made the same calls */
    _Atomic bool has_failure; /* which the program has been told of */
} cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

void group_cache_adopt(struct cached_group *entry, const char *name)
{
    const struct group_facts facts = internal_facts(entry->group);
    entry->is_in_shm = facts.uses_shm && facts.layout->node_count == 1;
    memset(entry->calls_without_gain, 0, sizeof entry->calls_without_gain);
    internal_rename(entry->group, name);
}

void group_cache_park(struct cached_group *entry)
{
    internal_release_nccl(entry->group);
    pthread_mutex_lock(&cache.lock);
    entry->is_taken = false;
    entry->parked_at = entry->group ? ++cache.clock : 0;
    pthread_mutex_unlock(&cache.lock);
}

static void note_history(const cohort_group *group)
{
    const struct group_facts facts = internal_facts(group);
    /* A rank's two terms cancel one of each neighbour's, if their signatures agree. */
    for (int rank = cohort_rank(group); rank <= cohort_rank(group) + 1; rank++)
        cache.balance ^=
            hash_term(facts.signature, facts.key, (uint64_t)(rank % cohort_size(group)));
    if (facts.is_broken)
        cache.has_failure = true;
}

void group_cache_note_histories(void)
{
    for (const struct cached_group *entry = cache.at; entry < cache.at + MAX_GROUPS; entry++)
        if (entry->group)
            note_history(entry->group);
}

cohort_status group_cache_compare_histories(void)
{
    uint64_t balance = cache.balance;
    int has_failure = cache.has_failure;
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &balance, 1, MPI_UINT64_T, MPI_BXOR, MPI_COMM_WORLD);
    if (balance)
        TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, &has_failure, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    if (!balance || has_failure)
        return COHORT_OK;
    return FAIL(COHORT_ERR_MISMATCH,
                "mismatch on one of the program's communicators: the ranks differ in an earlier "
                "call\n  Set COHORT_CHECK=all to stop at the call that differs.");
}

/* Other groups would wait for their peers when freed, so they stay until MPI_Finalize. */
static bool can_be_emptied(const struct cached_group *entry)
{
    return !entry->group || !internal_facts(entry->group).free_would_wait;
}

static bool has_ranks(const struct cached_group *entry, uint64_t ranks_hash)
{
    return entry->group && entry->ranks_hash == ranks_hash &&
           !internal_facts(entry->group).is_broken;
}

struct offer {
    struct cached_group *twin;  /* the latest parked group of these ranks */
    struct cached_group *spare; /* room for a new group; it may be the twin */
    uint64_t serial;
};

static struct offer reserve(uint64_t ranks_hash)
{
    struct offer offer = {0};
    pthread_mutex_lock(&cache.lock);
    for (struct cached_group *entry = cache.at; entry < cache.at + MAX_GROUPS; entry++) {
        if (entry->is_taken)
            continue;
        if (has_ranks(entry, ranks_hash) &&
            (!offer.twin || entry->parked_at > offer.twin->parked_at))
            offer.twin = entry;
        if (can_be_emptied(entry) && (!offer.spare || entry->parked_at < offer.spare->parked_at))
            offer.spare = entry;
    }
    if (offer.twin)
        offer.twin->is_taken = true;
    if (offer.spare)
        offer.spare->is_taken = true;
    offer.serial = ++cache.clock;
    pthread_mutex_unlock(&cache.lock);
    return offer;
}

static void release_all_but(const struct offer *offer, const struct cached_group *kept)
{
    pthread_mutex_lock(&cache.lock);
    if (offer->twin && offer->twin != kept)
        offer->twin->is_taken = false;
    if (offer->spare && offer->spare != kept)
        offer->spare->is_taken = false;
    pthread_mutex_unlock(&cache.lock);
}

/* The world rank of rank 0; or, on every rank, MPI_UNDEFINED if one belongs to another
 * MPI_COMM_WORLD. It must send nothing, since such a rank may lack the layer. */
static int first_world_rank(MPI_Comm comm)
{
    MPI_Group own = MPI_GROUP_NULL, world = MPI_GROUP_NULL, outsiders = MPI_GROUP_EMPTY;
    PMPI_Comm_group(comm, &own);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    if (own != world)
        PMPI_Group_difference(own, world, &outsiders);
    int first = MPI_UNDEFINED;
    if (outsiders == MPI_GROUP_EMPTY)
        PMPI_Group_translate_ranks(own, 1, (const int[]){0}, world, &first);
    else
        PMPI_Group_free(&outsiders);
    PMPI_Group_free(&own);
    PMPI_Group_free(&world);
    return first;
}

/* The ranks must have met just before, since other threads go on while one waits for them. */
static bool any_would_wait(MPI_Comm comm)
{
    bool waits = new_comms_would_wait();
    PMPI_Allreduce(MPI_IN_PLACE, &waits, 1, MPI_C_BOOL, MPI_LOR, comm);
    return waits;
}

static enum reason fill(struct cached_group *entry, MPI_Comm comm, int rank, const char *name,
                        uint64_t serial)
{
    if (entry->group) {
        note_history(entry->group);
        cohort_group_free(&entry->group);
    }
    entry->gpu = NO_GPU;
    free(entry->arrays);
    entry->arrays = NULL;
    cohort_status status =
        internal_group_from_comm(layer.world, comm, name, new_comms_source(serial), &entry->group);
    if (status == COHORT_OK && layer.expects_gpus)
        status = internal_expect_gpus(entry->group);
    if (status == COHORT_OK)
        return REASON_NONE;

    if (rank == 0)
        log_at(internal_facts(layer.world).settings->log, LOG_WARN,
               "the collectives on communicator \"%s\" are left to MPI: %s", name, error_text());
    cohort_group_free(&entry->group);
    return REASON_NO_GROUP;
}

static void find_name(char name[NAME_CAPACITY], MPI_Comm comm, int first, int size)
{
    char given[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    PMPI_Comm_get_name(comm, given, &length);
    if (length > 0)
        snprintf(name, NAME_CAPACITY, "%.*s", NAME_CAPACITY - 1, given);
    else
        snprintf(name, NAME_CAPACITY, "%d ranks from world rank %d", size, first);
}

enum reason group_cache_take(MPI_Comm comm, int rank, int size, struct cached_group **entry)
{
    const int first = first_world_rank(comm);
    if (first == MPI_UNDEFINED)
        return REASON_OTHER_JOB;
    uint64_t ranks_hash = hash_term(1, (uint64_t)rank, (uint64_t)cohort_rank(layer.world));
    PMPI_Allreduce(MPI_IN_PLACE, &ranks_hash, 1, MPI_UINT64_T, MPI_BXOR, comm);
    const struct offer offer = reserve(ranks_hash);
    char name[NAME_CAPACITY] = "";
    find_name(name, comm, first, size);

    /* The twins are one group if no bit of their keys is both set and clear. */
    const uint64_t twin_key = offer.twin ? internal_facts(offer.twin->group).key : 0;
    struct {
        uint64_t set, clear, lacks_room, serial;
    } all = {twin_key, ~twin_key, !offer.spare,
             rank == 0 ? offer.serial * (uint64_t)cohort_size(layer.world) +
                             (uint64_t)cohort_rank(layer.world)
                       : 0};
    PMPI_Allreduce(MPI_IN_PLACE, &all, sizeof all / sizeof all.set, MPI_UINT64_T, MPI_BOR, comm);

    enum reason reason = REASON_NONE;
    struct cached_group *taken = offer.twin;
    if (!taken || all.set & all.clear) {
        taken = offer.spare;
        reason = all.lacks_room || !taken ? REASON_CACHE_FULL
                 : any_would_wait(comm)   ? REASON_MAKING_COMM
                                          : fill(taken, comm, rank, name, all.serial);
    }
    *entry = reason == REASON_NONE ? taken : NULL;
    release_all_but(&offer, *entry);
    if (*entry) {
        (*entry)->ranks_hash = ranks_hash;
        group_cache_adopt(*entry, name);
    }
    return reason;
}
