#include "dispatch/senders.h"

#include "core/failure.h"

#include <string.h>

/* ---- Letters ---- */

static int *letter_at(const struct letters *letters, size_t index)
{
    return (int *)((char *)letters->items.data + index * letters->size);
}

static cohort_status reserve(struct letters *letters, size_t more)
{
    return buffer_reserve(&letters->items, (letters->count + more) * letters->size);
}

cohort_status letters_add(struct letters *letters, const void *letter)
{
    TRY(reserve(letters, 1));
    memcpy(letter_at(letters, letters->count++), letter, letters->size);
    return COHORT_OK;
}

void letters_sort(struct letters *letters, int (*compare)(const void *, const void *))
{
    if (letters->count > 1)
        qsort(letters->items.data, letters->count, letters->size, compare);
}

void letters_free(struct letters *letters)
{
    buffer_free(&letters->items);
    letters->count = 0;
}

static bool are_sorted(const struct letters *letters)
{
    for (size_t i = 1; i < letters->count; i++)
        if (*letter_at(letters, i) < *letter_at(letters, i - 1))
            return false;
    return true;
}

/* A radix sort, since it keeps the order of ties. */
static cohort_status sort_by_rank(struct letters *letters)
{
    enum { BITS = 6, DIGITS = 1 << BITS };
    for (int shift = 0; !are_sorted(letters); shift += BITS) {
        struct letters sorted = {.size = letters->size};
        TRY(reserve(&sorted, letters->count));
        size_t places[DIGITS + 1] = {0};
        for (size_t i = 0; i < letters->count; i++)
            places[(*letter_at(letters, i) >> shift) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            places[digit] += places[digit - 1];
        for (; sorted.count < letters->count; sorted.count++) {
            const int *letter = letter_at(letters, sorted.count);
            memcpy(letter_at(&sorted, places[(*letter >> shift) % DIGITS]++), letter, sorted.size);
        }
        letters_free(letters);
        *letters = sorted;
    }
    return COHORT_OK;
}

/* How many letters, from `first` on, go to one rank and fit in one message. */
static size_t run_length(const struct letters *letters, size_t first)
{
    size_t end = first + 1;
    while (end < letters->count && *letter_at(letters, end) == *letter_at(letters, first) &&
           (end + 1 - first) * letters->size <= MPI_PIECE_BYTES)
        end++;
    return end - first;
}

/* ---- Non-blocking consensus (Hoefler, Siebert and Lumsdaine, 2010) ----
 * A rank joins a reduction once its messages have been matched, and receives until that ends. It
 * can then be one round ahead of a peer, but not two, so two tags keep the rounds apart. */

static cohort_status send_all(cohort_group *group, int tag, const struct letters *out)
{
    struct pending *pending = &group->host.mpi.pending;
    for (size_t first = 0, count = 0; first < out->count; first += count) {
        const int *letter = letter_at(out, first);
        count = run_length(out, first);
        TRY(pending_reserve(pending, 1));
        TRY_MPI(MPI_Issend, letter, (int)(count * out->size), MPI_BYTE, *letter, tag,
                group->control, pending_next(pending));
    }
    return COHORT_OK;
}

static cohort_status receive_arrived(cohort_group *group, int tag, struct letters *in)
{
    for (;;) {
        int found = 0, bytes = 0;
        MPI_Message message = MPI_MESSAGE_NULL;
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status envelope;
        TRY_MPI(MPI_Improbe, MPI_ANY_SOURCE, tag, group->control, &found, &message, &envelope);
        if (!found)
            return COHORT_OK;
        PMPI_Get_count(&envelope, MPI_BYTE, &bytes);
        const size_t count = (size_t)bytes / in->size;
        TRY(reserve(in, count + 1)); /* a rank in another call may have sent a part of one more */
        TRY_MPI(MPI_Imrecv, letter_at(in, in->count), bytes, MPI_BYTE, &message, &request);
        TRY(waiter_complete(&group->waiter, &request));
        waiter_note_progress(&group->waiter);
        for (size_t i = 0; i < count; i++)
            *letter_at(in, in->count++) = envelope.MPI_SOURCE;
    }
}

static cohort_status receive_while_pending(cohort_group *group, int tag, struct letters *in)
{
    for (struct wait wait = {0};;) {
        bool done = false;
        TRY(receive_arrived(group, tag, in));
        TRY(pending_test(&group->host.mpi.pending, &group->waiter, &done));
        if (done)
            return COHORT_OK;
        TRY(waiter_pause_in_mpi(&group->waiter, &wait));
    }
}

static cohort_status by_consensus(cohort_group *group, const struct letters *out,
                                  struct letters *in)
{
    struct pending *pending = &group->host.mpi.pending;
    const int tag = TAG_SENDERS + (int)(group->senders.rounds++ % 2);
    group->last_route = ROUTE_MPI;
    TRY(send_all(group, tag, out));
    TRY(receive_while_pending(group, tag, in));
    TRY(pending_reserve(pending, 1));
    TRY_MPI(MPI_Iallreduce, MPI_IN_PLACE, &group->senders.has_failed, 1, MPI_INT, MPI_MAX,
            group->collectives, pending_next(pending));
    TRY(receive_while_pending(group, tag, in));
    TRY(monitor_compare(&group->monitor, NEARBY_PEERS));
    return sort_by_rank(in);
}

/* ---- A few letters on one node: an alltoall in shared memory is several times as quick ---- */

enum { MAX_PADDED_BYTES = 32 << 10, NO_LETTER = -1 };

/* Each rank's block has room for `longest` letters. */
static cohort_status by_alltoall(cohort_group *group, const struct letters *out, size_t longest,
                                 struct letters *in)
{
    const size_t slots = longest * (size_t)group->layout.size;
    TRY(reserve(in, 2 * slots));
    memset(letter_at(in, slots), NO_LETTER, slots * in->size);
    for (size_t first = 0, count = 0; first < out->count; first += count) {
        const int *letter = letter_at(out, first);
        count = run_length(out, first);
        memcpy(letter_at(in, slots + (size_t)*letter * longest), letter, count * in->size);
    }
    const struct call call = {CALL_ALLTOALL, COHORT_U8, .send = letter_at(in, slots),
                              .recv = letter_at(in, 0), .count = longest * in->size};
    TRY(host_run(&group->host, call, NULL));
    for (size_t slot = 0; slot < slots; slot++) {
        if (*letter_at(in, slot) == NO_LETTER)
            continue;
        *letter_at(in, slot) = (int)(slot / longest);
        memmove(letter_at(in, in->count++), letter_at(in, slot), in->size);
    }
    return COHORT_OK;
}

static cohort_status deliver(cohort_group *group, const struct letters *out, struct letters *in)
{
    if (!group->host.uses_shm || group->layout.node_count > 1)
        return by_consensus(group, out, in);
    /* A rank that has failed leaves it to the consensus to tell the others. */
    uint64_t longest = group->senders.has_failed ? MAX_PADDED_BYTES : 0;
    for (size_t first = 0, count = 0; first < out->count; first += count)
        longest = max_size(longest, count = run_length(out, first));
    host_sign(&group->host, group->monitor.signature);
    TRY(host_run(&group->host, call_to_combine(&longest, 1, COHORT_U64, COHORT_MAX),
                 &group->last_route));
    if (longest * out->size * (size_t)group->layout.size > MAX_PADDED_BYTES)
        return by_consensus(group, out, in);
    return longest ? by_alltoall(group, out, longest, in) : COHORT_OK;
}

cohort_status senders_exchange(cohort_group *group, cohort_status status, struct letters *letters)
{
    if (status == COHORT_OK)
        status = sort_by_rank(letters);
    group->senders.has_failed = status != COHORT_OK;
    if (status != COHORT_OK)
        letters->count = 0;

    struct letters out = *letters;
    *letters = (struct letters){.size = out.size};
    const cohort_status delivered = deliver(group, &out, letters);
    if (delivered != COHORT_OK) {
        /* MPI may still use both lists. */
        *letters = (struct letters){.size = out.size};
        return group_abandon(group, label_kind(watch_label(&group->monitor.watch)), delivered);
    }
    letters_free(&out);
    return group->senders.has_failed ? known_failure(error_agree(status, group->control))
                                     : COHORT_OK;
}
