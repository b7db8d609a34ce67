#include "monitor/watchdog/watchdog.h"

#include "base/helper_thread.h"
#include "core/group.h"
#include "monitor/report/processes.h"
#include "monitor/watchdog/deadline.h"

#include <semaphore.h>
#include <time.h>

enum { TICK_NANOSECONDS = 100000000, QUIET_TICKS = 5 };
/* A longer tick means that the whole job was suspended, which is nobody's lateness. */
static const double longest_tick = 1;

_Atomic bool watchdog_is_asleep;

static struct {
    pthread_mutex_t lifetime; /* held while the thread starts or stops */
    pthread_mutex_t lock;
    cohort_group *groups; /* the thread ends when there are none */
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
        const bool has_groups = watchdog.groups != NULL;
        for (cohort_group *group = watchdog.groups; group; group = group->watch.next)
            is_busy = deadline_check(group, elapsed) || is_busy;
        pthread_mutex_unlock(&watchdog.lock);
        if (!has_groups)
            return NULL;

        quiet =
            is_busy || (quiet >= QUIET_TICKS && !atomic_load(&watchdog_is_asleep)) ? 0 : quiet + 1;
        if (quiet <= QUIET_TICKS)
            atomic_store(&watchdog_is_asleep, quiet == QUIET_TICKS);
    }
}

void watchdog_add(cohort_group *group)
{
    pthread_mutex_lock(&watchdog.lifetime);
    pthread_mutex_lock(&watchdog.lock);
    group->watch.is_listed = true;
    group->watch.next = watchdog.groups;
    if (watchdog.groups)
        watchdog.groups->watch.previous = group;
    watchdog.groups = group;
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

static void unlink_group(cohort_group *group)
{
    struct watch *watch = &group->watch;
    pthread_mutex_lock(&watchdog.lock);
    if (watch->is_listed) {
        *(watch->previous ? &watch->previous->watch.next : &watchdog.groups) = watch->next;
        if (watch->next)
            watch->next->watch.previous = watch->previous;
    }
    watch->is_listed = false;
    pthread_mutex_unlock(&watchdog.lock);
}

void watchdog_remove(cohort_group *group)
{
    pthread_mutex_lock(&watchdog.lifetime);
    unlink_group(group);
    if (!watchdog.groups && watchdog.is_running) {
        sem_post(&watchdog.alarm);
        pthread_join(watchdog.thread, NULL);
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

void watch_show_ranks(cohort_group *group, bool shown)
{
    pthread_mutex_lock(&watchdog.lock);
    group->watch.shows_ranks = shown;
    pthread_mutex_unlock(&watchdog.lock);
}

struct nccl_route *watch_take_nccl(cohort_group *group)
{
    pthread_mutex_lock(&watchdog.lock);
    struct nccl_route *route = group->nccl;
    group->nccl = NULL;
    pthread_mutex_unlock(&watchdog.lock);
    stream_watch_stop(&group->watch.streams);
    return route;
}
