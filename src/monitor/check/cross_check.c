#include "monitor/report/report.h"

#include <sched.h>
#include <string.h>

/* The ranks reduce these to their highest and their lowest. Each piece of a rank's call has the top
 * of its signature in front, so that all pieces at one end come from a single rank. */
enum { RECORD_PIECES = sizeof(struct record) / sizeof(uint32_t) };
struct summary {
    int64_t signature, kind; /* the second has the type and the root too */
    int64_t pieces[RECORD_PIECES], rank;
};
enum { SUMMARY_WORDS = sizeof(struct summary) / sizeof(int64_t) };

/* It is never freed before it has passed, since MPI may still write to it. */
struct cross_check {
    struct record own;
    union {
        struct summary summary;
        int64_t words[SUMMARY_WORDS];
    } ends[2];        /* the highest; the lowest, with its bits inverted */
    uint64_t balance; /* 0 if every block of an uneven call is expected as it is sent */
    MPI_Request reducing, balancing;
    struct cross_check *newer;
    bool has_counts;
    uint64_t counts[]; /* by rank: those sent, and then those expected */
};

/* ---- The reduction ---- */

static void summarise(struct cross_check *check, int rank)
{
    const struct record *own = &check->own;
    const int64_t key = (int64_t)(own->signature & ~(uint64_t)UINT32_MAX);
    struct summary *summary = &check->ends[0].summary;
    *summary = (struct summary){(int64_t)own->signature,
                                (int64_t)hash_words(own->label, own->type_and_root, 0, 0),
                                .rank = key | rank};
    uint32_t pieces[RECORD_PIECES];
    memcpy(pieces, own, sizeof pieces);
    for (int i = 0; i < RECORD_PIECES; i++)
        summary->pieces[i] = key | pieces[i];
    for (int i = 0; i < SUMMARY_WORDS; i++)
        check->ends[1].words[i] = ~check->ends[0].words[i];
}

static void add_counts(struct cross_check *check, const struct call *call, int rank, int size)
{
    uint64_t *sent = check->counts, *expected = sent + size;
    for (int peer = 0; peer < size; peer++) {
        sent[peer] = call_count_with(call, SEND, rank, peer);
        expected[peer] = call_count_with(call, RECV, rank, peer);
        check->balance ^= hash_term((uint64_t)rank, (uint64_t)peer, sent[peer]) ^
                          hash_term((uint64_t)peer, (uint64_t)rank, expected[peer]);
    }
}

cohort_status cross_check_start(struct monitor *monitor, const struct call *call)
{
    const struct layout *layout = monitor->layout;
    struct cross_checks *checks = &monitor->checks;
    checks->is_due = monitor->settings->check == CHECK_ALL;
    checks->follows_refusal = false;
    const bool has_counts = shape_of(call)->is_uneven && checks->is_due;
    struct cross_check *check =
        allocate(1, sizeof *check + (has_counts ? 2 * (size_t)layout->size * sizeof(uint64_t) : 0));
    if (!check)
        return COHORT_ERR_MEMORY;
    recorder_read(&monitor->recorder, monitor->recorder.rank, monitor->sequence, &check->own);
    summarise(check, layout->rank);
    *(checks->oldest ? &checks->newest->newer : &checks->oldest) = check;
    checks->newest = check;
    check->balancing = MPI_REQUEST_NULL;
    TRY_MPI(MPI_Iallreduce, MPI_IN_PLACE, check->ends, 2 * SUMMARY_WORDS, MPI_INT64_T, MPI_MAX,
            monitor->comm, &check->reducing);
    if (!(check->has_counts = has_counts))
        return COHORT_OK;
    add_counts(check, call, layout->rank, layout->size);
    return CALL_MPI(MPI_Iallreduce, MPI_IN_PLACE, &check->balance, 1, MPI_UINT64_T, MPI_BXOR,
                    monitor->comm, &check->balancing);
}

/* ---- The details of a disagreement ---- */

/* A rank may be slow to bring its details, or never bring them: it may have failed already, or be
 * outside cohort. MPI then keeps the request's memory. */
static bool ends_in_time(const struct monitor *monitor, int code, MPI_Request *request)
{
    const double until = clock_seconds() + 1 + 1e-4 * monitor->layout->size;
    int done = 0;
    for (; code == MPI_SUCCESS && !done && clock_seconds() < until; sched_yield())
        code = PMPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done && code == MPI_SUCCESS;
}

static MPI_Comm details_comm(const struct monitor *monitor)
{
    return monitor->checks.details != MPI_COMM_NULL ? monitor->checks.details : monitor->comm;
}

