#include "monitor/check/recorder.h"

#include "base/clock.h"

#include <stdio.h>

cohort_status recorder_open(struct recorder *recorder, struct window_site site)
{
    *recorder = (struct recorder){.rank = site.layout->local_rank, .size = site.layout->local_size};
    const cohort_status status = window_open(&recorder->window, sizeof(struct recorder_page), site);
    if (status != COHORT_OK) {
        *recorder = (struct recorder){.size = 1};
        TRY(window_open_private(&recorder->window, sizeof(struct recorder_page)));
    }
    recorder->own = recorder_page(recorder, recorder->rank);
    recorder->next = recorder_page(recorder, (recorder->rank + 1) % recorder->size);
    return status;
}

void recorder_close(struct recorder *recorder)
{
    window_close(&recorder->window);
    *recorder = (struct recorder){0};
}

static inline bool is_kept(uint64_t sequence, uint64_t published)
{
    /* The oldest entry may be half overwritten. */
    return sequence > 0 && sequence <= published && published - sequence < RECORDER_HISTORY - 1;
}

static inline uint64_t read_word(const struct recorder *recorder, int rank, uint64_t sequence,
                                 int word)
{
    /* Acquire: keeps the second look at `published` after it. */
    return atomic_load_explicit(
        &recorder_page(recorder, rank)->records[sequence % RECORDER_HISTORY][word],
        memory_order_acquire);
}

bool recorder_read(const struct recorder *recorder, int rank, uint64_t sequence,
                   struct record *record)
{
    if (!is_kept(sequence, recorder_published(recorder, rank)))
        return false;
    *record = (struct record){
        read_word(recorder, rank, sequence, 0), read_word(recorder, rank, sequence, 1),
        read_word(recorder, rank, sequence, 2), read_word(recorder, rank, sequence, 3)};
    return is_kept(sequence, recorder_published(recorder, rank));
}

/* Both ranks must have reached the call. */
static inline bool differ_at(const struct recorder *recorder, int peer, uint64_t sequence)
{
    return read_word(recorder, recorder->rank, sequence, 3) !=
               read_word(recorder, peer, sequence, 3) &&
           is_kept(sequence, recorder_published(recorder, recorder->rank)) &&
           is_kept(sequence, recorder_published(recorder, peer));
}

/* The call that the peer has left to MPI and this rank has not, or 0. MPI may be about to refuse
 * that call, so it counts only if the peer stays in it for a while. */
static uint64_t external_alone(const struct recorder *recorder, int peer)
{
    static const double seconds_to_refuse = 2;
    const uint64_t label = recorder_external(recorder, peer);
    struct record own;
    if (!recorder_read(recorder, recorder->rank, label_sequence(label), &own) ||
        label_is_external(own.label))
        return 0;
    const double until = clock_seconds() + seconds_to_refuse;
    while (recorder_external(recorder, peer) == label && clock_seconds() < until)
        clock_sleep(0.0001);
    return recorder_external(recorder, peer) == label ? label_sequence(label) : 0;
}

uint64_t recorder_find_mismatch(const struct recorder *recorder, int peers)
{
    const uint64_t own = recorder_published(recorder, recorder->rank);
    int peer = recorder->rank;
    for (int left = peers < recorder->size ? peers : recorder->size - 1; left > 0; left--) {
        peer = peer + 1 < recorder->size ? peer + 1 : 0;
        const uint64_t theirs = recorder_published(recorder, peer);
        uint64_t sequence = own < theirs ? own : theirs;
        if (!differ_at(recorder, peer, sequence)) {
            if (recorder_external(recorder, peer) && (sequence = external_alone(recorder, peer)))
                return sequence;
            continue;
        }
        while (differ_at(recorder, peer, sequence - 1))
            sequence--;
        return sequence;
    }
    return 0;
}

bool recorder_claim(const struct recorder *recorder, enum claim claim, uint64_t floor,
                    uint64_t value)
{
    if (!recorder->own)
        return true;
    _Atomic uint64_t *held = &recorder_page(recorder, 0)->claims[claim];
    uint64_t seen = atomic_load(held);
    return seen < floor && atomic_compare_exchange_strong(held, &seen, value);
}

bool recorder_claim_anew(const struct recorder *recorder, enum claim claim, int key, uint64_t value)
{
    return atomic_exchange(&recorder_page(recorder, key % recorder->size)->claims[claim], value) !=
           value;
}

bool recorder_post(const struct recorder *recorder, enum notice_kind kind, cohort_status status,
                   int exit_code, const char *report)
{
    if (!recorder->own)
        return true;
    struct notice *notice = &recorder_page(recorder, 0)->notices[kind];
    if (atomic_exchange(&notice->is_taken, true))
        return false;
    notice->status = status;
    notice->exit_code = exit_code;
    notice->time = clock_seconds();
    snprintf(notice->report, sizeof notice->report, "%s", report);
    notice->is_posted = true;
    return true;
}

const struct notice *recorder_notice(const struct recorder *recorder, enum notice_kind kind)
{
    const struct notice *notice = &recorder_page(recorder, 0)->notices[kind];
    return notice->is_posted ? notice : NULL;
}
