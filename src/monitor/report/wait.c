#include "monitor/report/report.h"

enum standing { ARRIVED, LATE, UNHEARD };

static enum standing standing_of(const struct monitor *monitor, uint64_t label, int rank)
{
    const uint64_t sequence = label_sequence(label);
    if (rank == monitor->layout->rank)
        return ARRIVED;
    if (report_can_see(monitor, rank)) {
        if (recorder_published(&monitor->recorder, layout_local_rank(monitor->layout, rank)) <
            sequence)
            return LATE;
        return report_state_of(monitor, rank) >= PROCESS_STOPPED ? LATE : ARRIVED;
    }
    if (monitor->checks.passed >= sequence)
        return ARRIVED;
    if (monitor->settings->check != CHECK_ALL || monitor->layout->node_count == 1)
        return UNHEARD;
    const struct stragglers *known = &monitor->query.known;
    for (int i = 0; i < known->range_count; i++)
        if (known->ranges[i].first <= rank && rank <= known->ranges[i].last)
            return LATE;
    return known->sequence == sequence ? ARRIVED : LATE;
}

/* The count of late ranks, if the straggler query has listed only the first of them; else 0. */
static int count_beyond_list(const struct monitor *monitor, uint64_t label)
{
    const struct stragglers *known = &monitor->query.known;
    const bool is_current =
        known->sequence == label_sequence(label) && monitor->checks.passed < known->sequence;
    return is_current && known->range_count == MAX_LATE_RANGES ? known->count : 0;
}

enum insight report_insight(const struct monitor *monitor, uint64_t label)
{
    if (!monitor->watch.shows_ranks)
        return label_kind(label) == CALL_INIT ? report_init_insight(monitor->instance)
                                              : KNOWS_NO_CULPRIT;
    if (report_is_for_peers(monitor, label))
        return report_peers_insight(monitor, label);
    for (int local = 0; local < monitor->layout->local_size; local++) {
        const int rank = monitor->layout->local_ranks[local];
        if (report_is_away(monitor, rank) && standing_of(monitor, label, rank) == LATE)
            return KNOWS_CULPRIT;
    }
    return KNOWS_NO_CULPRIT;
}

static int choose(bool *chosen, const enum standing *standings, int size, enum standing wanted)
{
    int count = 0;
    for (int rank = 0; rank < size; rank++)
        count += chosen[rank] = standings[rank] == wanted;
    return count;
}

/* A late rank that is inside cohort only waits for another, and of other nodes' little is known. */
enum suspicion { AWAY, HELD_UP, UNSEEN };

static enum suspicion suspicion_of(const struct monitor *monitor, int rank)
{
    return !report_can_see(monitor, rank) ? UNSEEN : report_is_away(monitor, rank) ? AWAY : HELD_UP;
}

/* The late ranks that are the most likely to be at fault. Returns their count. */
static int pick_late(int picked[MAX_RANKS_DETAILED], const struct monitor *monitor,
                     const bool *late)
{
    int count = 0;
    for (enum suspicion suspicion = AWAY; suspicion <= UNSEEN; suspicion++)
        for (int rank = 0; rank < monitor->layout->size && count < MAX_RANKS_DETAILED; rank++)
            if (late[rank] && suspicion_of(monitor, rank) == suspicion)
                picked[count++] = rank;
    return count;
}

/* A rank that only waits for another is not called late. Notes the first deadlock that it meets. */
static void describe_late(struct text *text, const struct monitor *monitor, bool has_role, int rank,
                          struct chain *deadlock)
{
    struct chain chain;
    chain_follow(&chain, monitor, rank);
    text_add(text, "\n  %-9s",
             !has_role                         ? ""
             : chain_leads_on(&chain, monitor) ? "held up:"
                                               : "late:");
    describe_rank(text, monitor, rank);
    describe_chain(text, monitor, &chain, chain.length);
    if (chain.length == 1)
        describe_site(text, monitor, chain.ranks[0]);
    if (chain.is_deadlock && !deadlock->is_deadlock)
        *deadlock = chain;
}

