#include "monitor/watchdog/watchdog.h"

#include "base/helper_thread.h"
#include "monitor/monitor.h"
#include "monitor/report/processes.h"

#include <semaphore.h>
#include <time.h>

enum { TICK_NANOSECONDS = 100000000, QUIET_TICKS = 5 };
/* A longer tick means that the whole job was suspended, which is nobody's lateness. */
static const double longest_tick = 1;

_Atomic bool watchdog_is_asleep;

static struct {
    pthread_mutex_t lifetime; /* held while the thread starts or stops */
    pthread_mutex_t lock;
    struct monitor *monitors; /* the thread ends when there are none */
    bool is_running;
    pthread_t thread;
    sem_t alarm;
} watchdog = {.lifetime = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};

void watchdog_wake(void)
{
    if (atomic_exchange(&watchdog_is_asleep, false))
        sem_post(&watchdog.alarm);
}

static void sleep_one_tick(void)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += TICK_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    sem_timedwait(&watchdog.alarm, &until);
}

static void *keep_watch(void *unused)
{
    (void)unused;
    double before = clock_seconds();
    struct backlog backlog = {0};
    for (int quiet = 0;;) {
        if (quiet > QUIET_TICKS && atomic_load(&watchdog_is_asleep)) {
            sem_wait(&watchdog.alarm);
            before = clock_seconds();
        } else {
            sleep_one_tick();
        }
        const double now = clock_seconds();
        const double elapsed = now - before < longest_tick ? now - before : longest_tick;
        before = now;

        bool is_busy = false;
        pthread_mutex_lock(&watchdog.lock);
        const bool has_monitors = watchdog.monitors != NULL;
        backlog.pending = 0;
        for (struct monitor *monitor = watchdog.monitors; monitor; monitor = monitor->watch.next)
            deadline_poll_streams(monitor, &backlog);
        for (struct monitor *monitor = watchdog.monitors; monitor; monitor = monitor->watch.next)
            is_busy = deadline_check(monitor, elapsed, backlog) || is_busy;
        pthread_mutex_unlock(&watchdog.lock);
        if (!has_monitors)
            return NULL;

        quiet =
            is_busy || (quiet >= QUIET_TICKS && !atomic_load(&watchdog_is_asleep)) ? 0 : quiet + 1;
        if (quiet <= QUIET_TICKS)
            atomic_store(&watchdog_is_asleep, quiet == QUIET_TICKS);
    }
}

void watchdog_add(struct monitor *monitor)
{
    pthread_mutex_lock(&watchdog.lifetime);
    pthread_mutex_lock(&watchdog.lock);
    monitor->watch.is_listed = true;
    monitor->watch.next = watchdog.monitors;
    if (watchdog.monitors)
        watchdog.monitors->watch.previous = monitor;
    watchdog.monitors = monitor;
    pthread_mutex_unlock(&watchdog.lock);
    pthread_mutex_unlock(&watchdog.lifetime);
}

cohort_status watchdog_start(void)
{
    cohort_status status = COHORT_OK;
    pthread_mutex_lock(&watchdog.lifetime);
    if (!watchdog.is_running) {
        sem_init(&watchdog.alarm, 0, 0);
        status = thread_start(&watchdog.thread, keep_watch, NULL);
        watchdog.is_running = status == COHORT_OK;
    }
    pthread_mutex_unlock(&watchdog.lifetime);
    return status;
}

void watchdog_remove(struct monitor *monitor)
{
    struct watch *watch = &monitor->watch;
    pthread_mutex_lock(&watchdog.lifetime);
    pthread_mutex_lock(&watchdog.lock);
    if (watch->is_listed) {
        *(watch->previous ? &watch->previous->watch.next : &watchdog.monitors) = watch->next;
        if (watch->next)
            watch->next->watch.previous = watch->previous;
    }
    watch->is_listed = false;
    pthread_mutex_unlock(&watchdog.lock);
    if (!watchdog.monitors && watchdog.is_running) {
        sem_post(&watchdog.alarm);
        pthread_join(watchdog.thread, NULL);
        stream_watch_end_poller();
        atomic_store(&watchdog_is_asleep, false);
        sem_destroy(&watchdog.alarm);
        watchdog.is_running = false;
    }
    pthread_mutex_unlock(&watchdog.lifetime);
}

void watchdog_show_joining(bool is_joining)
{
    pthread_mutex_lock(&watchdog.lifetime);
    if (watchdog.is_running)
        pthread_setname_np(watchdog.thread, is_joining ? JOINING_THREAD : "cohort-watchdog");
    pthread_mutex_unlock(&watchdog.lifetime);
}

void watchdog_pause(void)
{
    pthread_mutex_lock(&watchdog.lock);
}

void watchdog_resume(void)
{
    pthread_mutex_unlock(&watchdog.lock);
}

void watch_nccl(struct monitor *monitor, struct nccl_route *route)
{
    pthread_mutex_lock(&watchdog.lock);
    monitor->watch.nccl = route;
    pthread_mutex_unlock(&watchdog.lock);
    if (!route)
        stream_watch_stop(&monitor->watch.streams);
}
