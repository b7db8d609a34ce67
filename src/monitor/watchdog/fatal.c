#include "monitor/watchdog/fatal.h"

#include "base/helper_thread.h"
#include "base/library.h"
#include "base/log.h"
#include "launch/launcher.h"
#include "monitor/profile/figures.h"
#include "monitor/report/report.h"

#include <stdio.h>
#include <unistd.h>

static const double flush_seconds = 1;
static const double hook_seconds = 5;
static const double abort_seconds = 2;
/* The launcher kills every rank when one exits, so the rank that reports should go first. */
static const double quiet_seconds = 1;
/* An error from MPI or NCCL may only echo a fault that another node is about to report. */
static const double echo_seconds = 2;
/* Time for the node's waiting ranks to see the notice and start their hooks. */
static const double notice_seconds = 1;
/* When a step is aborted, srun drops the output that is still on its way, such as the report. */
static const double delivery_seconds = 0.5;

struct ending {
    const struct recorder *recorder; /* the world's, or NULL */
    const struct monitor *world;     /* or NULL */
    cohort_fatal_hook *hook;
    void *context;
    cohort_status status;
    int exit_code;
    const char *report;
    bool may_be_echo;
};

static void show_hook(const struct recorder *recorder, enum hook_state state)
{
    if (recorder && recorder->own)
        recorder->own->hook = (int)state;
}

void fatal_set_hook(struct instance_monitor *instance, cohort_fatal_hook *hook, void *context)
{
    instance->hook = (cohort_fatal_hook *)NULL;
    instance->hook_context = context;
    instance->hook = hook;
    show_hook(&instance->world->recorder, hook ? HOOK_SET : HOOK_NONE);
}

static cohort_status flush_output(void *unused)
{
    (void)unused;
    fflush(NULL);
    return COHORT_OK;
}

/* A stuck thread may hold a stream's lock, but that is no reason to lose the output. */
static void flush_output_in_time(void)
{
    struct helper *helper = NULL;
    if (helper_start(&helper, flush_output, NULL) == COHORT_OK)
        helper_finish_within(helper, flush_seconds);
    else
        flush_output(NULL);
}

static cohort_status call_hook(void *argument)
{
    const struct ending *ending = argument;
    ending->hook(ending->status, ending->report, ending->context);
    return flush_output(NULL);
}

/* This rank's exit would cut the other ranks' hooks short. */
static void await_other_hooks(const struct recorder *recorder, double start)
{
    for (int local = 0; recorder && recorder->own && local < recorder->size; local++) {
        const _Atomic int *hook = &recorder_page(recorder, local)->hook;
        while (*hook == HOOK_SET && clock_seconds() < start + notice_seconds)
            clock_sleep(0.01);
        while (*hook == HOOK_RUNNING && clock_seconds() < start + notice_seconds + hook_seconds)
            clock_sleep(0.01);
    }
}

static cohort_status abort_nccl(void *unused)
{
    (void)unused;
    nccl_abort_all();
    return COHORT_OK;
}

static struct {
    int (*init)(void *process, void *info, size_t count);
    int (*abort)(int status, const char *message, void *processes, size_t count);
    bool is_found;
} pmix;

/* The PMIx that MPI has loaded comes first. Open MPI 4 may have it inside one of its components,
 * and some builds rename it there. */
static void find_pmix(void)
{
    static const char *const soname = "libpmix.so.2";
    const struct symbol plain[] = {{"PMIx_Init", &pmix.init}, {"PMIx_Abort", &pmix.abort}};
    const struct symbol renamed[] = {{"OPAL_MCA_PMIX3X_PMIx_Init", &pmix.init},
                                     {"OPAL_MCA_PMIX3X_PMIx_Abort", &pmix.abort}};
    pmix.is_found = launcher_detect().is_slurm && getenv("PMIX_NAMESPACE") &&
                    (library_bind_loaded(renamed, COUNT_OF(renamed)) ||
                     library_bind_loaded(plain, COUNT_OF(plain)) ||
                     library_bind(library_open(&soname, 1, NULL), plain, COUNT_OF(plain)));
}

void fatal_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_pmix);
}