static void describe_collective_wait(struct text *text, const struct monitor *monitor,
                                     uint64_t label, bool is_fatal, enum standing *standings,
                                     bool *chosen)
{
    const int size = monitor->layout->size;
    for (int rank = 0; rank < size; rank++)
        standings[rank] = standing_of(monitor, label, rank);
    const int all_late = count_beyond_list(monitor, label);
    const int arrived = choose(chosen, standings, size, ARRIVED);
    text_add(text, "\n  waiting: ");
    text_add_first_ranks(text, chosen, size, all_late ? size - all_late : arrived);
    describe_own_site(text, monitor, label);

    const int late = choose(chosen, standings, size, LATE);
    int suspects[MAX_RANKS_DETAILED];
    const int suspect_count = pick_late(suspects, monitor, chosen);
    if (late > MAX_RANKS_DETAILED) {
        text_add(text, "\n  late:    ");
        text_add_first_ranks(text, chosen, size, all_late ? all_late : late);
        text_add(text, ", among them:");
    }
    struct chain deadlock = {.is_deadlock = false};
    for (int i = 0; i < suspect_count; i++) {
        describe_late(text, monitor, late <= MAX_RANKS_DETAILED, suspects[i], &deadlock);
        if (!report_can_see(monitor, suspects[i]))
            text_add(text, ", not heard from in this call");
    }

    const bool has_unheard = late == 0 && choose(chosen, standings, size, UNHEARD) > 0;
    if (has_unheard) {
        text_add(text, "\n  unheard: ");
        text_add_ranks(text, chosen, size);
        text_add(text, ", which cannot be seen from %s",
                 identity_of(monitor, monitor->layout->rank)->host);
    }
    for (int i = 0; is_fatal && i < suspect_count && i < 2; i++)
        describe_recent_calls(text, monitor, suspects[i]);
    if (is_fatal)
        describe_recent_calls(text, monitor, monitor->layout->rank);

    if (deadlock.is_deadlock)
        describe_deadlock(text, monitor, &deadlock);
    else if (has_unheard)
        text_add(text, "\n  Set COHORT_CHECK=all to name late ranks on other nodes.");
    else if (late == 0)
        text_add(text,
                 "\n  Every rank has made the call, so the network, a GPU or earlier work on a "
                 "stream is holding it up.");
}

void report_wait(const struct monitor *monitor, uint64_t label, double seconds, bool is_fatal)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    describe_call(&text, monitor, label);
    text_add(&text, " has waited %.*f s", seconds < 10 ? 1 : 0, seconds);

    if (!monitor->watch.shows_ranks && label_kind(label) == CALL_INIT) {
        describe_init_wait(&text, monitor->instance);
    } else if (!monitor->watch.shows_ranks) {
        text_add(&text, "\n  Every rank of the communicator must call cohort_%s.",
                 call_shapes[label_kind(label)].name);
    } else if (report_is_for_peers(monitor, label)) {
        describe_peers_wait(&text, monitor, label, is_fatal);
    } else {
        enum standing *standings = calloc((size_t)monitor->layout->size, sizeof *standings);
        bool *chosen = calloc((size_t)monitor->layout->size, sizeof *chosen);
        if (standings && chosen)
            describe_collective_wait(&text, monitor, label, is_fatal, standings, chosen);
        free(standings);
        free(chosen);
    }

    const double timeout = monitor->watch.timeout;
    if (is_fatal)
        text_add(&text, "\n  The timeout of %g s ends the job.", timeout);
    else if (timeout > 0)
        text_add(&text, "\n  The job ends at %g s.", timeout);
    if (timeout > 0)
        text_add(&text, " Set COHORT_TIMEOUT=0 to wait for ever.");
    error_set("%s", buffer);
}

void report_gone(const struct monitor *monitor, uint64_t label, int rank)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    describe_call(&text, monitor, label);
    text_add(&text, " cannot finish\n  gone:    ");
    describe_rank(&text, monitor, rank);
    describe_presence(&text, monitor, rank);
    describe_recent_calls(&text, monitor, rank);
    text_add(&text, "\n  A rank may finalize or exit only when the others no longer need it.");
    error_set("%s", buffer);
}
