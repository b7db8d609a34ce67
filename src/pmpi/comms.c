#include "pmpi/comms.h"

#include "device/pointers.h"
#include "pmpi/device/staging.h"
#include "pmpi/profilers.h"
#include "pmpi/timing.h"
#include "pmpi/watch/activity.h"

/* A group takes about as long to make as a few thousand small calls, and is then kept for others.
 * A large call counts as several. */
enum { USE_FOR_A_GROUP = 32 };

struct handle_cache comm_cache = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct {
    int key;
    bool sees_frees;
    struct comm_state world, self, invalid;
    struct cached_group world_entry;
    pthread_mutex_t attaching; /* threads may send their first messages at once */
} comms = {.attaching = PTHREAD_MUTEX_INITIALIZER, .invalid.reason = REASON_ERRONEOUS};

/* The communicators that this thread is freeing, the innermost first. */
static _Thread_local struct comm_state *dying;

static void describe(struct comm_state *state, MPI_Comm comm, uint64_t origin, enum reason usual)
{
    int is_inter = 0;
    PMPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_rank(comm, &state->rank);
    PMPI_Comm_size(comm, &state->size);
    state->comm = comm;
    state->context = context_of_comm(comm, origin);
    state->is_inter = is_inter;
    state->reason = is_inter ? REASON_INTER : state->size == 1 ? REASON_ONE_RANK : usual;
    state->cached = NULL;
    state->use = 0;
    state->next_attempt = USE_FOR_A_GROUP;
}

static void withdraw(struct comm_state *state)
{
    state->entry.handle = 0;
    state->context->comm = MPI_COMM_NULL;
    if (state->cached)
        group_cache_park(state->cached);
    state->cached = NULL;
}

static void recycle(struct comm_state *state)
{
    context_close(state->context);
    handle_cache_give_back(&comm_cache, &state->entry);
}

static int on_delete(MPI_Comm comm, int key, void *attribute, void *unused)
{
    (void)comm, (void)key, (void)unused;
    struct comm_state *state = attribute;
    if (state->reason != REASON_BEING_FREED) {
        withdraw(state);
        recycle(state);
    }
    return MPI_SUCCESS;
}

void comms_start(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &comms.key, NULL);
    comms.sees_frees = !profilers_take_comm_free();
    describe(&comms.self, MPI_COMM_SELF, 0, REASON_NONE);
    describe(&comms.world, MPI_COMM_WORLD, 0, REASON_NONE);
    context_rename(comms.world.context, internal_facts(layer.world).settings->name);
    comms.world_entry = (struct cached_group){.group = layer.world, .gpu = NO_GPU};
    group_cache_adopt(&comms.world_entry, comms.world.context->name);
    if (comms.world.reason == REASON_NONE)
        comms.world.cached = &comms.world_entry;
}

/* An invalid Fortran handle becomes a null pointer in Open MPI. */
static bool is_null(MPI_Comm comm)
{
    return !comm || comm == MPI_COMM_NULL;
}

static struct comm_state *attribute_of(MPI_Comm comm)
{
    if (comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF)
        return comm == MPI_COMM_WORLD ? &comms.world : &comms.self;
    struct comm_state *state = NULL;
    int found = 0;
    if (PMPI_Comm_get_attr(comm, comms.key, (void *)&state, &found) != MPI_SUCCESS)
        return &comms.invalid;
    return found ? state : NULL;
}

static struct comm_state *attach(MPI_Comm comm, uint64_t origin)
{
    pthread_mutex_lock(&comms.attaching);
    struct comm_state *state = attribute_of(comm);
    if (!state) {
        state = handle_cache_take(&comm_cache, sizeof *state);
        describe(state, comm, origin, REASON_LITTLE_USED);
        PMPI_Comm_set_attr(comm, comms.key, state);
    }
    pthread_mutex_unlock(&comms.attaching);
    return state;
}

struct comm_state *comm_find_slowly(MPI_Comm comm, uint64_t origin)
{
    if (is_null(comm))
        return &comms.invalid;
    for (struct comm_state *state = dying; state; state = state->outer)
        if (state->comm == comm)
            return state;
    struct comm_state *state = attribute_of(comm);
    if (!state)
        state = attach(comm, origin);
    /* A state that is attached during an unseen free outlives its communicator. */
    if (comms.sees_frees && state != &comms.invalid)
        handle_cache_show(&comm_cache, &state->entry, (uintptr_t)comm);
    return state;
}

void comm_ask_for_group(struct comm_state *state)
{
    state->next_attempt = 2 * state->use;
    state->reason = group_cache_take(state->comm, state->rank, state->size, &state->cached);
}

/* The program's attribute callbacks may make collectives on the dying communicator, before or after
 * the layer's own callback, in another order on each rank. So all of those go to MPI. */
static int release_by(int (*release)(MPI_Comm *comm), const struct mpi_function *watched,
                      MPI_Comm *comm)
{
    struct comm_state *state = comm ? comm_find(*comm) : &comms.invalid;
    if (state == &comms.invalid || state == &comms.world || state == &comms.self)
        return release(comm);
    withdraw(state);
    activity_own()->send_comm = MPI_COMM_NULL;
    state->reason = REASON_BEING_FREED;
    PMPI_Comm_delete_attr(*comm, comms.key);
    state->outer = dying;
    dying = state;
    if (watched) {
        const struct operation operation = operation_of_collective(watched, state->context);
        activity_enter(activity_own(), &operation);
        staging_await_freed_requests(*comm);
    }
    const int code = release(comm);
    if (watched)
        activity_leave(activity_own());
    dying = state->outer;
    recycle(state);
    return code;
}

static int release_timed(int (*release)(MPI_Comm *comm), const struct mpi_function *function,
                         bool is_watched, MPI_Comm *comm)
{
    const struct timing timing = layer.profile ? timing_begin(function) : (struct timing){0};
    const int code = release_by(release, is_watched ? function : NULL, comm);
    return layer.profile ? timing_end_other(&timing, 0, 0, 0, code) : code;
}

int comm_free(MPI_Comm *comm)
{
    static const struct mpi_function function = {.name = "MPI_Comm_free"};
    return release_timed(PMPI_Comm_free, &function, false, comm);
}

int comm_disconnect(MPI_Comm *comm)
{
    static const struct mpi_function function = {.name = "MPI_Comm_disconnect"};
    return release_timed(PMPI_Comm_disconnect, &function, true, comm);
}

int comm_set_name(MPI_Comm comm, const char *name)
{
    const int code = PMPI_Comm_set_name(comm, name);
    if (code != MPI_SUCCESS)
        return code;
    const struct comm_state *state = comm_find(comm);
    context_rename(state->context, name);
    if (state->cached)
        internal_rename(state->cached->group, name);
    return code;
}