/* srun lets the other nodes run on when all ranks of one node exit within a second, and all other
 * ranks when one exits before MPI has started or after it has ended. PMIx, unlike MPI, may be
 * called from any thread, and started again. */
static cohort_status abort_slurm_step(void *exit_code)
{
    fatal_prepare();
    if (!pmix.is_found)
        return COHORT_OK;
    clock_sleep(delivery_seconds);
    pmix.init(NULL, NULL, 0);
    pmix.abort(*(const int *)exit_code, "cohort ends the job", NULL, 0);
    return COHORT_OK;
}

static void end_other_nodes(int exit_code)
{
    static int kept; /* the helper may outlive this call */
    kept = exit_code;
    helper_try(abort_slurm_step, &kept, abort_seconds);
}

static void print_report(const struct monitor *world, const char *report)
{
    log_at(LOG_ERROR, LOG_ERROR, "%s", report);
    const struct profile *profile = world ? world->instance->profile.data : NULL;
    if (profile)
        screen_print_so_far(profile, identity_of(world, world->layout->rank)->host);
}

static _Noreturn void end(struct ending *ending, bool reports)
{
    const double start = clock_seconds();
    show_hook(ending->recorder, ending->hook ? HOOK_RUNNING : HOOK_NONE);
    if (reports)
        print_report(ending->world, ending->report);
    flush_output_in_time();
    if (ending->hook)
        helper_try(call_hook, ending, hook_seconds);
    show_hook(ending->recorder, HOOK_NONE);
    window_remove_name();
    await_other_hooks(ending->recorder, start);
    clock_sleep((reports ? 0 : quiet_seconds) + (ending->may_be_echo ? echo_seconds : 0));
    helper_try(abort_nccl, NULL, abort_seconds);
    end_other_nodes(ending->exit_code);
    /* Not MPI_Abort, which the watchdog may not call, nor exit, whose handlers may wait. */
    _exit(ending->exit_code);
}

static _Atomic bool is_ending;

static _Noreturn void stay(void)
{
    for (;;)
        clock_sleep(60);
}

static void be_the_only_one(void)
{
    if (atomic_exchange(&is_ending, true))
        stay();
}

void fatal_end_with(struct instance_monitor *instance, cohort_status status, int exit_code,
                    const char *report)
{
    be_the_only_one();
    char copy[ERROR_CAPACITY];
    snprintf(copy, sizeof copy, "%s", report);
    struct ending ending = {.status = status, .exit_code = exit_code, .report = copy};
    if (instance) {
        ending.recorder = &instance->world->recorder;
        ending.world = instance->world;
        ending.hook = instance->hook;
        ending.context = instance->hook_context;
        ending.may_be_echo = instance->world->layout->node_count > 1 &&
                             (status == COHORT_ERR_MPI || status == COHORT_ERR_DEVICE);
    }
    end(&ending,
        !instance || recorder_post(ending.recorder, NOTICE_FATAL, status, exit_code, copy));
}

void fatal_end(struct instance_monitor *instance, cohort_status status, const char *report)
{
    fatal_end_with(instance, status, (int)status, report);
}

void fatal_end_quietly(cohort_status status)
{
    be_the_only_one();
    end(&(struct ending){.status = status, .exit_code = (int)status}, false);
}

void fatal_note_exit(const struct monitor *world, bool is_open, int status)
{
    /* The process must not leave with a status of success while another thread ends the job. */
    if (is_ending)
        stay();
    if (!is_open || world->layout->size == 1)
        return;
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    describe_rank(&text, world, world->layout->rank);
    text_add(&text, " is exiting without %s", world->instance->client->finalize);
    describe_recent_calls(&text, world, world->layout->rank);
    if (!recorder_post(&world->recorder, NOTICE_FATAL, COHORT_ERR_MISMATCH, COHORT_ERR_MISMATCH,
                       buffer))
        return;
    print_report(world, buffer);
    flush_output_in_time();
    if (world->layout->node_count > 1)
        end_other_nodes(status ? status : COHORT_ERR_MISMATCH);
    /* MPICH's launcher would kill the other ranks, and then report this one's success. */
    if (status == 0)
        _exit(COHORT_ERR_MISMATCH);
}
