#include "runtime/report.h"

enum { MOST_RANKS_DETAILED = 4 };
enum standing { ARRIVED, LATE, UNHEARD };

static enum standing standing_of(const cohort_group *group, uint64_t label, int rank)
{
    const uint64_t sequence = label_sequence(label);
    if (rank == group->layout.rank)
        return ARRIVED;
    if (report_can_see(group, rank)) {
        if (board_published(&group->board, group->layout.local_rank_of[rank]) < sequence)
            return LATE;
        return process_state(group, rank) >= PROCESS_STOPPED ? LATE : ARRIVED;
    }
    const struct roll_call *roll_call = &group->roll_call;
    if (roll_call->reached_by_all >= sequence || roll_call->reached[rank] >= sequence)
        return ARRIVED;
    return group->settings.check == CHECK_ALL && group->layout.node_count > 1 ? LATE : UNHEARD;
}

bool report_knows_culprit(const cohort_group *group, uint64_t label)
{
    if (!group->watch.shows_ranks || label_is_message(label))
        return false;
    for (int local = 0; local < group->board.size; local++)
        if (board_published(&group->board, local) < label_sequence(label))
            return true;
    return false;
}

static int choose(bool *chosen, const enum standing *standings, int size, enum standing wanted)
{
    int count = 0;
    for (int rank = 0; rank < size; rank++)
        count += chosen[rank] = standings[rank] == wanted;
    return count;
}

static void describe_late(struct text *text, const cohort_group *group, const bool *late, int count)
{
    const int size = group->layout.size;
    if (count > MOST_RANKS_DETAILED) {
        text_add(text, "\n  late:    ");
        text_add_ranks(text, late, size);
        text_add(text, ", among them:");
    }
    /* This node's ranks first, since more is known of them. */
    int shown = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int rank = 0; rank < size && shown < MOST_RANKS_DETAILED; rank++) {
            if (!late[rank] || report_can_see(group, rank) != (pass == 0))
                continue;
            text_add(text, count > MOST_RANKS_DETAILED ? "\n           " : "\n  late:    ");
            describe_rank(text, group, rank);
            describe_presence(text, group, rank);
            if (pass == 1)
                text_add(text, ", not heard from in this call");
            shown++;
        }
    }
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
    describe_late(text, group, chosen, late);
    for (int rank = 0, shown = 0; is_fatal && rank < size && shown < 2; rank++) {
        if (chosen[rank] && report_can_see(group, rank)) {
            describe_recent_calls(text, group, rank);
            shown++;
        }
    }
    if (is_fatal)
        describe_recent_calls(text, group, group->layout.rank);

    if (late > 0)
        return;
    if (choose(chosen, standings, size, UNHEARD) == 0) {
        text_add(text, "\n  Every rank has made the call, so a link, a GPU or earlier work on a "
                       "stream is holding it up.");
        return;
    }
    text_add(text, "\n  unheard: ");
    text_add_ranks(text, chosen, size);
    text_add(text,
             ", which cannot be seen from %s\n  Set COHORT_CHECK=all to name late ranks on "
             "other nodes.",
             member_of(group, group->layout.rank)->host);
}

static void describe_message_wait(struct text *text, const cohort_group *group, bool is_fatal)
{
    const struct watch *watch = &group->watch;
    text_add(text, "\n  waiting: ");
    describe_rank(text, group, group->layout.rank);
    const int count = watch->peer_count;
    for (int i = 0; i < count; i++) {
        text_add(text, count == 1 ? "\n  late:    " : "\n  peer:    ");
        describe_rank(text, group, watch->peers[i]);
        describe_presence(text, group, watch->peers[i]);
    }
    if (is_fatal && count > 0)
        describe_recent_calls(text, group, watch->peers[0]);
}

void report_wait(const cohort_group *group, uint64_t label, double seconds, bool is_fatal)
{
    char buffer[ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    describe_call(&text, group, label);
    text_add(&text, " has waited %.*f s", seconds < 10 ? 1 : 0, seconds);

    if (!group->watch.shows_ranks || label_kind(label) == CALL_INIT) {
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
