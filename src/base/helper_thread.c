#include "base/helper_thread.h"

#include "base/buffer.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum helper_state { RUNNING, DONE, ABANDONED };

struct helper {
    helper_work *work;
    void *argument;
    pthread_t thread;
    _Atomic int state; /* publishes the result, and decides which side frees the helper */
    cohort_status status;
    char error[ERROR_CAPACITY];
};

/* NCCL's start needs 8 MiB, and under `ulimit -s unlimited` the default is only 2. */
static void get_large_stack(pthread_attr_t *attributes)
{
    size_t usual = 0;
    pthread_getattr_default_np(attributes);
    pthread_attr_getstacksize(attributes, &usual);
    pthread_attr_setstacksize(attributes, max_size(usual, 8 << 20));
}

void thread_enlarge_default_stack(void)
{
    pthread_attr_t attributes;
    get_large_stack(&attributes);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

cohort_status thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    get_large_stack(&attributes);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int code = pthread_create(thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    if (code != 0)
        return FAIL(COHORT_ERR_MEMORY,
                    "could not start a thread: %s; check ulimit -u, -s and -v, and a container's "
                    "limit on processes",
                    strerror(code));
    return COHORT_OK;
}

static void *run(void *argument)
{
    struct helper *helper = argument;
    helper->status = helper->work(helper->argument);
    snprintf(helper->error, sizeof helper->error, "%s", error_text());
    if (atomic_exchange(&helper->state, DONE) == ABANDONED)
        free(helper);
    return NULL;
}

cohort_status helper_start(struct helper **helper, helper_work *work, void *argument)
{
    *helper = calloc(1, sizeof **helper);
    if (!*helper)
        return fail_for_memory(sizeof **helper);
    (*helper)->work = work;
    (*helper)->argument = argument;
    const cohort_status status = thread_start(&(*helper)->thread, run, *helper);
    if (status != COHORT_OK) {
        free(*helper);
        *helper = NULL;
    }
    return status;
}

bool helper_is_done(const struct helper *helper)
{
    return atomic_load(&helper->state) == DONE;
}

cohort_status helper_finish(struct helper *helper)
{
    pthread_join(helper->thread, NULL);
    const cohort_status status = helper->status;
    if (status != COHORT_OK)
        error_set("%s", helper->error);
    free(helper);
    return status;
}

bool helper_finish_within(struct helper *helper, double seconds)
{
    const double deadline = clock_seconds() + seconds;
    while (!helper_is_done(helper) && clock_seconds() < deadline)
        clock_sleep(0.0001);
    pthread_detach(helper->thread);
    const bool done = atomic_exchange(&helper->state, ABANDONED) == DONE;
    if (done)
        free(helper);
    return done;
}

cohort_status helper_run(helper_work *work, void *argument, struct waiter *waiter)
{
    struct helper *helper = NULL;
    TRY(helper_start(&helper, work, argument));
    for (struct wait wait = {.yields = true}; !helper_is_done(helper);)
        (void)waiter_pause(waiter, &wait);
    return helper_finish(helper);
}

bool helper_try(helper_work *work, void *argument, double seconds)
{
    struct helper *helper = NULL;
    return helper_start(&helper, work, argument) == COHORT_OK &&
           helper_finish_within(helper, seconds);
}
