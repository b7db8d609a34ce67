#include "monitor/report/chain.h"

#include "monitor/report/report.h"

#include <math.h>

static int place_of(const struct chain *chain, int rank)
{
    for (int place = 0; place < chain->length; place++)
        if (chain->ranks[place] == rank)
            return place;
    return -1;
}

static bool read_wait(const struct monitor *world, int rank, struct awaited *awaited)
{
    struct presence *presence = report_presence_of(world, rank);
    return presence && presence_read_wait(presence, awaited);
}

/* Ranks also wait for each other while their messages are under way. So the ring is a deadlock only
 * if all have polled at the same time, for longer than any of their calls could take. */
static void judge_ring(struct chain *chain, const struct monitor *world)
{
    static const double least_seconds = 0.1;
    double since = 0, until = INFINITY;
    size_t bytes = 0;
    bool spans_groups = false, has_threads = false;
    struct awaited awaited = {0};
    for (int place = chain->ring; place < chain->length; place++) {
        const uint64_t group = awaited.group;
        const int next = chain->ranks[place + 1 < chain->length ? place + 1 : chain->ring];
        if (!read_wait(world, chain->ranks[place], &awaited) || awaited.rank != next)
            return;
        since = fmax(since, awaited.since);
        until = fmin(until, awaited.seen_at);
        bytes = max_size(bytes, awaited.bytes);
        spans_groups = spans_groups || (place > chain->ring && awaited.group != group);
        has_threads = has_threads || awaited.has_threads;
    }
    chain->is_deadlock = until - since > least_seconds + longest_transfer_seconds((double)bytes);
    chain->has_threads = spans_groups && has_threads;
}

void chain_follow(struct chain *chain, const struct monitor *monitor, int rank)
{
    const struct monitor *world = monitor->instance->world;
    struct awaited awaited = {.rank = layout_world_rank(monitor->layout, rank)};
    chain->length = 0;
    chain->is_deadlock = false;
    while ((chain->ring = place_of(chain, awaited.rank)) < 0) {
        chain->ranks[chain->length++] = awaited.rank;
        if (chain->length == LONGEST_CHAIN || !read_wait(world, awaited.rank, &awaited))
            return;
    }
    judge_ring(chain, world);
}

bool chain_leads_on(const struct chain *chain, const struct monitor *monitor)
{
    return chain->length > 1 && chain->ring < 0 &&
           place_of(chain, monitor->instance->world->layout->rank) < 0;
}

void describe_chain(struct text *text, const struct monitor *monitor, const struct chain *chain,
                    int length)
{
    enum { FIRST_LINKS = 3 };
    const struct monitor *world = monitor->instance->world;
    const int links = length - 1 + (chain->ring >= 0);
    describe_own_presence(text, monitor, chain->ranks[0]);
    for (int link = 1; link <= links; link++) {
        const int rank = chain->ranks[link < length ? link : chain->ring];
        const bool is_last = link == links || rank == world->layout->rank;
        if (link > FIRST_LINKS && !is_last)
            continue;
        text_add(text, ",\n           which waits");
        if (link > FIRST_LINKS + 1)
            text_add(text, ", through %d more,", link - FIRST_LINKS - 1);
        text_add(text, " for %s", monitor == world ? "" : "world ");
        describe_rank(text, world, rank);
        if (link == length || rank == world->layout->rank)
            return;
        describe_own_presence(text, monitor, rank);
    }
}

void describe_deadlock(struct text *text, const struct monitor *monitor, const struct chain *chain)
{
    enum { PER_LINE = 10, MAX_SHOWN = 200 };
    const char *const world = monitor == monitor->instance->world ? "" : "world ";
    const int *ring = &chain->ranks[chain->ring], size = chain->length - chain->ring;
    if (size == 1) {
        text_add(text, "\n  This is a deadlock: %srank %d waits for itself.", world, ring[0]);
    } else {
        int lowest = 0;
        for (int place = 1; place < size; place++)
            lowest = ring[place] < ring[lowest] ? place : lowest;
        text_add(text, "\n  %s a deadlock: each of %d %sranks waits for the next.",
                 chain->has_threads ? "Unless another thread makes the missing call, this is"
                                    : "This is",
                 size, world);
        for (int i = 0; i < size && i < MAX_SHOWN; i++)
            text_add(text, "%s%d ->", i % PER_LINE ? " " : "\n    ", ring[(lowest + i) % size]);
        text_add(text, "%s %d", size > MAX_SHOWN ? " ... ->" : "", ring[lowest]);
    }
    bool has_collective = false;
    for (int i = 0; i < size; i++)
        has_collective =
            has_collective ||
            !label_is_message(report_presence_of(monitor->instance->world, ring[i])->label);
    text_add(
        text, "\n  %s",
        has_collective
            ? "A rank stays in a halo or a plan until its peers make the same call."
              "\n  They must do so before they wait for that rank."
            : "Start a rank's sends and receives together, with cohort_exchange or cohort_later.");
}
