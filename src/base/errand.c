#include "base/errand.h"

#include "base/buffer.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum errand_state { RUNNING, DONE, ABANDONED };

struct errand {
    errand_work *work;
    void *argument;
    pthread_t thread;
    _Atomic int state; /* publishes the result, and decides which side frees the errand */
    cohort_status status;
    char error[ERROR_CAPACITY];
};

cohort_status thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (code != 0)
        return FAIL(COHORT_ERR_MEMORY,
                    "could not start a thread: %s; check ulimit -u, -s and -v, and a container's "
                    "limit on processes",
                    strerror(code));
    return COHORT_OK;
}

static void *run(void *argument)
{
    struct errand *errand = argument;
    errand->status = errand->work(errand->argument);
    snprintf(errand->error, sizeof errand->error, "%s", error_text());
    if (atomic_exchange(&errand->state, DONE) == ABANDONED)
        free(errand);
    return NULL;
}

cohort_status errand_start(struct errand **errand, errand_work *work, void *argument)
{
    *errand = calloc(1, sizeof **errand);
    if (!*errand)
        return fail_for_memory(sizeof **errand);
    (*errand)->work = work;
    (*errand)->argument = argument;
    const cohort_status status = thread_start(&(*errand)->thread, run, *errand);
    if (status != COHORT_OK) {
        free(*errand);
        *errand = NULL;
    }
    return status;
}

bool errand_is_done(const struct errand *errand)
{
    return atomic_load(&errand->state) == DONE;
}

cohort_status errand_finish(struct errand *errand)
{
    pthread_join(errand->thread, NULL);
    const cohort_status status = errand->status;
    if (status != COHORT_OK)
        error_set("%s", errand->error);
    free(errand);
    return status;
}

bool errand_finish_within(struct errand *errand, double seconds)
{
    const double deadline = clock_seconds() + seconds;
    while (!errand_is_done(errand) && clock_seconds() < deadline)
        clock_sleep(0.0001);
    pthread_detach(errand->thread);
    const bool done = atomic_exchange(&errand->state, ABANDONED) == DONE;
    if (done)
        free(errand);
    return done;
}

cohort_status errand_run(errand_work *work, void *argument, struct waiter *waiter)
{
    struct errand *errand = NULL;
    TRY(errand_start(&errand, work, argument));
    for (struct wait wait = {.yields = true}; !errand_is_done(errand);)
        (void)waiter_pause(waiter, &wait);
    return errand_finish(errand);
}

bool errand_try(errand_work *work, void *argument, double seconds)
{
    struct errand *errand = NULL;
    return errand_start(&errand, work, argument) == COHORT_OK &&
           errand_finish_within(errand, seconds);
}
