#include "pmpi/watch/watcher.h"

#include "base/helper_thread.h"
#include "base/log.h"
#include "pmpi/watch/claims.h"
#include "pmpi/watch/report.h"

#include <math.h>

static const double ticks_per_deadline = 20, shortest_tick = 0.02, longest_tick = 1;
/* A longer gap means that the whole job was suspended, which is nobody's lateness. */
static const double longest_gap = 2;

static struct {
    bool is_running;
    pthread_t thread;
    double warn_after, timeout; /* 0 is never */
    double tick;                /* the same on every rank */
} watcher;

static size_t respond(const struct question *question, uint64_t ticket, union answer *answer)
{
    if (question->topic == ASK_STANDING) {
        standing_describe(&answer->standing, question->context, watcher.tick);
        return standing_bytes(&answer->standing);
    }
    if (question->topic == ASK_MEMBERS)
        search_list_members(question, &answer->members);
    else if (question->topic == ASK_PROCESS)
        answer->process = internal_process_state(layer.world, question->number);
    else
        answer->is_granted = claim_grant(question->number, ticket);
    return sizeof answer->members;
}

/* ---- A wait that has passed a deadline ---- */

/* A rank in MPI_Finalize waits for all others. If they wait for it in turn, it has left too early.
 */
static struct search find_cause(void)
{
    struct search search = search_from(cohort_rank(layer.world));
    if (search.verdict != DEADLOCK || !search.visits[search.origin].standing->is_finalizing)
        return search;
    const int other = search.visits[search.origin].awaits.rank;
    search_free(&search);
    return search_from(other);
}

static void word_report(const struct activity *activity, const struct search *search, bool is_fatal)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "%s on rank %d has waited %.*f s", activity_operation(activity).function->name,
             cohort_rank(layer.world), activity->seconds < 10 ? 1 : 0, activity->seconds);
    hang_report_add(&text, search);
    if (watcher.timeout > 0)
        text_add(
            &text,
            is_fatal
                ? "\n  The timeout of %g s ends the job. Set COHORT_TIMEOUT=0 to wait for ever."
                : "\n  The job ends at %g s. Set COHORT_TIMEOUT=0 to wait for ever.",
            watcher.timeout);
    else
        text_add(&text, "\n  The job goes on, and this warning is not repeated. Set COHORT_TIMEOUT "
                        "to end a job that waits.");
    error_set("%s", buffer);
}

static enum job_claim claim_to_warn(enum verdict verdict)
{
    return verdict == DEADLOCK          ? CLAIM_WARN_OF_DEADLOCK
           : verdict == SOME_ARE_SILENT ? CLAIM_WARN_OF_SILENCE
                                        : CLAIM_WARN_OF_LATENESS;
}

/* Warns, or ends the job. False if it is too soon to tell, or is another rank's turn. */
static bool look_into(const struct activity *activity, bool is_fatal)
{
    if (!claim_for_job(is_fatal ? CLAIM_LAST_SEARCH : CLAIM_SEARCH))
        return false;
    struct search search = find_cause();
    const double allowance =
        search.verdict == NOBODY_IS_LATE ? 1 + longest_transfer_seconds(search.bytes) : 0;
    const bool is_due =
        activity->state == activity->seen_state &&
        activity->seconds >= allowance + (is_fatal ? watcher.timeout : watcher.warn_after);
    if (is_due && claim_for_job(is_fatal ? CLAIM_END : claim_to_warn(search.verdict))) {
        word_report(activity, &search, is_fatal);
        if (is_fatal)
            layer_end_job_on(COHORT_ERR_TIMEOUT);
        log_at(LOG_ERROR, LOG_ERROR, "%s", error_text());
    }
    search_free(&search);
    return is_due;
}

/* A wait that has been explained is looked into again, ever more rarely: it may become a deadlock.
 */
static void check_deadlines(struct activity *activity)
{
    const double seconds = activity->seconds, retry = seconds + fmax(0.5, seconds / 100);
    if (watcher.timeout > 0 && seconds >= activity->next_ending) {
        look_into(activity, true);
        activity->next_ending = retry;
    } else if (watcher.warn_after > 0 && seconds >= activity->next_warning) {
        activity->next_warning = look_into(activity, false) ? 2 * seconds : retry;
    }
}

/* ---- The thread ---- */

static void sample(struct activity *activity, double elapsed)
{
    const uint64_t state = activity->state;
    if (state == activity->seen_state) {
        activity->seconds += elapsed;
        activity->is_asked = true;
        return;
    }
    /* By then the ranks that began to wait at the same time are seen to be waiting. */
    const double earliest = 6 * watcher.tick;
    activity->seen_state = state;
    activity->seconds = 0;
    activity->next_warning = fmax(watcher.warn_after, earliest);
    activity->next_ending = fmax(watcher.timeout, earliest);
}

static void *keep_watch(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "cohort-watcher");
    for (double before = clock_seconds(); !query_is_interrupted();) {
        query_serve(watcher.tick);
        const double now = clock_seconds();
        for (struct activity *each = &first_activity; each; each = each->next)
            sample(each, fmin(now - before, longest_gap));
        before = now;
        for (struct activity *each = &first_activity; each; each = each->next)
            if (each->seen_state & INSIDE)
                check_deadlines(each);
    }
    return NULL;
}

static void read_deadlines(const struct settings *settings)
{
    const bool warns = settings->log >= LOG_WARN &&
                       (settings->timeout == 0 || settings->warn_after < settings->timeout);
    watcher.warn_after = warns ? settings->warn_after : 0;
    watcher.timeout = settings->timeout;
    const double first = watcher.warn_after > 0 ? watcher.warn_after : watcher.timeout;
    watcher.tick =
        first > 0 ? fmax(shortest_tick, fmin(first / ticks_per_deadline, longest_tick)) : INFINITY;
    PMPI_Allreduce(MPI_IN_PLACE, &watcher.tick, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);
}

bool watcher_start(void)
{
    const struct settings *settings = internal_facts(layer.world).settings;
    read_deadlines(settings);
    if (isinf(watcher.tick))
        return false;
    if (query_open(respond) != COHORT_OK) {
        if (cohort_rank(layer.world) == 0)
            log_at(settings->log, LOG_WARN,
                   "hangs will be reported only in the collectives that cohort runs, and in no "
                   "other MPI call: %s",
                   error_text());
        query_close();
        return false;
    }
    layer_end_job_on(thread_start(&watcher.thread, keep_watch, NULL));
    layer_end_job_on(cohort_set(layer.world, "timeout=0 warn_after=0"));
    return watcher.is_running = true;
}

void watcher_stop(void)
{
    if (!watcher.is_running)
        return;
    query_interrupt();
    pthread_join(watcher.thread, NULL);
    query_close();
}
