#include "monitor/report/report.h"

#include <inttypes.h>

enum { MAX_SORTS_SHOWN = 4 };
/* The first two ranks to arrive do not show which of them is the odd one. */
static const double seconds_for_stragglers = 1;

typedef bool likeness(const struct record *a, const struct record *b);

/* The ranks, sorted by the call that they made. */
struct sorts {
    const struct record *records;
    int size;
    likeness *alike;
    int count;
    int models[MAX_SORTS_SHOWN]; /* a rank of each sort; the majority's, if any, comes first */
    bool has_majority;
    int unsorted;
};

static bool same_history(const struct record *a, const struct record *b)
{
    return a->signature == b->signature;
}

static bool is_like(const struct sorts *sorts, int rank, int model)
{
    return sorts->records[rank].label &&
           sorts->alike(&sorts->records[rank], &sorts->records[model]);
}

/* Boyer and Moore's vote: a rank of the majority, if there is one. */
static int elect(const struct sorts *sorts)
{
    int leader = 0;
    for (int rank = 0, lead = 0; rank < sorts->size; rank++) {
        if (!sorts->records[rank].label)
            continue;
        if (lead == 0)
            leader = rank;
        lead += is_like(sorts, rank, leader) ? 1 : -1;
    }
    return leader;
}

static struct sorts sort_ranks(const struct record *records, int size, likeness *alike)
{
    struct sorts sorts = {.records = records, .size = size, .alike = alike, .count = 1};
    sorts.models[0] = elect(&sorts);
    int lead = 0;
    for (int rank = 0; rank < size; rank++) {
        if (!records[rank].label)
            continue;
        int sort = 0;
        while (sort < sorts.count && !is_like(&sorts, rank, sorts.models[sort]))
            sort++;
        lead += sort == 0 ? 1 : -1;
        if (sort == MAX_SORTS_SHOWN)
            sorts.unsorted++;
        else if (sort == sorts.count)
            sorts.models[sorts.count++] = rank;
    }
    sorts.has_majority = lead > 0;
    for (int rank = sorts.models[0]; rank >= 0; rank--)
        if (is_like(&sorts, rank, sorts.models[0]))
            sorts.models[0] = rank;
    return sorts;
}

static void describe_sort(struct text *text, const struct monitor *monitor,
                          const struct sorts *sorts, int sort, bool *chosen)
{
    const int model = sorts->models[sort];
    int count = 0;
    for (int rank = 0; rank < sorts->size; rank++)
        count += chosen[rank] = is_like(sorts, rank, model);
    text_add(text, "\n  %-9s", !sorts->has_majority ? "some:" : sort > 0 ? "odd:" : "others:");
    if (count == 1)
        describe_rank(text, monitor, model);
    else
        text_add_ranks(text, chosen, sorts->size);
    text_add(text, sorts->alike == same_history ? ", now at " : " called ");
    describe_record(text, monitor, model, &sorts->records[model]);
    if (label_kind(sorts->records[model].label) == CALL_FREE &&
        !report_is_inside(monitor, model, sorts->records[model].label))
        describe_presence(text, monitor, model);
}

static void describe_mismatch(struct text *text, const struct monitor *monitor,
                              const struct record *records, bool *chosen)
{
    struct sorts sorts = sort_ranks(records, monitor->layout->size, record_same_call);
    const bool is_earlier = sorts.count < 2;
    if (is_earlier) {
        sorts = sort_ranks(records, monitor->layout->size, same_history);
        text_add(text, "the ranks differ in an earlier call");
    } else {
        text_add(text, "%s",
                 record_difference(&records[sorts.models[0]], &records[sorts.models[1]]));
    }

    const int first = sorts.has_majority;
    for (int i = 0; i < sorts.count; i++)
        describe_sort(text, monitor, &sorts, (first + i) % sorts.count, chosen);
    if (sorts.unsorted > 0)
        text_add(text, "\n  more:    %d rank%s, with yet other calls", sorts.unsorted,
                 sorts.unsorted == 1 ? "" : "s");
    for (int sort = sorts.count > 1; sort >= 0; sort--)
        describe_recent_calls(text, monitor, sorts.models[sort]);
    text_add(text,
             "\n  Every rank of a %s must make the same collective calls, in the same "
             "order.",
             monitor->instance->client->group);
    if (is_earlier && monitor->settings->check != CHECK_ALL)
        text_add(text, "\n  Set COHORT_CHECK=all to stop at the call that differs.");
}

static void start_mismatch(struct text *text, const struct monitor *monitor)
{
    text_add(text, "mismatch");
    describe_group(text, monitor, monitor->settings->name);
    text_add(text, ": ");
}

cohort_status report_mismatch(const struct monitor *monitor, const struct record *records)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    start_mismatch(&text, monitor);
    bool *chosen = calloc((size_t)monitor->layout->size, sizeof *chosen);
    if (chosen && records)
        describe_mismatch(&text, monitor, records, chosen);
    else
        text_add(&text, "the ranks made different calls");
    free(chosen);
    return FAIL(COHORT_ERR_MISMATCH, "%s", buffer);
}

static bool has_reached(const struct recorder *recorder, int local, uint64_t sequence)
{
    return recorder_published(recorder, local) >= sequence ||
           label_sequence(recorder_external(recorder, local)) == sequence;
}

cohort_status report_mismatch_on_node(const struct monitor *monitor, uint64_t sequence)
{
    const struct recorder *recorder = &monitor->recorder;
    struct record *records = calloc((size_t)monitor->layout->size, sizeof *records);
    const double deadline = clock_seconds() + seconds_for_stragglers;
    for (int local = 0; records && local < recorder->size; local++) {
        while (!has_reached(recorder, local, sequence) && clock_seconds() < deadline)
            clock_sleep(0.001);
        struct record record = {.label = recorder_external(recorder, local)};
        if (label_sequence(record.label) == sequence ||
            recorder_read(recorder, local, sequence, &record))
            records[monitor->layout->local_ranks[local]] = record;
    }
    const cohort_status status = report_mismatch(monitor, records);
    free(records);
    return status;
}

cohort_status report_counts_differ(const struct monitor *monitor, uint64_t label,
                                   const struct disputed_block *block)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    start_mismatch(&text, monitor);
    text_add(&text, "two ranks differ in a count of ");
    label_describe(&text, monitor->instance->client, label);
    if (!block)
        return FAIL(COHORT_ERR_MISMATCH,
                    "%s\n  The rank that receives that block names both ranks in its report.",
                    buffer);
    text_add(&text, "\n  from:    ");
    describe_rank(&text, monitor, block->sender);
    text_add(&text, " sends %" PRIu64 "\n  to:      ", block->sent);
    describe_rank(&text, monitor, block->receiver);
    text_add(&text, " expects %" PRIu64, block->expected);
    describe_recent_calls(&text, monitor, block->receiver);
    return FAIL(COHORT_ERR_MISMATCH, "%s\n  Both ends of a block must give it the same count.",
                buffer);
}
