/* What a rank's watcher tells another of it: what it is doing, and whom it waits for. */
#pragma once

#include "base/code_address.h"
#include "pmpi/watch/activity.h"

enum { WORDS_CAPACITY = 200 };

struct awaited_ranks {
    enum { AWAITS_RANK, AWAITS_ANY_RANK, AWAITS_COLLECTIVE } kind;
    int rank;                             /* in the world; of any, the likeliest or MPI_UNDEFINED */
    uint64_t context, sequence, function; /* the last is a hash of its name */
    bool needs_progress; /* from members that have begun the collective, or it is not numbered */
    double bytes;
    int stray_sender, stray_tag, wanted_tag; /* the first is in the world, or MPI_UNDEFINED */
    char words[WORDS_CAPACITY];              /* such as "inside MPI_Recv (...) on ..." */
};

enum posture {
    WAITING,    /* it cannot go on without those that it awaits */
    UNCERTAIN,  /* it awaits them, but polls, or has another thread that may go on */
    NOT_WAITING /* whoever waits for it has found a culprit */
};

struct standing {
    enum posture posture;
    bool is_finalizing, has_threads;
    double seconds;       /* of its shortest wait */
    uint64_t progress;    /* changes with any call that can block */
    uint64_t collectives; /* begun on the context that was asked about */
    char words[WORDS_CAPACITY];
    struct code_address site; /* of the call in `words`; unknown if it may be another thread's */
    int awaited_count;
    struct awaited_ranks awaited[MAX_PENDING];
};

static inline size_t standing_bytes(const struct standing *standing)
{
    return offsetof(struct standing, awaited) +
           (size_t)standing->awaited_count * sizeof *standing->awaited;
}

/* For the watcher, which samples every `tick` seconds. */
void standing_describe(struct standing *standing, uint64_t context, double tick);
