/* The flight recorder: each rank's latest calls, in a window. Waiting ranks and the watchdog read
 * it to find mismatches and late ranks. Ranks here are local ranks. */
#pragma once

#include "base/error.h"
#include "base/window.h"
#include "monitor/check/presence.h"
#include "monitor/check/record.h"

#include <stdatomic.h>

/* More than a root can run ahead in shared memory. */
enum { RECORDER_HISTORY = 128 };

/* Jobs that one rank does for the whole node. */
enum claim {
    CLAIM_WARNING,
    CLAIM_STRAGGLER_ANSWER,
    CLAIM_LATE_FAILURE,
    CLAIM_OTHER_TAG,
    CLAIM_MIXED_MEMORY,
    CLAIM_COUNT
};

/* The first report of its kind on the node; only on the first page. */
enum notice_kind {
    NOTICE_FATAL,   /* the job is ending; on the world's recorder */
    NOTICE_FAILURE, /* under errors=return, a rank has given the group up */
    NOTICE_COUNT
};

struct notice {
    _Atomic bool is_taken, is_posted; /* the second publishes the rest */
    cohort_status status;
    int exit_code;
    double time;
    char report[ERROR_CAPACITY];
};

enum hook_state { HOOK_NONE, HOOK_SET, HOOK_RUNNING };

struct recorder_page {
    _Atomic uint64_t published; /* the sequence of the latest record */
    /* The label of a call that the rank has left to MPI, and will publish if MPI takes it. Relaxed:
     * it refers to nothing else. */
    _Atomic uint64_t external;
    struct presence presence; /* only on the world's recorder */
    _Alignas(128) _Atomic uint64_t claims[CLAIM_COUNT];
    _Atomic int hook; /* this rank's hook_state, on the world's recorder */
    _Alignas(128) _Atomic uint64_t records[RECORDER_HISTORY][4];
    /* Of a halo's calls: the sequence, above the kind of memory. That is no part of a record, since
     * a rank without points has none. */
    _Atomic uint32_t memory[RECORDER_HISTORY];
    _Atomic uint16_t aliases[RECORDER_HISTORY]; /* see base/client.h. Relaxed: only for reports */
    struct notice notices[NOTICE_COUNT];
};

struct recorder {
    struct window window;
    struct recorder_page *own;
    const struct recorder_page *next; /* of the rank after this one, in a ring */
    int rank, size;                   /* 0 and 1 where the window could not be shared */
};

/* Collective. If it fails, on all ranks, the recorder is a private one, or has no page at all. */
cohort_status recorder_open(struct recorder *recorder, struct window_site site);
void recorder_close(struct recorder *recorder);

static inline struct recorder_page *recorder_page(const struct recorder *recorder, int rank)
{
    return window_part(&recorder->window, rank);
}

static ALWAYS_INLINE void recorder_publish(const struct recorder *recorder,
                                           const struct record *record)
{
    const uint64_t sequence = label_sequence(record->label);
    struct recorder_page *page = recorder->own;
    _Atomic uint64_t *words = page->records[sequence % RECORDER_HISTORY];
    /* Release on each word: whoever sees one of them replace an old record also sees the earlier
     * `published` that shows it to be old. Release on `published`: the words are in place. */
    atomic_store_explicit(&words[0], record->label, memory_order_release);
    atomic_store_explicit(&words[1], record->count, memory_order_release);
    atomic_store_explicit(&words[2], record->type_and_root, memory_order_release);
    atomic_store_explicit(&words[3], record->signature, memory_order_release);
    atomic_store_explicit(&page->published, sequence, memory_order_release);
}

static inline uint64_t recorder_published(const struct recorder *recorder, int rank)
{
    /* Acquire: pairs with recorder_publish. */
    return atomic_load_explicit(&recorder_page(recorder, rank)->published, memory_order_acquire);
}

/* A quick look, at the latest call that this rank and the next have both made. Relaxed: true is
 * only a reason to ask recorder_find_mismatch. */
static ALWAYS_INLINE bool recorder_next_may_differ(const struct recorder *recorder,
                                                   uint64_t own_sequence)
{
    const uint64_t theirs = atomic_load_explicit(&recorder->next->published, memory_order_relaxed);
    const uint64_t index = (theirs < own_sequence ? theirs : own_sequence) % RECORDER_HISTORY;
    const bool is_kept = theirs - own_sequence + RECORDER_HISTORY - 1 < 2 * RECORDER_HISTORY - 1;
    return is_kept &&
           atomic_load_explicit(&recorder->own->records[index][3], memory_order_relaxed) !=
               atomic_load_explicit(&recorder->next->records[index][3], memory_order_relaxed);
}

/* Both are sequentially consistent, so that of two ranks that call at once, one sees the other. */
static inline void recorder_show_memory(const struct recorder *recorder, uint64_t sequence,
                                        enum memory_kind kind)
{
    recorder->own->memory[sequence % RECORDER_HISTORY] = (uint32_t)sequence << 2 | kind;
}

/* 0 if the rank has not shown any for that call. */
static inline enum memory_kind recorder_memory(const struct recorder *recorder, int rank,
                                               uint64_t sequence)
{
    const uint32_t shown = recorder_page(recorder, rank)->memory[sequence % RECORDER_HISTORY];
    return (shown & ~3U) == (uint32_t)sequence << 2 ? shown & 3 : 0;
}

static inline void recorder_show_alias(const struct recorder *recorder, uint64_t sequence,
                                       uint16_t alias)
{
    atomic_store_explicit(&recorder->own->aliases[sequence % RECORDER_HISTORY], alias,
                          memory_order_relaxed);
}

static inline unsigned recorder_alias(const struct recorder *recorder, int rank, uint64_t sequence)
{
    return recorder_page(recorder, rank)->aliases[sequence % RECORDER_HISTORY];
}

static inline void recorder_show_external(const struct recorder *recorder, uint64_t label)
{
    atomic_store_explicit(&recorder->own->external, label, memory_order_relaxed);
}

static inline uint64_t recorder_external(const struct recorder *recorder, int rank)
{
    return atomic_load_explicit(&recorder_page(recorder, rank)->external, memory_order_relaxed);
}

static_assert(sizeof(struct record) == sizeof((struct recorder_page){0}.records[0]),
              "a page must hold every word of a record");

/* False if the rank has not reached that call, or is too far past it. */
bool recorder_read(const struct recorder *recorder, int rank, uint64_t sequence,
                   struct record *record);

/* The first call at which one of the next `peers` ranks is seen to differ from this one, or 0. */
uint64_t recorder_find_mismatch(const struct recorder *recorder, int peers);

/* True for the one rank that raises the claim from below `floor` to `value`. */
bool recorder_claim(const struct recorder *recorder, enum claim claim, uint64_t floor,
                    uint64_t value);

/* True for the one rank that changes the claim to `value`. Most keys have a claim of their own. */
bool recorder_claim_anew(const struct recorder *recorder, enum claim claim, int key,
                         uint64_t value);

/* True for the one rank that is the first to post that kind. */
bool recorder_post(const struct recorder *recorder, enum notice_kind kind, cohort_status status,
                   int exit_code, const char *report);

/* NULL unless one has been posted. */
const struct notice *recorder_notice(const struct recorder *recorder, enum notice_kind kind);