/* If the ranks' records do not all come in time, the report has only the two that the reduction has
 * brought. */
static cohort_status report_calls(const struct monitor *monitor, const struct cross_check *check)
{
    const size_t size = (size_t)monitor->layout->size;
    struct record *records = calloc(size, sizeof *records);
    MPI_Request request = MPI_REQUEST_NULL;
    if (records &&
        !ends_in_time(monitor,
                      PMPI_Iallgather(&check->own, sizeof *records, MPI_BYTE, records,
                                      sizeof *records, MPI_BYTE, details_comm(monitor), &request),
                      &request)) {
        records = calloc(size, sizeof *records);
        for (int end = 0; records && end < 2; end++) {
            const struct summary *summary = &check->ends[end].summary;
            const int64_t inversion = -end;
            uint32_t pieces[RECORD_PIECES];
            for (int i = 0; i < RECORD_PIECES; i++)
                pieces[i] = (uint32_t)(summary->pieces[i] ^ inversion);
            memcpy(&records[(uint32_t)(summary->rank ^ inversion)], pieces, sizeof pieces);
        }
    }
    const cohort_status status = report_mismatch(monitor, records);
    free(records);
    return status;
}

/* Only a block's receiver learns both of its counts. */
static cohort_status report_counts(struct monitor *monitor, const struct cross_check *check)
{
    static const double seconds_for_better_report = 3;
    const int size = monitor->layout->size;
    const uint64_t *expected = check->counts + size;
    uint64_t *announced = calloc((size_t)size, sizeof *announced);
    MPI_Request request = MPI_REQUEST_NULL;
    struct disputed_block block = {.receiver = monitor->layout->rank};
    if (announced && ends_in_time(monitor,
                                  PMPI_Ialltoall(check->counts, 1, MPI_UINT64_T, announced, 1,
                                                 MPI_UINT64_T, details_comm(monitor), &request),
                                  &request)) {
        for (int peer = 0; peer < size && block.sent == block.expected; peer++)
            block = (struct disputed_block){peer, block.receiver, announced[peer], expected[peer]};
        free(announced);
    }
    if (block.sent != block.expected)
        return report_counts_differ(monitor, check->own.label, &block);
    /* The receiver may still need this rank's MPI to learn of it. */
    const double until = clock_seconds() + seconds_for_better_report;
    struct wait wait = {0};
    while (monitor->settings->errors == ERRORS_ABORT && clock_seconds() < until)
        TRY(waiter_pause(monitor->waiter, &wait));
    return report_counts_differ(monitor, check->own.label, NULL);
}

/* ---- Waiting ---- */

static cohort_status test(struct monitor *monitor, struct cross_check *check, int *done)
{
    const struct summary *highest = &check->ends[0].summary, *lowest = &check->ends[1].summary;
    TRY_MPI(MPI_Test, &check->reducing, done, MPI_STATUS_IGNORE);
    /* Uneven counts come first if the calls agree otherwise, since they say more than a total. */
    if (*done && check->has_counts && highest->kind == ~lowest->kind) {
        TRY_MPI(MPI_Test, &check->balancing, done, MPI_STATUS_IGNORE);
        if (*done && check->balance)
            return report_counts(monitor, check);
    }
    return *done && highest->signature != ~lowest->signature ? report_calls(monitor, check)
                                                             : COHORT_OK;
}

cohort_status cross_check_test(struct monitor *monitor, uint64_t sequence, bool *done)
{
    struct cross_checks *checks = &monitor->checks;
    *done = false;
    while (checks->oldest && label_sequence(checks->oldest->own.label) <= sequence) {
        struct cross_check *check = checks->oldest;
        int has_passed = 0;
        TRY(test(monitor, check, &has_passed));
        if (!has_passed)
            return COHORT_OK;
        waiter_note_progress(monitor->waiter);
        atomic_store_explicit(&checks->passed, label_sequence(check->own.label),
                              memory_order_relaxed);
        checks->oldest = check->newer;
        free(check);
    }
    *done = true;
    return COHORT_OK;
}

cohort_status cross_check_wait(struct monitor *monitor)
{
    for (struct wait wait = {0};;) {
        bool done = false;
        TRY(cross_check_test(monitor, UINT64_MAX, &done));
        if (done)
            return COHORT_OK;
        TRY(waiter_pause_in_mpi(monitor->waiter, &wait));
    }
}

cohort_status cross_check_run(struct monitor *monitor, const struct call *call)
{
    const bool waits = call->when.kind != WHEN_LATER || monitor->checks.follows_refusal;
    TRY(cross_check_start(monitor, call));
    return waits ? cross_check_wait(monitor) : COHORT_OK;
}
