#include "monitor/check/cross_check.h"

#include "core/bracket.h"
#include "monitor/report/report.h"

static uint64_t elements_for(const struct call *call, enum side side, int from, int to)
{
    if (!call_connects(call, from, to))
        return 0;
    return call_count(call, side, side == SEND ? to : from);
}

static uint64_t hash_of_block(int from, int to, uint64_t count)
{
    return record_sign(record_sign(0, (uint64_t)from, (uint64_t)to, count), 0, 0, 0);
}

/* Only a block's receiver learns both of its counts. The balance of all that is sent against all
 * that is expected tells the other ranks to stop as well. */
static cohort_status start_counts(struct audit *audit, const cohort_group *group,
                                  const struct call *call)
{
    const int rank = group->layout.rank;
    const size_t size = (size_t)group->layout.size;
    TRY(buffer_reserve(&audit->counts, (3 * size + 1) * sizeof(uint64_t)));
    uint64_t *sent = audit->counts.data;
    uint64_t *expected = sent + 2 * size;
    uint64_t *balance = sent + 3 * size;
    *balance = 0;
    for (int peer = 0; peer < group->layout.size; peer++) {
        sent[peer] = elements_for(call, SEND, rank, peer);
        expected[peer] = elements_for(call, RECV, peer, rank);
        *balance ^=
            hash_of_block(rank, peer, sent[peer]) ^ hash_of_block(peer, rank, expected[peer]);
    }
    TRY(pending_reserve(&audit->counting, 2));
    TRY_MPI(MPI_Ialltoall, sent, 1, MPI_UINT64_T, sent + size, 1, MPI_UINT64_T, group->control,
            pending_next(&audit->counting));
    return CALL_MPI(MPI_Iallreduce, MPI_IN_PLACE, balance, 1, MPI_UINT64_T, MPI_BXOR,
                    group->control, pending_next(&audit->counting));
}

cohort_status audit_start(struct audit *audit, cohort_group *group, const struct call *call)
{
    TRY(buffer_reserve(&audit->records, (size_t)group->layout.size * sizeof(struct record)));
    TRY(pending_reserve(&audit->pending, 1));
    struct record *records = audit->records.data;
    records[group->layout.rank] = bracket_record(group, call);
    audit->sequence = group->sequence;
    TRY_MPI(MPI_Iallgather, MPI_IN_PLACE, 0, MPI_BYTE, records, sizeof *records, MPI_BYTE,
            group->control, pending_next(&audit->pending));
    audit->has_counts = shape_of(call)->is_uneven && group->settings.check == CHECK_ALL;
    return audit->has_counts ? start_counts(audit, group, call) : COHORT_OK;
}

static cohort_status test_counts(struct audit *audit, cohort_group *group, uint64_t label,
                                 bool *done)
{
    static const double seconds_for_better_report = 3;
    const int size = group->layout.size;
    const uint64_t *announced = (uint64_t *)audit->counts.data + size;
    const uint64_t *expected = announced + size;
    TRY(pending_test(&audit->counting, &group->waiter, done));
    if (!*done || expected[size] == 0)
        return COHORT_OK;
    for (int peer = 0; peer < size; peer++) {
        const struct disputed_block block = {peer, group->layout.rank, announced[peer],
                                             expected[peer]};
        if (block.sent != block.expected)
            return report_counts_differ(group, label, &block);
    }
    /* The receiver may still need this rank's MPI to learn of it. */
    const double until = clock_seconds() + seconds_for_better_report;
    struct wait wait = {0};
    while (group->settings.errors == ERRORS_ABORT && clock_seconds() < until)
        TRY(waiter_pause(&group->waiter, &wait));
    return report_counts_differ(group, label, NULL);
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
    if (same_kind && audit->has_counts)
        TRY(test_counts(audit, group, records[0].label, done));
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
    pending_free(&audit->counting);
}
