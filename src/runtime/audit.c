#include "runtime/audit.h"

#include "runtime/bracket.h"
#include "runtime/report.h"

static uint64_t elements_for(const struct call *call, enum side side, int from, int to)
{
    if (!call_connects(call, from, to))
        return 0;
    return call_count(call, side, side == SEND ? to : from);
}

static cohort_status start_counts(struct audit *audit, const cohort_group *group,
                                  const struct call *call)
{
    const int rank = group->layout.rank;
    const size_t size = (size_t)group->layout.size;
    TRY(buffer_reserve(&audit->counts, 3 * size * sizeof(uint64_t)));
    uint64_t *sent = audit->counts.data;
    for (int peer = 0; peer < group->layout.size; peer++) {
        sent[peer] = elements_for(call, SEND, rank, peer);
        sent[2 * size + (size_t)peer] = elements_for(call, RECV, peer, rank);
    }
    return CALL_MPI(MPI_Ialltoall, sent, 1, MPI_UINT64_T, sent + size, 1, MPI_UINT64_T,
                    group->control, &audit->counts_request);
}

cohort_status audit_start(struct audit *audit, cohort_group *group, const struct call *call)
{
    TRY(buffer_reserve(&audit->records, (size_t)group->layout.size * sizeof(struct record)));
    TRY(pending_reserve(&audit->pending, 1));
    struct record *records = audit->records.data;
    records[group->layout.rank] = bracket_record(group, call);
    audit->sequence = group->sequence;
    audit->counts_request = MPI_REQUEST_NULL;
    TRY_MPI(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, records, sizeof *records, MPI_BYTE,
            group->control, pending_next(&audit->pending));
    const bool has_counts = shape_of(call)->is_uneven && group->settings.check == CHECK_ALL;
    return has_counts ? start_counts(audit, group, call) : COHORT_OK;
}

static cohort_status test_counts(struct audit *audit, const cohort_group *group, bool *done)
{
    int arrived = 0;
    TRY_MPI(MPI_Test, &audit->counts_request, &arrived, MPI_STATUS_IGNORE);
    *done = arrived;
    const uint64_t *announced = (uint64_t *)audit->counts.data + group->layout.size;
    const uint64_t *expected = announced + group->layout.size;
    for (int peer = 0; arrived && peer < group->layout.size; peer++)
        if (announced[peer] != expected[peer])
            return report_counts_differ(group, audit->sequence, peer, announced[peer],
                                        expected[peer]);
    return COHORT_OK;
}

cohort_status audit_test(struct audit *audit, cohort_group *group, bool *done)
{
    *done = audit->sequence == 0;
    if (*done)
        return COHORT_OK;
    TRY(pending_test(&audit->pending, &group->waiter, done));
    if (!*done)
        return COHORT_OK;

    /* Uneven counts come first if the calls agree otherwise, since they say more than a total. */
    const struct record *records = audit->records.data;
    bool same_history = true;
    bool same_kind = true;
    for (int rank = 1; rank < group->layout.size; rank++) {
        same_history = same_history && records[rank].signature == records[0].signature;
        same_kind = same_kind && records[rank].label == records[0].label &&
                    records[rank].type_and_root == records[0].type_and_root;
    }
    if (same_kind && audit->counts_request != MPI_REQUEST_NULL)
        TRY(test_counts(audit, group, done));
    if (!*done)
        return COHORT_OK;
    if (!same_history)
        return report_mismatch(group, records);
    if (audit->sequence >
        atomic_load_explicit(&group->roll_call.reached_by_all, memory_order_relaxed))
        atomic_store_explicit(&group->roll_call.reached_by_all, audit->sequence,
                              memory_order_relaxed);
    audit->sequence = 0;
    return COHORT_OK;
}

cohort_status audit_wait(struct audit *audit, cohort_group *group)
{
    for (struct wait wait = {0};;) {
        bool done = false;
        TRY(audit_test(audit, group, &done));
        if (done)
            return COHORT_OK;
        TRY(waiter_pause_in_mpi(&group->waiter, &wait));
    }
}

void audit_free(struct audit *audit)
{
    /* MPI may still write to an unfinished audit's memory. */
    if (audit->sequence == 0) {
        buffer_free(&audit->records);
        buffer_free(&audit->counts);
    }
    pending_free(&audit->pending);
}
