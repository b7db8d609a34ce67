#include "pmpi/watch/report.h"

#include "base/debug_info.h"

enum { MAX_CULPRITS_SHOWN = 4, MAX_LINKS_SHOWN = 6, MAX_CYCLE_SHOWN = 16 };

static void start_line(struct text *text, const char *role, int rank)
{
    const struct identity *identity = &layer.directory[rank];
    text_add(text, "\n  %-9srank %d (%s, pid %d), ", role, rank, identity->host, identity->pid);
}

static const struct awaited_ranks *awaited_by(const struct search *search, struct wait_link link)
{
    return &search->visits[link.rank].standing->awaited[link.edge];
}

static void add_site(struct text *text, const struct standing *standing)
{
    if (standing)
        text_add_site(text, "\n           at ", &standing->site);
}

static void add_wait(struct text *text, const char *role, const struct search *search,
                     struct wait_link link)
{
    const struct awaited_ranks *awaited = awaited_by(search, link);
    start_line(text, role, link.rank);
    text_add(text, "%s", awaited->words);
    add_site(text, search->visits[link.rank].standing);
    if (awaited->stray_sender != MPI_UNDEFINED)
        text_add(text, "\n           It waits for tag %d, but rank %d has sent it tag %d.",
                 awaited->wanted_tag, awaited->stray_sender, awaited->stray_tag);
}

/* ---- Late ranks ---- */

static const char *explain_silence(int rank)
{
    const enum process_state state = search_process(rank);
    return state == PROCESS_STOPPED ? "stopped by a signal"
           : state == PROCESS_GONE  ? "dead"
                                    : "which does not answer: it is stopped, or cannot be reached";
}

static void add_culprit(struct text *text, const struct search *search, int rank)
{
    const struct standing *standing = search->visits[rank].standing;
    start_line(text, "late:", rank);
    if (!standing)
        text_add(text, "%s", explain_silence(rank));
    else if (standing->is_finalizing)
        text_add(text, "already inside MPI_Finalize");
    else if (standing->posture == UNCERTAIN && standing->awaited_count > 0 &&
             !standing->has_threads)
        text_add(text, "%s", standing->awaited->words);
    else
        text_add(text, "%s", standing->words);
    add_site(text, standing);
}

static void add_other_culprits(struct text *text, const struct search *search)
{
    const int size = layer.layout->size;
    bool *chosen = layer_allocate((size_t)size, sizeof *chosen);
    for (int i = MAX_CULPRITS_SHOWN; i < search->culprit_count; i++)
        chosen[search->culprits[i]] = true;
    text_add(text, "\n  late:    also ");
    text_add_ranks(text, chosen, size);
    free(chosen);
}

/* From the rank that waits for `rank`, back to the origin. */
static void add_chain(struct text *text, const struct search *search, int rank)
{
    int length = 0;
    for (struct wait_link link = search->visits[rank].waiter; link.rank >= 0;
         link = search->visits[link.rank].waiter) {
        const bool is_origin = link.rank == search->origin;
        if (is_origin && length > MAX_LINKS_SHOWN)
            text_add(text, "\n  held up: a chain of %d more, each waiting for the one before",
                     length - MAX_LINKS_SHOWN);
        if (is_origin || length++ < MAX_LINKS_SHOWN)
            add_wait(text, is_origin ? "waiting:" : "held up:", search, link);
    }
}

static void add_lateness(struct text *text, const struct search *search)
{
    for (int i = 0; i < search->culprit_count && i < MAX_CULPRITS_SHOWN; i++)
        add_culprit(text, search, search->culprits[i]);
    if (search->culprit_count > MAX_CULPRITS_SHOWN)
        add_other_culprits(text, search);
    add_chain(text, search, search->culprits[0]);
    const struct wait_link waiter = search->visits[search->culprits[0]].waiter;
    if (waiter.rank >= 0 && awaited_by(search, waiter)->kind == AWAITS_ANY_RANK)
        text_add(text,
                 "\n  Rank %d may be waiting for any rank, so a late one need not be at fault.",
                 waiter.rank);
}

/* ---- A deadlock ---- */

static struct wait_link link_in_cycle(const struct search *search, int place)
{
    const int rank = search->culprits[place];
    return (struct wait_link){rank, search->visits[rank].awaits.edge};
}

/* A message with another tag is the likely cause, so its sender is the culprit. */
static void add_stray_sender(struct text *text, const struct search *search)
{
    for (int i = 0; i < search->culprit_count; i++) {
        const struct awaited_ranks *awaited = awaited_by(search, link_in_cycle(search, i));
        if (awaited->stray_sender == MPI_UNDEFINED)
            continue;
        start_line(text, "late:", awaited->stray_sender);
        text_add(text, "which has sent tag %d where rank %d waits for tag %d", awaited->stray_tag,
                 search->culprits[i], awaited->wanted_tag);
        return;
    }
}

static void add_deadlock(struct text *text, const struct search *search)
{
    const int length = search->culprit_count;
    bool has_threads = false;
    for (int i = 0; i < length; i++)
        has_threads = has_threads || search->visits[search->culprits[i]].standing->has_threads;
    add_stray_sender(text, search);
    text_add(text, "\n  This is a deadlock%s: ",
             has_threads ? ", unless another thread makes the missing call" : "");
    if (length == 1)
        text_add(text, "a rank waits for itself.\n    ");
    else
        text_add(text, "each of %d ranks waits for the next.\n    ", length);
    for (int i = 0; i < length && i < MAX_CYCLE_SHOWN; i++)
        text_add(text, "%d -> ", search->culprits[i]);
    text_add(text, "%s%d", length > MAX_CYCLE_SHOWN ? "... -> " : "", search->culprits[0]);
    for (int i = 0; i < length && i < MAX_LINKS_SHOWN; i++)
        add_wait(text, "waiting:", search, link_in_cycle(search, i));
}

/* ---- Neither ---- */

static void add_no_culprit(struct text *text, const struct search *search)
{
    const struct standing *standing = search->visits[search->origin].standing;
    if (standing && standing->awaited_count > 0)
        add_wait(text, "waiting:", search, (struct wait_link){search->origin, 0});
    text_add(text,
             search->reached_count == 1 && standing && standing->awaited_count > 0 &&
                     standing->awaited->kind == AWAITS_COLLECTIVE
                 ? "\n  Every rank has made the call, so their arguments differ, or the network or "
                   "a GPU is holding it up."
                 : "\n  No rank of this job is seen to be late, so the network, a GPU, a file or "
                   "another job may be holding it up.");
}

void hang_report_add(struct text *text, const struct search *search)
{
    if (search->verdict == DEADLOCK)
        add_deadlock(text, search);
    else if (search->verdict == NOBODY_IS_LATE)
        add_no_culprit(text, search);
    else
        add_lateness(text, search);
}
