#include "gpusim/cuda/queue.h"

#include <stdlib.h>

#define WORKER_IDLE_TIME (50 * MILLISECOND)
#define QUERY_PATIENCE (MILLISECOND / 4)

pthread_cond_t sim_progress = PTHREAD_COND_INITIALIZER;
static struct stream *working;
static struct task *latest_kernel[MAX_GPUS];

int64_t sim_delay(void)
{
    static _Atomic int64_t delay = -1;
    if (delay < 0)
        delay = sim_number("GPUSIM_DELAY_MS", 2) * MILLISECOND;
    return delay;
}

struct stream *sim_legacy_stream(int device)
{
    static struct stream streams[MAX_GPUS];
    if (!streams[device].blocking)
        streams[device] =
            (struct stream){.device = device, .blocking = true, .wake = PTHREAD_COND_INITIALIZER};
    return &streams[device];
}

static void task_release(struct task *task)
{
    if (task && --task->references == 0)
        free(task);
}

void sim_task_keep(struct task **holder, struct task *task)
{
    if (task)
        task->references++;
    task_release(*holder);
    *holder = task;
}

void sim_work_release(struct work *work)
{
    if (!work || --work->references > 0)
        return;
    if (work->dispose)
        work->dispose(work);
    free(work);
    pthread_cond_broadcast(&sim_progress);
}

static void hurry(const struct task *task)
{
    if (!task->done && task->stream->hurried < task->serial) {
        task->stream->hurried = task->serial;
        pthread_cond_signal(&task->stream->wake);
    }
}

static bool wait_until(struct task *task, int64_t deadline)
{
    task->references++;
    hurry(task);
    while (!task->done && !sim_sticky && sim_await(&sim_progress, deadline))
        continue;
    const bool done = task->done;
    task_release(task);
    return done;
}

cudaError_t sim_task_wait(struct task *task)
{
    if (task)
        wait_until(task, NEVER);
    return sim_sticky;
}

/* The first query of delayed work always says no. Later ones nap, so that a polling loop leaves
 * the core to the stream's thread. */
cudaError_t sim_task_query(struct task *task)
{
    bool done = !task || task->done;
    if (!done && task->stream->hurried < task->serial)
        hurry(task);
    else if (!done)
        done = wait_until(task, sim_now() + QUERY_PATIENCE);
    if (sim_sticky)
        return sim_fail(sim_sticky);
    return done ? cudaSuccess : cudaErrorNotReady;
}

static void add_need(struct task *task, struct task *need)
{
    if (!need || need->done)
        return;
    task->needs = sim_grow(task->needs, task->need_count, sizeof(struct task *));
    task->needs[task->need_count++] = need;
    need->references++;
    if (task->kernel_seen < need->kernel_seen)
        task->kernel_seen = need->kernel_seen;
}

static cudaError_t meet_needs(struct task *task)
{
    for (size_t i = 0; i < task->need_count; i++) {
        sim_task_wait(task->needs[i]);
        task_release(task->needs[i]);
    }
    free(task->needs);
    return sim_sticky;
}

cudaError_t sim_wait_for_device(int device)
{
    struct task host = {0};
    for (const struct stream *stream = working; stream; stream = stream->next_working)
        if (device == ANY_DEVICE || stream->device == device)
            add_need(&host, stream->tail);
    return meet_needs(&host);
}

cudaError_t sim_wait_for_kernels(int device)
{
    struct task host = {0};
    for (const struct stream *stream = working; stream; stream = stream->next_working)
        for (struct task *task = stream->head; task && stream->device == device; task = task->next)
            if (task->work && task->work->chain_count)
                add_need(&host, task);
    return meet_needs(&host);
}

static void start(struct task *task)
{
    if (task->starts_after)
        hurry(task->starts_after);
    while (task->starts_after && !task->starts_after->started && !sim_sticky)
        sim_await(&sim_progress, NEVER);
    sim_task_keep(&task->starts_after, NULL);
    task->started = true;
    if (task->work && task->work->launch_order)
        pthread_cond_broadcast(&sim_progress);
}

static void run_head(struct stream *stream)
{
    struct task *task = stream->head;
    while (stream->hurried < task->serial && sim_await(&stream->wake, task->due))
        continue;
    meet_needs(task);
    start(task);
    if (!sim_sticky && task->work) {
        sim_unlock(NULL);
        task->work->run(task->work);
        sim_lock();
    }
    sim_work_release(task->work);
    task->done = true;
    task->finished = sim_now();
    stream->head = task->next;
    if (!stream->head)
        stream->tail = NULL;
    task_release(task);
    pthread_cond_broadcast(&sim_progress);
}

static void *serve(void *argument)
{
    struct stream *stream = argument;
    LOCKED;
    while (stream->head) {
        run_head(stream);
        const int64_t deadline = sim_now() + WORKER_IDLE_TIME;
        while (!stream->head && !stream->destroyed && sim_await(&stream->wake, deadline))
            continue;
    }
    struct stream **link = &working;
    while (*link != stream)
        link = &(*link)->next_working;
    *link = stream->next_working;
    stream->has_worker = false;
    if (stream->destroyed)
        free(stream);
    return NULL;
}

void sim_stream_destroy(struct stream *stream)
{
    stream->destroyed = true;
    if (stream->has_worker)
        pthread_cond_signal(&stream->wake);
    else
        free(stream);
}

static void follow_legacy_rules(struct task *task)
{
    const struct stream *own = task->stream;
    const struct stream *legacy = sim_legacy_stream(own->device);
    if (own != legacy) {
        add_need(task, own->blocking ? legacy->tail : NULL);
        return;
    }
    for (const struct stream *other = working; other; other = other->next_working)
        if (other != own && other->blocking && other->device == own->device)
            add_need(task, other->tail);
}

/* A device's kernels must form one chain, so one serial number says which of them come before. */
static void order_kernel(struct task *task)
{
    struct task **latest = &latest_kernel[task->stream->device];
    for (int i = 0; i < task->work->chain_count; i++) {
        add_need(task, *task->work->chains[i]);
        sim_task_keep(task->work->chains[i], task);
    }
    if (task->work->launch_order) {
        sim_task_keep(&task->starts_after, *task->work->launch_order);
        sim_task_keep(task->work->launch_order, task);
    } else if (*latest && !(*latest)->done && task->kernel_seen < (*latest)->serial) {
        sim_violation("%s launched a kernel that is not ordered after a pending kernel of another "
                      "communicator on device %d",
                      sim_current_call(), task->stream->device);
    }
    task->kernel_seen = task->serial;
    sim_task_keep(latest, task);
}

struct task *sim_enqueue(struct stream *stream, struct work *work, struct task *after)
{
    static uint64_t serial;
    struct task *task = sim_allocate(1, sizeof *task);
    *task = (struct task){.references = 1,
                          .serial = ++serial,
                          .kernel_seen = stream->tail ? stream->tail->kernel_seen : 0,
                          .due = sim_now() + sim_delay(),
                          .stream = stream,
                          .work = work};
    add_need(task, after);
    follow_legacy_rules(task);
    if (work)
        work->references++;
    if (work && work->chain_count)
        order_kernel(task);

    *(stream->tail ? &stream->tail->next : &stream->head) = task;
    stream->tail = task;
    if (!stream->has_worker) {
        stream->has_worker = true;
        stream->next_working = working;
        working = stream;
        pthread_detach(sim_spawn(serve, stream));
    } else if (stream->head == task) {
        pthread_cond_signal(&stream->wake);
    }
    return task;
}
