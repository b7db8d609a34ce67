/* Threads as the ranks on one recorder, since ThreadSanitizer does not see across processes. */
#include "monitor/check/recorder.h"
#include "races/job.h"

#include <sched.h>
#include <string.h>

enum { RANKS = 4, CALLS = 40 * RECORDER_HISTORY, ODD_RANK = 2, CLAIMS = 500 };

static struct recorder_page pages[RANKS];

static struct recorder recorder_of(int rank)
{
    return (struct recorder){
        .window = {.base = (char *)pages, .stride = sizeof *pages, .parts = RANKS},
        .own = &pages[rank],
        .next = &pages[(rank + 1) % RANKS],
        .rank = rank,
        .size = RANKS};
}

static void on_a_new_recorder(void (*body)(int rank))
{
    memset(pages, 0, sizeof pages);
    run_threads(RANKS, body);
}

/* Every word tells its call, so a torn record shows. */
static struct record numbered_record(uint64_t sequence)
{
    return (struct record){.label = label_make(CALL_BARRIER, sequence),
                           .count = 3 * sequence,
                           .type_and_root = 5 * sequence,
                           .signature = 7 * sequence};
}

/* ---- Records ---- */

/* A record is all atomics, in which the sanitizer sees no race whatever their order. This plain
 * memory is written before a record and read after it, and so shows a missing order. */
static uint64_t witnesses[RANKS][CALLS + 1];

static void look_at(const struct recorder *recorder, int peer)
{
    const uint64_t latest = recorder_published(recorder, peer);
    EXPECT(witnesses[peer][latest] == latest);
    /* The oldest records are those that the peer is about to overwrite. */
    static const uint64_t ages[] = {0, RECORDER_HISTORY - 2, RECORDER_HISTORY - 1,
                                    RECORDER_HISTORY};
    for (size_t i = 0; i < sizeof ages / sizeof *ages && ages[i] < latest; i++) {
        const struct record wanted = numbered_record(latest - ages[i]);
        struct record record;
        if (recorder_read(recorder, peer, latest - ages[i], &record))
            EXPECT(record_same_call(&record, &wanted) && record.signature == wanted.signature);
        else
            EXPECT(ages[i] > 0 || recorder_published(recorder, peer) > latest);
    }
}

static void records_are_whole_and_equal_calls_never_differ(int rank)
{
    const struct recorder recorder = recorder_of(rank);
    for (uint64_t sequence = 1; sequence <= CALLS; sequence++) {
        const struct record record = numbered_record(sequence);
        witnesses[rank][sequence] = sequence;
        recorder_publish(&recorder, &record);
        look_at(&recorder, (rank + 1 + (int)(sequence % (RANKS - 1))) % RANKS);
        EXPECT(recorder_find_mismatch(&recorder, RANKS) == 0);
    }
    while (recorder_published(&recorder, (rank + 1) % RANKS) < CALLS)
        sched_yield();
    look_at(&recorder, (rank + 1) % RANKS);
}

static void every_rank_finds_the_first_call_that_differs(int rank)
{
    enum { FIRST_ODD = CALLS - RECORDER_HISTORY / 2 };
    const struct recorder recorder = recorder_of(rank);
    uint64_t found = 0;
    for (uint64_t sequence = 1; sequence <= CALLS; sequence++) {
        struct record record = numbered_record(sequence);
        record.signature += rank == ODD_RANK && sequence >= FIRST_ODD;
        recorder_publish(&recorder, &record);
        found = recorder_find_mismatch(&recorder, RANKS);
        EXPECT(found == 0 || found == FIRST_ODD);
    }
    for (; !found; sched_yield())
        found = recorder_find_mismatch(&recorder, RANKS);
    EXPECT(found == FIRST_ODD);
}

/* ---- Claims and notices ---- */

/* Relaxed, so that they order nothing for the sanitizer. */
static _Atomic int claim_winners[CLAIMS + 1], notice_winners[NOTICE_COUNT];

static void claim_in_turn(int rank)
{
    const struct recorder recorder = recorder_of(rank);
    for (uint64_t value = 1; value <= CLAIMS; value++, sched_yield())
        if (recorder_claim(&recorder, CLAIM_WARNING, value, value))
            atomic_fetch_add_explicit(&claim_winners[value], 1, memory_order_relaxed);
}

static void post_and_read_notices(int rank)
{
    static const cohort_status statuses[RANKS] = {COHORT_ERR_MISMATCH, COHORT_ERR_TIMEOUT,
                                                  COHORT_ERR_MPI, COHORT_ERR_DEVICE};
    const struct recorder recorder = recorder_of(rank);
    for (enum notice_kind kind = 0; kind < NOTICE_COUNT; kind++) {
        /* Rank 0 only reads, as a watchdog does. */
        if (rank > 0 &&
            recorder_post(&recorder, kind, statuses[rank], 1, cohort_status_name(statuses[rank])))
            atomic_fetch_add_explicit(&notice_winners[kind], 1, memory_order_relaxed);
        const struct notice *notice = NULL;
        while (!(notice = recorder_notice(&recorder, kind)))
            sched_yield();
        EXPECT(notice->time > 0 && strcmp(notice->report, cohort_status_name(notice->status)) == 0);
    }
}

int main(void)
{
    on_a_new_recorder(records_are_whole_and_equal_calls_never_differ);
    on_a_new_recorder(every_rank_finds_the_first_call_that_differs);
    on_a_new_recorder(claim_in_turn);
    for (int value = 1; value <= CLAIMS; value++)
        EXPECT(claim_winners[value] == 1);
    on_a_new_recorder(post_and_read_notices);
    for (int kind = 0; kind < NOTICE_COUNT; kind++)
        EXPECT(notice_winners[kind] == 1);
    return 0;
}
