#include "pmpi/comms.h"

#include "base/buffer.h"
#include "device/pointers.h"
#include "pmpi/profilers.h"

/* A group takes about as long to make as a few thousand small calls, and is then kept for others.
 * A large call counts as several. */
enum { USE_FOR_A_GROUP = 32 };

struct comm_state *_Atomic comm_cache[1 << COMM_CACHE_BITS];

static struct {
    int key;
    bool sees_frees;
    struct comm_state world, self, invalid;
    struct cached_group world_entry;
    pthread_mutex_t lock;
    struct comm_state *unused;
} comms = {.lock = PTHREAD_MUTEX_INITIALIZER, .invalid.reason = REASON_ERRONEOUS};

/* The communicators that this thread is freeing, the innermost first. */
static _Thread_local struct comm_state *dying;

static void describe(struct comm_state *state, MPI_Comm comm, enum reason usual)
{
    int is_inter = 0;
    PMPI_Comm_test_inter(comm, &is_inter);
    PMPI_Comm_rank(comm, &state->rank);
    PMPI_Comm_size(comm, &state->size);
    state->reason = is_inter ? REASON_INTER : state->size == 1 ? REASON_ONE_RANK : usual;
    state->cached = NULL;
    state->use = 0;
    state->next_attempt = USE_FOR_A_GROUP;
    atomic_store(&state->comm, comm);
}

static int on_delete(MPI_Comm comm, int key, void *attribute, void *unused)
{
    (void)key, (void)unused;
    struct comm_state *state = attribute;
    struct comm_state *cached = state;
    atomic_compare_exchange_strong(&comm_cache[HANDLE_HASH(comm, COMM_CACHE_BITS)], &cached, NULL);
    atomic_store(&state->comm, MPI_COMM_NULL);
    if (state->cached)
        group_cache_park(state->cached);
    pthread_mutex_lock(&comms.lock);
    state->next = comms.unused;
    comms.unused = state;
    pthread_mutex_unlock(&comms.lock);
    return MPI_SUCCESS;
}

void comms_start(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &comms.key, NULL);
    comms.sees_frees = !profilers_take_comm_free();
    describe(&comms.self, MPI_COMM_SELF, REASON_NONE);
    describe(&comms.world, MPI_COMM_WORLD, REASON_NONE);
    comms.world_entry = (struct cached_group){.group = layer.world, .gpu = NO_GPU};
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
    PMPI_Comm_get_attr(comm, comms.key, (void *)&state, &found);
    return found ? state : NULL;
}

static struct comm_state *attach(MPI_Comm comm)
{
    pthread_mutex_lock(&comms.lock);
    struct comm_state *state = comms.unused;
    if (state)
        comms.unused = state->next;
    pthread_mutex_unlock(&comms.lock);
    if (!state && !(state = allocate(1, sizeof *state)))
        return NULL;
    describe(state, comm, REASON_LITTLE_USED);
    PMPI_Comm_set_attr(comm, comms.key, state);
    return state;
}

struct comm_state *comm_find_slowly(MPI_Comm comm)
{
    if (is_null(comm))
        return &comms.invalid;
    for (struct comm_state *state = dying; state; state = state->next)
        if (state->comm == comm)
            return state;
    struct comm_state *state = attribute_of(comm);
    if (!state)
        state = attach(comm);
    /* A state that is attached during an unseen free outlives its communicator. */
    if (comms.sees_frees)
        atomic_store(&comm_cache[HANDLE_HASH(comm, COMM_CACHE_BITS)], state);
    return state;
}

void comm_ask_for_group(struct comm_state *state)
{
    state->next_attempt = 2 * state->use;
    state->reason = group_cache_take(state->comm, state->rank, state->size, &state->cached);
}

/* The program's attribute callbacks may make collectives on the dying communicator, before or after
 * the layer's own callback, in another order on each rank. So all of those go to MPI. */
int comm_release(MPI_Comm *comm, int (*release)(MPI_Comm *comm))
{
    if (!layer.is_running || !comm || is_null(*comm) || *comm == MPI_COMM_WORLD ||
        *comm == MPI_COMM_SELF)
        return release(comm);
    if (attribute_of(*comm))
        PMPI_Comm_delete_attr(*comm, comms.key);
    struct comm_state state = {.next = dying};
    describe(&state, *comm, REASON_BEING_FREED);
    dying = &state;
    const int code = release(comm);
    dying = state.next;
    return code;
}
