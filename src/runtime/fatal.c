#include "runtime/fatal.h"

#include "base/errand.h"
#include "base/log.h"

#include <stdio.h>
#include <unistd.h>

static const double flush_seconds = 1;
static const double hook_seconds = 5;
static const double abort_seconds = 2;
/* The launcher kills every rank when one exits, so the rank that reports should go first. */
static const double quiet_seconds = 1;

struct farewell {
    cohort_fatal_hook *hook;
    void *context;
    cohort_status status;
    const char *report;
};

static cohort_status flush_output(void *unused)
{
    (void)unused;
    fflush(NULL);
    return COHORT_OK;
}

static cohort_status call_hook(void *argument)
{
    const struct farewell *farewell = argument;
    farewell->hook(farewell->status, farewell->report, farewell->context);
    return flush_output(NULL);
}

static cohort_status abort_nccl(void *unused)
{
    (void)unused;
    nccl_abort_all();
    return COHORT_OK;
}

static _Noreturn void end(struct farewell *farewell, bool reports)
{
    if (reports)
        log_at(LOG_ERROR, LOG_ERROR, "%s", farewell->report);
    errand_try(flush_output, NULL, flush_seconds);
    if (farewell->hook)
        errand_try(call_hook, farewell, hook_seconds);
    window_remove_name();
    if (!reports)
        clock_sleep(quiet_seconds);
    errand_try(abort_nccl, NULL, abort_seconds);
    /* Not MPI_Abort, which the watchdog may not call, nor exit, whose handlers may wait. */
    _exit((int)farewell->status);
}

static void be_the_only_one(void)
{
    static atomic_flag is_ending = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&is_ending))
        for (;;)
            clock_sleep(60);
}

void fatal_end(struct instance *instance, cohort_status status, const char *report)
{
    be_the_only_one();
    char copy[ERROR_CAPACITY];
    snprintf(copy, sizeof copy, "%s", report);
    struct farewell farewell = {.status = status, .report = copy};
    if (instance) {
        farewell.hook = instance->hook;
        farewell.context = instance->hook_context;
    }
    end(&farewell, !instance || board_claim(&instance->world->board, CLAIM_FATAL_REPORT, 1, 1));
}

void fatal_end_quietly(cohort_status status)
{
    be_the_only_one();
    end(&(struct farewell){.status = status}, false);
}
