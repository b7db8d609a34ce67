#include "monitor/monitor.h"

#include <math.h>

/* Ranks ask between these shares of their first deadline. */
static const double earliest_turn = 0.1, latest_turn = 0.6;
/* The pause between rounds grows with the query's age, so that there are few however long it is. */
static const double shortest_pause = 0.02, pause_share = 0.1;

struct answer {
    uint64_t sequence;
    bool has_come[]; /* by local rank */
};

struct sent_message {
    struct sent_message *older;
    uint64_t words[];
};

void stragglers_list(struct stragglers *stragglers, uint64_t sequence, const bool *has_come,
                     int size)
{
    *stragglers = (struct stragglers){.sequence = sequence};
    for (int rank = 0, ranges = 0; rank < size; rank++) {
        if (has_come[rank])
            continue;
        stragglers->count++;
        if ((rank == 0 || has_come[rank - 1]) && ++ranges <= MAX_LATE_RANGES)
            stragglers->ranges[stragglers->range_count++].first = rank;
        if (ranges <= MAX_LATE_RANGES)
            stragglers->ranges[ranges - 1].last = rank;
    }
}

void straggler_query_free(struct straggler_query *query)
{
    while (query->sent) {
        struct sent_message *message = query->sent;
        query->sent = message->older;
        free(message);
    }
    free(query->has_come);
}

/* ---- Sending ---- */

static void *new_message(struct straggler_query *query, size_t bytes)
{
    struct sent_message *message = allocate(1, sizeof *message + bytes);
    if (!message)
        return NULL;
    message->older = query->sent;
    query->sent = message;
    return message->words;
}

static cohort_status post(struct monitor *monitor, const void *data, size_t bytes, int rank,
                          int tag)
{
    MPI_Request request = MPI_REQUEST_NULL;
    TRY_MPI(MPI_Isend, data, (int)bytes, MPI_BYTE, rank, tag, monitor->comm, &request);
    monitor->query.balance++;
    return CALL_MPI(MPI_Request_free, &request);
}

static size_t answer_bytes(int ranks)
{
    return sizeof(struct answer) + (size_t)ranks * sizeof(bool);
}

/* Each asker hears once of each change on the node, from whichever rank sees it first. */
static cohort_status answer(struct monitor *monitor, int asker, uint64_t sequence)
{
    const struct recorder *recorder = &monitor->recorder;
    const struct layout *layout = monitor->layout;
    uint64_t arrived = 0;
    for (int local = 0; local < recorder->size; local++)
        arrived += recorder_published(recorder, local) >= sequence;
    const uint64_t hash = hash_words((uint64_t)asker, sequence, arrived, 0);
    if (hash == monitor->query.latest_answer)
        return COHORT_OK;
    monitor->query.latest_answer = hash;
    if (!recorder_claim_anew(recorder, CLAIM_STRAGGLER_ANSWER, asker, hash))
        return COHORT_OK;

    struct answer *reply = new_message(&monitor->query, answer_bytes(layout->local_size));
    if (!reply)
        return COHORT_ERR_MEMORY;
    reply->sequence = sequence;
    for (int local = 0; local < recorder->size; local++)
        reply->has_come[local + layout->local_rank - recorder->rank] =
            recorder_published(recorder, local) >= sequence;
    return post(monitor, reply, answer_bytes(layout->local_size), asker, TAG_STRAGGLER_ANSWER);
}

static cohort_status send_round(struct monitor *monitor, double now)
{
    struct straggler_query *query = &monitor->query;
    struct stragglers *stragglers = new_message(query, sizeof *stragglers);
    if (!stragglers)
        return COHORT_ERR_MEMORY;
    stragglers_list(stragglers, query->asked, query->has_come, monitor->layout->size);
    const size_t bytes = offsetof(struct stragglers, ranges) +
                         (size_t)stragglers->range_count * sizeof *stragglers->ranges;
    for (int rank = 0; rank < monitor->layout->size; rank++)
        TRY(post(monitor, stragglers, bytes, rank, TAG_STRAGGLER_QUERY));
    query->has_news = false;
    query->next_round =
        clock_seconds() + fmax(shortest_pause, pause_share * (now - query->asked_at));
    return COHORT_OK;
}

/* ---- Receiving ---- */

