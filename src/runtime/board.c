#include "runtime/board.h"

#include "base/wait.h"

#include <stdio.h>

cohort_status board_open(struct board *board, struct window_site site)
{
    *board = (struct board){.rank = site.layout->local_rank, .size = site.layout->local_size};
    const cohort_status status = window_open(&board->window, sizeof(struct board_page), site);
    if (status != COHORT_OK) {
        *board = (struct board){.size = 1};
        TRY(window_open_private(&board->window, sizeof(struct board_page)));
    }
    board->own = board_page(board, board->rank);
    board->next = board_page(board, (board->rank + 1) % board->size);
    return status;
}

void board_close(struct board *board)
{
    window_close(&board->window);
    *board = (struct board){0};
}

static inline bool is_kept(uint64_t sequence, uint64_t published)
{
    /* The oldest entry may be half overwritten. */
    return sequence > 0 && sequence <= published && published - sequence < BOARD_HISTORY - 1;
}

static inline uint64_t read_word(const struct board *board, int rank, uint64_t sequence, int word)
{
    /* Acquire: keeps the second look at `published` after it. */
    return atomic_load_explicit(&board_page(board, rank)->records[sequence % BOARD_HISTORY][word],
                                memory_order_acquire);
}

bool board_read(const struct board *board, int rank, uint64_t sequence, struct record *record)
{
    if (!is_kept(sequence, board_published(board, rank)))
        return false;
    *record =
        (struct record){read_word(board, rank, sequence, 0), read_word(board, rank, sequence, 1),
                        read_word(board, rank, sequence, 2), read_word(board, rank, sequence, 3)};
    return is_kept(sequence, board_published(board, rank));
}

/* Both ranks must have reached the call. */
static inline bool differ_at(const struct board *board, int peer, uint64_t sequence)
{
    return read_word(board, board->rank, sequence, 3) != read_word(board, peer, sequence, 3) &&
           is_kept(sequence, board_published(board, board->rank)) &&
           is_kept(sequence, board_published(board, peer));
}

/* The call that the peer has left to MPI and this rank has not, or 0. MPI may be about to refuse
 * it, so it must last. */
static uint64_t forwarded_alone(const struct board *board, int peer)
{
    static const double seconds_to_refuse = 2;
    const uint64_t label = board_forwarded(board, peer);
    struct record own;
    if (!board_read(board, board->rank, label_sequence(label), &own) ||
        label_is_forwarded(own.label))
        return 0;
    const double until = clock_seconds() + seconds_to_refuse;
    while (board_forwarded(board, peer) == label && clock_seconds() < until)
        clock_sleep(0.0001);
    return board_forwarded(board, peer) == label ? label_sequence(label) : 0;
}

uint64_t board_find_mismatch(const struct board *board, int peers)
{
    const uint64_t own = board_published(board, board->rank);
    int peer = board->rank;
    for (int left = peers < board->size ? peers : board->size - 1; left > 0; left--) {
        peer = peer + 1 < board->size ? peer + 1 : 0;
        const uint64_t theirs = board_published(board, peer);
        uint64_t sequence = own < theirs ? own : theirs;
        if (!differ_at(board, peer, sequence)) {
            if (board_forwarded(board, peer) && (sequence = forwarded_alone(board, peer)))
                return sequence;
            continue;
        }
        while (differ_at(board, peer, sequence - 1))
            sequence--;
        return sequence;
    }
    return 0;
}

bool board_claim(const struct board *board, enum claim claim, uint64_t floor, uint64_t value)
{
    if (!board->own)
        return true;
    _Atomic uint64_t *held = &board_page(board, 0)->claims[claim];
    uint64_t seen = atomic_load(held);
    return seen < floor && atomic_compare_exchange_strong(held, &seen, value);
}

bool board_post(const struct board *board, enum notice_kind kind, cohort_status status,
                const char *report)
{
    if (!board->own)
        return true;
    struct notice *notice = &board_page(board, 0)->notices[kind];
    if (atomic_exchange(&notice->is_taken, true))
        return false;
    notice->status = status;
    notice->time = clock_seconds();
    snprintf(notice->report, sizeof notice->report, "%s", report);
    notice->is_posted = true;
    return true;
}

const struct notice *board_notice(const struct board *board, enum notice_kind kind)
{
    const struct notice *notice = &board_page(board, 0)->notices[kind];
    return notice->is_posted ? notice : NULL;
}
