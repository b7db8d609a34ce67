#include "monitor/watchdog/stream_watch.h"

#include "base/helper_thread.h"

#include <string.h>

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct stream_watch *asked;
    bool is_running;
    pthread_t thread;
} poller = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* Under the lock, which it gives up meanwhile. */
static void answer(struct stream_watch *watch)
{
    pthread_mutex_unlock(&poller.lock);
    watch->status = nccl_poll(watch->route, &watch->answer);
    watch->error = watch->status == COHORT_OK ? NULL : strdup(error_text());
    pthread_mutex_lock(&poller.lock);
    watch->poll = POLL_ANSWERED;
    pthread_cond_broadcast(&poller.changed);
}

static void *serve(void *unused)
{
    (void)unused;
    pthread_mutex_lock(&poller.lock);
    while (poller.is_running) {
        struct stream_watch *watch = poller.asked;
        poller.asked = NULL;
        if (!watch)
            pthread_cond_wait(&poller.changed, &poller.lock);
        for (struct stream_watch *next = NULL; watch; watch = next) {
            next = watch->next_asked;
            answer(watch);
        }
    }
    pthread_mutex_unlock(&poller.lock);
    return NULL;
}

/* Under the lock. If no thread can be had, the next tick tries again. */
static void ask(struct stream_watch *watch, struct nccl_route *route, uint64_t calls)
{
    if (!poller.is_running && thread_start(&poller.thread, serve, NULL) != COHORT_OK)
        return;
    poller.is_running = true;
    watch->poll = POLL_ASKED;
    watch->route = route;
    watch->calls_asked = calls;
    watch->next_asked = poller.asked;
    poller.asked = watch;
    pthread_cond_broadcast(&poller.changed);
}

/* Under the lock. */
static void forget_answer(struct stream_watch *watch)
{
    free(watch->error);
    watch->error = NULL;
    watch->poll = POLL_NONE;
}

cohort_status stream_watch_update(struct stream_watch *watch, struct nccl_route *route,
                                  uint64_t calls, struct backlog *backlog)
{
    const struct backlog tickets = nccl_ticket_backlog(route);
    backlog->finished += tickets.finished - watch->tickets.finished;
    backlog->pending += tickets.pending;
    watch->tickets = tickets;

    cohort_status status = COHORT_OK;
    pthread_mutex_lock(&poller.lock);
    if (watch->poll == POLL_ANSWERED) {
        backlog->finished += watch->answer.completed - watch->progress.completed;
        watch->progress = watch->answer;
        watch->calls_covered = watch->calls_asked;
        if (watch->status != COHORT_OK)
            status = FAIL(watch->status, "%s", watch->error ? watch->error : "out of memory");
        forget_answer(watch);
    }
    pthread_mutex_unlock(&poller.lock);
    backlog->pending +=
        watch->progress.launched - watch->progress.completed + calls - watch->calls_covered;
    return status;
}

void stream_watch_renew(struct stream_watch *watch, struct nccl_route *route, uint64_t calls,
                        struct backlog backlog)
{
    /* A lone ticket holds up nothing, so blocking calls alone need no poller. */
    const bool needs_poll = stream_watch_is_waiting(watch, calls) || watch->progress.has_graphs ||
                            (watch->tickets.pending > 0 && backlog.pending > 1);
    pthread_mutex_lock(&poller.lock);
    if (needs_poll && watch->poll == POLL_NONE)
        ask(watch, route, calls);
    pthread_mutex_unlock(&poller.lock);
}

void stream_watch_stop(struct stream_watch *watch)
{
    pthread_mutex_lock(&poller.lock);
    while (watch->poll == POLL_ASKED)
        pthread_cond_wait(&poller.changed, &poller.lock);
    forget_answer(watch);
    pthread_mutex_unlock(&poller.lock);
}

void stream_watch_end_poller(void)
{
    pthread_mutex_lock(&poller.lock);
    const bool was_running = poller.is_running;
    poller.is_running = false;
    pthread_cond_broadcast(&poller.changed);
    pthread_mutex_unlock(&poller.lock);
    if (was_running)
        pthread_join(poller.thread, NULL);
}
