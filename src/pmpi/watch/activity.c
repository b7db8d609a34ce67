#include "pmpi/watch/activity.h"

#include "base/clock.h"

#include <sched.h>

struct activity first_activity = {.has_thread = true, .lock = PTHREAD_MUTEX_INITIALIZER};
const struct mpi_function finalize_function = {.name = "MPI_Finalize", .traits = NO_COMM};

static pthread_key_t key; /* for its destructor */
static _Thread_local struct activity *own;

static void on_thread_exit(void *activity)
{
    own = NULL;
    ((struct activity *)activity)->has_thread = false;
}

void activities_start(void)
{
    static const struct mpi_function init_function = {.name = "MPI_Init"};
    activity_enter(&first_activity, &(struct operation){.function = &init_function});
    activity_leave(&first_activity);
    if (!layer.has_threads)
        return;
    pthread_key_create(&key, on_thread_exit);
    pthread_setspecific(key, own = &first_activity);
}

static struct activity *take(void)
{
    for (struct activity *each = &first_activity; each; each = each->next)
        if (!atomic_exchange(&each->has_thread, true))
            return each;
    struct activity *made = layer_allocate(1, sizeof *made);
    pthread_mutex_init(&made->lock, NULL);
    made->has_thread = true;
    made->send_comm = MPI_COMM_NULL;
    struct activity *next = first_activity.next;
    do
        made->next = next;
    while (!atomic_compare_exchange_weak(&first_activity.next, &next, made));
    return made;
}

struct activity *activity_of_thread(void)
{
    if (!own)
        pthread_setspecific(key, own = take());
    return own;
}

struct operation activity_operation(const struct activity *activity)
{
    struct operation operation;
#define LOAD(member) \
    operation.member = __atomic_load_n(&activity->operation.member, __ATOMIC_RELAXED);
    OPERATION_MEMBERS(LOAD)
#undef LOAD
    return operation;
}

/* Any message from the source that has not been received has another tag. */
static struct pending_operation look_for_stray(const struct operation *operation)
{
    const struct context *context = operation_context(operation);
    MPI_Comm comm = context ? context->comm : MPI_COMM_NULL;
    int found = 0;
    MPI_Status status = {0};
    if (comm != MPI_COMM_NULL && function_is_message(operation->function) &&
        !has_trait(operation->function, MATCHED) && operation->peers[RECV] != MPI_PROC_NULL &&
        operation->tags[RECV] != MPI_ANY_TAG)
        PMPI_Iprobe(operation->peers[RECV], MPI_ANY_TAG, comm, &found, &status);
    return (struct pending_operation){*operation, found && status.MPI_TAG != operation->tags[RECV],
                                      status.MPI_SOURCE, status.MPI_TAG};
}

void activity_tell(struct activity *activity, const struct mpi_function *function,
                   const struct operation *operations, int count, bool is_partial)
{
    activity->is_asked = false;
    struct pending pending = {function, activity->caller,        activity->state, clock_seconds(),
                              count,    .is_partial = is_partial};
    for (int i = 0; i < count; i++) {
        const struct pending_operation each = look_for_stray(&operations[i]);
        /* A report shows the first, and a stray message is the likeliest cause. */
        const int place = each.has_stray ? 0 : i;
        pending.at[i] = pending.at[place];
        pending.at[place] = each;
    }
    pthread_mutex_lock(&activity->lock);
    activity->pending = pending;
    pthread_mutex_unlock(&activity->lock);
}

/* MPI's own waits let only one of a rank's threads spin. */
void activity_pause(void)
{
    uint64_t inside = 0;
    for (const struct activity *each = &first_activity; each; each = each->next)
        inside += each->state & INSIDE;
    if (layer.yields || inside > 1)
        sched_yield();
}
