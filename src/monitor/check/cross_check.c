#include "monitor/calls.h"
#include "monitor/report/report.h"

#include <sched.h>

/* It is never freed before it has passed, since MPI may still write to it. */
struct cross_check {
    struct record own;
    /* Their XOR over all ranks is 0 if those agree. Each block counts as sent and as expected. */
    struct {
        uint64_t calls, counts;
    } balance;
    MPI_Request request;
    struct cross_check *newer;
    bool has_counts;
    uint64_t counts[]; /* by rank: those sent, and then those expected */
};

/* ---- The reduction ---- */

static void add_counts(struct cross_check *check, const struct call *call, int rank, int size)
{
    uint64_t *sent = check->counts, *expected = sent + size;
    for (int peer = 0; peer < size; peer++) {
        sent[peer] = call_connects(call, rank, peer) ? call_count(call, SEND, peer) : 0;
        expected[peer] = call_connects(call, peer, rank) ? call_count(call, RECV, peer) : 0;
        check->balance.counts ^= hash_term((uint64_t)rank, (uint64_t)peer, sent[peer]) ^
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
    check->balance.calls = hash_in_ring(monitor->signature, layout->rank, layout->size);
    if ((check->has_counts = has_counts))
        add_counts(check, call, layout->rank, layout->size);
    *(checks->oldest ? &checks->newest->newer : &checks->oldest) = check;
    checks->newest = check;
    return CALL_MPI(MPI_Iallreduce, MPI_IN_PLACE, &check->balance, 2, MPI_UINT64_T, MPI_BXOR,
                    monitor->comm, &check->request);
}

/* ---- The details of a disagreement ---- */

/* A rank may never bring its details: it may have failed already, or be held up outside cohort. MPI
 * then keeps the request's memory. A node that has a mismatch of its own to report gives up soon.
 */
static bool ends_in_time(const struct monitor *monitor, int code, MPI_Request *request)
{
    static const double short_patience = 1, long_patience = 20;
    const double start = clock_seconds();
    int done = 0;
    for (; code == MPI_SUCCESS && !done; sched_yield()) {
        const double waited = clock_seconds() - start;
        if (waited > long_patience ||
            (waited > short_patience && recorder_find_mismatch(&monitor->recorder, ALL_PEERS)))
            return false;
        code = PMPI_Test(request, &done, MPI_STATUS_IGNORE);
    }
    return code == MPI_SUCCESS;
}

static MPI_Comm details_comm(const struct monitor *monitor)
{
    return monitor->checks.details != MPI_COMM_NULL ? monitor->checks.details : monitor->comm;
}

/* By rank, or NULL. */
static struct record *gather_records(const struct monitor *monitor, const struct cross_check *check)
{
    struct record *records = calloc((size_t)monitor->layout->size, sizeof *records);
    if (!records)
        return NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    const int code = PMPI_Iallgather(&check->own, sizeof *records, MPI_BYTE, records,
                                     sizeof *records, MPI_BYTE, details_comm(monitor), &request);
    return ends_in_time(monitor, code, &request) ? records : NULL;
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

static cohort_status report_disagreement(struct monitor *monitor, const struct cross_check *check)
{
    struct record *records = gather_records(monitor, check);
    if (!records) {
        TRY(monitor_compare(monitor, ALL_PEERS));
        return report_mismatch(monitor, NULL);
    }
    /* Uneven counts come first if the calls agree otherwise, since they say more than a total. */
    bool is_in_counts = check->has_counts && check->balance.counts;
    for (int rank = 0; is_in_counts && rank < monitor->layout->size; rank++)
        is_in_counts = records[rank].label == check->own.label &&
                       records[rank].type_and_root == check->own.type_and_root;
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
        int has_ended = 0;
        TRY_MPI(MPI_Test, &check->request, &has_ended, MPI_STATUS_IGNORE);
        if (!has_ended)
            return COHORT_OK;
        waiter_note_progress(monitor->waiter);
        if (check->balance.calls || check->balance.counts)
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