static cohort_status receive_stragglers(struct monitor *monitor, int source, bool answers)
{
    struct straggler_query *query = &monitor->query;
    struct stragglers heard = {0};
    TRY_MPI(MPI_Recv, &heard, sizeof heard, MPI_BYTE, source, TAG_STRAGGLER_QUERY, monitor->comm,
            MPI_STATUS_IGNORE);
    /* Of one call it keeps the shortest list, and of two calls the one that this rank is in. */
    const uint64_t awaited = label_sequence(watch_label(&monitor->watch));
    const bool is_same_call = heard.sequence == query->known.sequence;
    if (is_same_call ? heard.count <= query->known.count : query->known.sequence != awaited) {
        watchdog_pause();
        query->known = heard;
        watchdog_resume();
        query->asker = source;
    }
    return answers ? answer(monitor, source, heard.sequence) : COHORT_OK;
}

static cohort_status receive_answer(struct monitor *monitor, int source)
{
    struct straggler_query *query = &monitor->query;
    const struct layout *layout = monitor->layout;
    const int node = layout->node_of[source], count = layout_node_size(layout, node);
    struct answer *reply = allocate(1, answer_bytes(count));
    if (!reply)
        return COHORT_ERR_MEMORY;
    const cohort_status status =
        CALL_MPI(MPI_Recv, reply, (int)answer_bytes(count), MPI_BYTE, source, TAG_STRAGGLER_ANSWER,
                 monitor->comm, MPI_STATUS_IGNORE);
    for (int local = 0; reply->sequence == query->asked && local < count; local++) {
        bool *has_come = &query->has_come[layout->by_node[layout->node_start[node] + local]];
        if (reply->has_come[local] && !*has_come)
            *has_come = query->has_news = true;
    }
    free(reply);
    return status;
}

static cohort_status receive_all(struct monitor *monitor, bool answers)
{
    for (;;) {
        int has_query = 0, has_answer = 0;
        MPI_Status status;
        TRY_MPI(MPI_Iprobe, MPI_ANY_SOURCE, TAG_STRAGGLER_QUERY, monitor->comm, &has_query,
                &status);
        if (!has_query)
            TRY_MPI(MPI_Iprobe, MPI_ANY_SOURCE, TAG_STRAGGLER_ANSWER, monitor->comm, &has_answer,
                    &status);
        if (!has_query && !has_answer)
            return COHORT_OK;
        monitor->query.balance--;
        TRY(has_query ? receive_stragglers(monitor, status.MPI_SOURCE, answers)
                      : receive_answer(monitor, status.MPI_SOURCE));
    }
}

/* ---- Asking ---- */

static bool is_needed(const struct monitor *monitor)
{
    return monitor->settings->check == CHECK_ALL && monitor->layout->node_count > 1;
}

/* The number of ranks whose turn has come doubles at even intervals. Which they are is at random,
 * so that no pattern of late ranks takes out all the early ones. */
static bool is_own_turn(const struct monitor *monitor, uint64_t sequence)
{
    const uint64_t hash = hash_term((uint64_t)monitor->layout->rank, sequence, 0);
    const double size = monitor->layout->size;
    const double delay = log1p(ldexp((double)hash, -64) * size) / log1p(size);
    return monitor->watch.deadline_share >= earliest_turn + (latest_turn - earliest_turn) * delay;
}

cohort_status straggler_query_poll(struct monitor *monitor)
{
    struct straggler_query *query = &monitor->query;
    if (!is_needed(monitor))
        return COHORT_OK;
    TRY(receive_all(monitor, true));
    if (query->known.sequence > monitor->checks.passed)
        TRY(answer(monitor, query->asker, query->known.sequence));

    const uint64_t label = watch_label(&monitor->watch), sequence = label_sequence(label);
    const double now = clock_seconds();
    if (label_is_message(label) || sequence <= monitor->checks.passed)
        return COHORT_OK;
    if (query->asked == sequence)
        return query->has_news && now >= query->next_round ? send_round(monitor, now) : COHORT_OK;
    if (query->known.sequence == sequence || !is_own_turn(monitor, sequence))
        return COHORT_OK;
    free(query->has_come);
    query->has_come = allocate((size_t)monitor->layout->size, sizeof(bool));
    query->asked = query->has_come ? sequence : 0;
    query->asked_at = now;
    return query->has_come ? send_round(monitor, now) : COHORT_ERR_MEMORY;
}

cohort_status straggler_query_drain(struct monitor *monitor)
{
    for (int64_t unreceived = is_needed(monitor); unreceived > 0;) {
        TRY(receive_all(monitor, false));
        TRY_MPI(MPI_Allreduce, &monitor->query.balance, &unreceived, 1, MPI_INT64_T, MPI_SUM,
                monitor->comm);
    }
    return COHORT_OK;
}
