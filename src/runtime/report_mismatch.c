#include "runtime/report.h"

#include <inttypes.h>

enum { MOST_CALLS_SHOWN = 4 };
/* The first two ranks to arrive do not show which of them is the odd one. */
static const double seconds_for_stragglers = 1;

static const char advice[] =
    "\n  Every rank of a group must make the same collective calls, in the same order.";

typedef bool likeness(const struct record *a, const struct record *b);

static bool same_history(const struct record *a, const struct record *b)
{
    return a->signature == b->signature;
}

/* Marks the ranks like `model`, and counts them. */
static int choose_like(bool *chosen, const struct record *records, int size, int model,
                       likeness *alike)
{
    int count = 0;
    for (int rank = 0; rank < size; rank++) {
        chosen[rank] = records[rank].label && alike(&records[rank], &records[model]);
        count += chosen[rank];
    }
    return count;
}

/* The lowest rank of each sort, the commonest sort first. Returns how many sorts there are. */
static int find_sorts(int *models, bool *chosen, const struct record *records, int size,
                      likeness *alike)
{
    int sorts = 0;
    int most = 0;
    for (int rank = 0; rank < size && sorts < MOST_CALLS_SHOWN; rank++) {
        bool is_new = records[rank].label != 0;
        for (int i = 0; i < sorts; i++)
            is_new = is_new && !alike(&records[rank], &records[models[i]]);
        if (!is_new)
            continue;
        models[sorts++] = rank;
        const int count = choose_like(chosen, records, size, rank, alike);
        if (count > most) {
            most = count;
            models[sorts - 1] = models[0];
            models[0] = rank;
        }
    }
    return sorts;
}

static void describe_sorts(struct text *text, const cohort_group *group,
                           const struct record *records, bool *chosen)
{
    const int size = group->layout.size;
    int models[MOST_CALLS_SHOWN] = {0};
    likeness *alike = record_same_call;
    int sorts = find_sorts(models, chosen, records, size, alike);
    const bool is_earlier = sorts < 2;
    if (is_earlier)
        sorts = find_sorts(models, chosen, records, size, alike = same_history);

    for (int i = 1; i <= sorts; i++) {
        const int model = models[i % sorts];
        text_add(text, i < sorts ? "\n  odd:     " : "\n  others:  ");
        if (choose_like(chosen, records, size, model, alike) == 1)
            describe_rank(text, group, model);
        else
            text_add_ranks(text, chosen, size);
        text_add(text, is_earlier ? ", before " : " called ");
        record_describe(text, &records[model]);
        if (label_kind(records[model].label) == CALL_FREE)
            describe_presence(text, group, model);
    }
    for (int i = 1; i <= sorts && i <= 2; i++)
        describe_recent_calls(text, group, models[i % sorts]);
    text_add(text, "%s", advice);
    if (is_earlier && group->settings.check == CHECK_NODE)
        text_add(text, "\n  Set COHORT_CHECK=all to stop at the call that differs.");
}

cohort_status report_mismatch(const cohort_group *group, const struct record *records)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "mismatch: the ranks made different calls");
    bool *chosen = calloc((size_t)group->layout.size, sizeof *chosen);
    if (chosen && records)
        describe_sorts(&text, group, records, chosen);
    free(chosen);
    return FAIL(COHORT_ERR_MISMATCH, "%s", buffer);
}

cohort_status report_mismatch_on_board(const cohort_group *group, uint64_t sequence)
{
    const struct board *board = &group->board;
    struct record *records = calloc((size_t)group->layout.size, sizeof *records);
    const double deadline = clock_seconds() + seconds_for_stragglers;
    for (int local = 0; records && local < board->size; local++) {
        while (board_published(board, local) < sequence && clock_seconds() < deadline)
            clock_sleep(0.001);
        struct record record;
        if (board_read(board, local, sequence, &record))
            records[group->layout.local_ranks[local]] = record;
    }
    const cohort_status status = report_mismatch(group, records);
    free(records);
    return status;
}

cohort_status report_counts_differ(const cohort_group *group, uint64_t sequence, int sender,
                                   uint64_t sent, uint64_t expected)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "mismatch: the counts of call #%" PRIu64 " differ\n  ", sequence);
    describe_rank(&text, group, sender);
    text_add(&text, " sends %" PRIu64 " elements\n  ", sent);
    describe_rank(&text, group, group->layout.rank);
    text_add(&text, " expects %" PRIu64 " from it", expected);
    describe_recent_calls(&text, group, group->layout.rank);
    return FAIL(COHORT_ERR_MISMATCH, "%s", buffer);
}
