#include "monitor/report/report.h"

#include <sched.h>

/* What the ranks reduce. They agree if both ends have one signature, and the balance is 0. */
struct summary {
    struct signed_call {
        struct record record;
        uint64_t rank;
    } lowest, highest; /* by signature */
    uint64_t balance;  /* of an uneven call: each block counts once as sent and once as expected */
};

/* It is never freed before it has passed, since MPI may still write to it. */
struct cross_check {
    struct record own;
    struct summary summary;
    MPI_Request request;
    struct cross_check *newer;
    bool has_counts;
    uint64_t counts[]; /* by rank: those sent, and then those expected */
};

/* ---- The reduction ---- */

static bool is_lower(const struct signed_call *a, const struct signed_call *b)
{
    const uint64_t left = a->record.signature, right = b->record.signature;
    return left < right || (left == right && a->rank < b->rank);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI fixes the signature. */
static void merge_summaries(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    (void)type;
    const struct summary *from = in;
    for (struct summary *to = in_out, *end = to + *count; to < end; to++, from++) {
        if (is_lower(&from->lowest, &to->lowest))
            to->lowest = from->lowest;
        if (is_lower(&to->highest, &from->highest))
            to->highest = from->highest;
        to->balance ^= from->balance;
    }
}

static MPI_Datatype summary_type;
static MPI_Op merge_op;

static void define_reduction(void)
{
    PMPI_Type_contiguous(sizeof(struct summary) / sizeof(uint64_t), MPI_UINT64_T, &summary_type);
    PMPI_Type_commit(&summary_type);
    PMPI_Op_create(merge_summaries, 1, &merge_op);
}

static void add_counts(struct cross_check *check, const struct call *call, int rank, int size)
{
    uint64_t *sent = check->counts, *expected = sent + size;
    for (int peer = 0; peer < size; peer++) {
        sent[peer] = call_connects(call, rank, peer) ? call_count(call, SEND, peer) : 0;
        expected[peer] = call_connects(call, peer, rank) ? call_count(call, RECV, peer) : 0;
        check->summary.balance ^= hash_term((uint64_t)rank, (uint64_t)peer, sent[peer]) ^
                                  hash_term((uint64_t)peer, (uint64_t)rank, expected[peer]);
    }
}

cohort_status cross_check_start(struct monitor *monitor, const struct call *call)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, define_reduction);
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
    check->summary.lowest = check->summary.highest =
        (struct signed_call){check->own, (uint64_t)layout->rank};
    if ((check->has_counts = has_counts))
        add_counts(check, call, layout->rank, layout->size);
    *(checks->oldest ? &checks->newest->newer : &checks->oldest) = check;
    checks->newest = check;
    return CALL_MPI(MPI_Iallreduce, MPI_IN_PLACE, &check->summary, 1, summary_type, merge_op,
                    monitor->comm, &check->request);
}

/* ---- The details of a disagreement ---- */

/* A rank may never bring its details: it may have failed already, or be outside cohort. Then MPI
 * keeps the request's memory. */
static bool ends_soon(const struct monitor *monitor, int code, MPI_Request *request)
{
    const double until = clock_seconds() + 2 + 1e-4 * monitor->layout->size;
    int done = 0;
    for (; code == MPI_SUCCESS && !done && clock_seconds() < until; sched_yield())
        code = PMPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done && code == MPI_SUCCESS;
}

static MPI_Comm details_comm(const struct monitor *monitor)
{
    return monitor->checks.details != MPI_COMM_NULL ? monitor->checks.details : monitor->comm;
}

/* By rank, or NULL. Failing all ranks' records, it has the two that the reduction has brought. */
static struct record *gather_records(const struct monitor *monitor, const struct cross_check *check)
{
    const size_t size = (size_t)monitor->layout->size;
    struct record *records = calloc(size, sizeof *records);
    MPI_Request request = MPI_REQUEST_NULL;
    if (!records ||
        ends_soon(monitor,
                  PMPI_Iallgather(&check->own, sizeof *records, MPI_BYTE, records, sizeof *records,
                                  MPI_BYTE, details_comm(monitor), &request),
                  &request))
        return records;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): MPI keeps the first. */
    if ((records = calloc(size, sizeof *records))) {
        records[check->summary.lowest.rank] = check->summary.lowest.record;
        records[check->summary.highest.rank] = check->summary.highest.record;
    }
    return records;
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
    if (announced && ends_soon(monitor,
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

static cohort_status report_disagreement(struct monitor *monitor, const struct cross_check *check)
{
    struct record *records = gather_records(monitor, check);
    /* Uneven counts come first if the calls agree otherwise, since they say more than a total. */
    bool is_in_counts = check->has_counts && check->summary.balance != 0;
    for (int rank = 0; records && is_in_counts && rank < monitor->layout->size; rank++)
        is_in_counts =
            !records[rank].label || (records[rank].label == check->own.label &&
                                     records[rank].type_and_root == check->own.type_and_root);
    const cohort_status status =
        is_in_counts ? report_counts(monitor, check) : report_mismatch(monitor, records);
    free(records);
    return status;
}

/* ---- Waiting ---- */

cohort_status cross_check_test(struct monitor *monitor, uint64_t sequence, bool *done)
{
    struct cross_checks *checks = &monitor->checks;
    *done = false;
    while (checks->oldest && label_sequence(checks->oldest->own.label) <= sequence) {
        struct cross_check *check = checks->oldest;
        const struct summary *summary = &check->summary;
        int has_ended = 0;
        TRY_MPI(MPI_Test, &check->request, &has_ended, MPI_STATUS_IGNORE);
        if (!has_ended)
            return COHORT_OK;
        waiter_note_progress(monitor->waiter);
        if (summary->lowest.record.signature != summary->highest.record.signature ||
            summary->balance)
            return report_disagreement(monitor, check);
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
