#include "monitor/report/report.h"

enum standing { ARRIVED, LATE, UNHEARD };

static enum standing standing_of(const cohort_group *group, uint64_t label, int rank)
{
    const uint64_t sequence = label_sequence(label);
    if (rank == group->layout.rank)
        return ARRIVED;
    if (report_can_see(group, rank)) {
        if (recorder_published(&group->recorder, group->layout.local_rank_of[rank]) < sequence)
            return LATE;
        return report_state_of(group, rank) >= PROCESS_STOPPED ? LATE : ARRIVED;
    }
    const struct roll_call *roll_call = &group->roll_call;
    if (roll_call->reached_by_all >= sequence || roll_call->reached[rank] >= sequence)
        return ARRIVED;
    return group->settings.check == CHECK_ALL && group->layout.node_count > 1 ? LATE : UNHEARD;
}

enum insight report_insight(const cohort_group *group, uint64_t label)
{
    if (!group->watch.shows_ranks)
        return label_kind(label) == CALL_INIT ? report_init_insight(group->instance)
                                              : KNOWS_NO_CULPRIT;
    if (label_is_message(label))
        return group->watch.peer_is_certain && report_is_away(group, group->watch.peers[0])
                   ? KNOWS_CULPRIT
                   : KNOWS_NO_CULPRIT;
    for (int local = 0; local < group->layout.local_size; local++) {
        const int rank = group->layout.local_ranks[local];
        if (report_is_away(group, rank) && standing_of(group, label, rank) == LATE)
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

static enum suspicion suspicion_of(const cohort_group *group, int rank)
{
    return !report_can_see(group, rank) ? UNSEEN : report_is_away(group, rank) ? AWAY : HELD_UP;
}

/* The late ranks that are the most likely to be at fault. Returns their count. */
static int pick_late(int picked[MAX_RANKS_DETAILED], const cohort_group *group, const bool *late)
{
    int count = 0;
    for (enum suspicion suspicion = AWAY; suspicion <= UNSEEN; suspicion++)
        for (int rank = 0; rank < group->layout.size && count < MAX_RANKS_DETAILED; rank++)
            if (late[rank] && suspicion_of(group, rank) == suspicion)
                picked[count++] = rank;
    return count;
}

static void describe_late(struct text *text, const cohort_group *group, const char *role, int rank)
{
    text_add(text, "\n  %-9s", role);
    describe_rank(text, group, rank);
    describe_presence(text, group, rank);
}

static void describe_collective_wait(struct text *text, const cohort_group *group, uint64_t label,
                                     bool is_fatal, enum standing *standings, bool *chosen)
{
    const int size = group->layout.size;
    for (int rank = 0; rank < size; rank++)
        standings[rank] = standing_of(group, label, rank);
    choose(chosen, standings, size, ARRIVED);
    text_add(text, "\n  waiting: ");
    text_add_ranks(text, chosen, size);

    const int late = choose(chosen, standings, size, LATE);
    int suspects[MAX_RANKS_DETAILED];
    const int suspect_count = pick_late(suspects, group, chosen);
    if (late > MAX_RANKS_DETAILED) {
        text_add(text, "\n  late:    ");
        text_add_ranks(text, chosen, size);
        text_add(text, ", among them:");
    }
    for (int i = 0; i < suspect_count; i++) {
        describe_late(text, group, late > MAX_RANKS_DETAILED ? "" : "late:", suspects[i]);
        if (!report_can_see(group, suspects[i]))
            text_add(text, ", not heard from in this call");
    }

    const bool has_unheard = late == 0 && choose(chosen, standings, size, UNHEARD) > 0;
    if (has_unheard) {
        text_add(text, "\n  unheard: ");
        text_add_ranks(text, chosen, size);
        text_add(text, ", which cannot be seen from %s",
                 member_of(group, group->layout.rank)->host);
    }
    for (int i = 0; is_fatal && i < suspect_count && i < 2; i++)
        describe_recent_calls(text, group, suspects[i]);
    if (is_fatal)
        describe_recent_calls(text, group, group->layout.rank);

    if (has_unheard)
        text_add(text, "\n  Set COHORT_CHECK=all to name late ranks on other nodes.");
    else if (late == 0)
        text_add(text, "\n  Every rank has made the call, so a link, a GPU or earlier work on a "
                       "stream is holding it up.");
}

static void describe_message_wait(struct text *text, const cohort_group *group, bool is_fatal)
{
    const struct watch *watch = &group->watch;
    text_add(text, "\n  waiting: ");
    describe_rank(text, group, group->layout.rank);
    const int count = watch->peer_count;
    for (int i = 0; i < count; i++)
        describe_late(text, group, count == 1 ? "late:" : "peer:", watch->peers[i]);
    if (is_fatal && count > 0)
        describe_recent_calls(text, group, watch->peers[0]);
}

void report_wait(const cohort_group *group, uint64_t label, double seconds, bool is_fatal)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    describe_call(&text, group, label);
    text_add(&text, " has waited %.*f s", seconds < 10 ? 1 : 0, seconds);

    if (!group->watch.shows_ranks && label_kind(label) == CALL_INIT) {
        describe_init_wait(&text, group->instance);
    } else if (!group->watch.shows_ranks) {
        text_add(&text, "\n  Every rank of the communicator must call cohort_%s.",
                 call_shapes[label_kind(label)].name);
    } else if (label_is_message(label)) {
        describe_message_wait(&text, group, is_fatal);
    } else {
        enum standing *standings = calloc((size_t)group->layout.size, sizeof *standings);
        bool *chosen = calloc((size_t)group->layout.size, sizeof *chosen);
        if (standings && chosen)
            describe_collective_wait(&text, group, label, is_fatal, standings, chosen);
        free(standings);
        free(chosen);
    }

    const double timeout = group->watch.timeout;
    if (is_fatal)
        text_add(&text, "\n  The timeout of %g s ends the job.", timeout);
    else if (timeout > 0)
        text_add(&text, "\n  The job ends at %g s.", timeout);
    if (timeout > 0)
        text_add(&text, " Set COHORT_TIMEOUT=0 to wait for ever.");
    error_set("%s", buffer);
}

void report_deserter(const cohort_group *group, uint64_t label, int rank)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    describe_call(&text, group, label);
    text_add(&text, " cannot finish\n  gone:    ");
    describe_rank(&text, group, rank);
    describe_presence(&text, group, rank);
    describe_recent_calls(&text, group, rank);
    text_add(&text, "\n  A rank may finalize or exit only when the others no longer need it.");
    error_set("%s", buffer);
}
