#include "host/posts.h"

/* Every rank reads every post, so the longest one shrinks as a node's ranks grow. */
enum { MAX_READ_BYTES = 32 << 10 };

/* MPI delivers so short a message at once. A longer one may need its sender to stay in MPI. */
enum { PIECE_BYTES = 2 << 10 };

/* A copy of a post on its way through MPI: a request for each peer and piece, the stamp, and the
 * data. */
struct spill {
    struct spill *next;
    int request_count;
    MPI_Request requests[];
};

static int size_of(const struct posts *posts)
{
    return posts->outbox.window.parts;
}

/* ---- Past a full outbox ---- */

static cohort_status free_sent_spills(struct posts *posts)
{
    while (posts->oldest_spill) {
        struct spill *spill = posts->oldest_spill;
        for (int i = 0, is_sent = 0; i < spill->request_count; i++) {
            TRY_MPI(MPI_Test, &spill->requests[i], &is_sent, MPI_STATUS_IGNORE);
            if (!is_sent)
                return COHORT_OK;
        }
        posts->oldest_spill = spill->next;
        free(spill);
    }
    return COHORT_OK;
}

/* The post does not wait for these sends, since a peer receives only when it tests. */
static COLD cohort_status send_spill(struct posts *posts, const struct post *post)
{
    const int size = size_of(posts);
    const size_t bytes = STAMP_BYTES + post->bytes;
    const size_t requests = (size_t)size * (bytes / PIECE_BYTES + 1);
    struct spill *spill = allocate(1, sizeof *spill + requests * sizeof(MPI_Request) + bytes);
    if (!spill)
        return COHORT_ERR_MEMORY;
    *(posts->oldest_spill ? &posts->newest_spill->next : &posts->oldest_spill) = spill;
    posts->newest_spill = spill;
    char *message = memcpy(spill->requests + requests, &post->place.stamp, STAMP_BYTES);
    if (post->bytes)
        memcpy(message + STAMP_BYTES, post->send, post->bytes);
    for (int peer = 0; peer < size; peer++) {
        for (size_t at = 0; at < bytes && peer != posts->outbox.rank; at += PIECE_BYTES) {
            TRY_MPI(MPI_Isend, message + at, (int)min_size(PIECE_BYTES, bytes - at), MPI_BYTE, peer,
                    TAG_DEFERRED_REDUCTION, posts->comm, &spill->requests[spill->request_count]);
            spill->request_count++;
        }
    }
    return free_sent_spills(posts);
}

/* `*data` stays as it is until the peer's post has come. */
static COLD cohort_status receive_spill(struct posts *posts, int peer, const char **data)
{
    const size_t room = STAMP_BYTES + posts->capacity + PIECE_BYTES;
    TRY(buffer_reserve(&posts->received, (size_t)size_of(posts) * room));
    char *message = (char *)posts->received.data + (size_t)peer * room;
    for (; posts->received_bytes < STAMP_BYTES + posts->oldest->bytes;
         posts->received_bytes += PIECE_BYTES) {
        if (posts->receiving == MPI_REQUEST_NULL)
            TRY_MPI(MPI_Irecv, message + posts->received_bytes, PIECE_BYTES, MPI_BYTE, peer,
                    TAG_DEFERRED_REDUCTION, posts->comm, &posts->receiving);
        int has_come = 0;
        TRY_MPI(MPI_Test, &posts->receiving, &has_come, MPI_STATUS_IGNORE);
        if (!has_come)
            return COHORT_OK;
    }
    posts->received_bytes = 0;
    /* One from another call is dropped; the monitor names the mismatch. */
    if (memcmp(message, &posts->oldest->place.stamp, STAMP_BYTES) == 0)
        *data = message + STAMP_BYTES;
    return COHORT_OK;
}

/* ---- Posting and combining ---- */

cohort_status posts_start(struct posts *posts, struct post *post, uint64_t signature)
{
    post->place = outbox_next(&posts->outbox, signature, post->bytes);
    const bool is_in_outbox = outbox_write(&posts->outbox, &post->place, post->send, post->bytes);
    post->is_done = false;
    post->next = NULL;
    *(posts->oldest ? &posts->newest->next : &posts->oldest) = post;
    posts->newest = post;
    return is_in_outbox ? COHORT_OK : send_spill(posts, post);
}

/* Finds as many of the oldest post's inputs as have come. */
static ALWAYS_INLINE cohort_status listen(struct posts *posts)
{
    const struct post *post = posts->oldest;
    for (; posts->heard < size_of(posts); posts->heard++) {
        const int peer = posts->heard;
        const char **found = &posts->found[peer];
        if (peer == posts->outbox.rank) {
            *found = post->send;
            continue;
        }
        const enum outbox_news news = outbox_look(&posts->outbox, peer, &post->place);
        *found = news == OUTBOX_POSTED ? outbox_data(&posts->outbox, peer, &post->place) : NULL;
        if (news == OUTBOX_BYPASSED)
            TRY(receive_spill(posts, peer, found));
        if (!*found)
            break;
    }
    return COHORT_OK;
}

static ALWAYS_INLINE void finish_oldest(struct posts *posts)
{
    struct post *post = posts->oldest;
    const int size = size_of(posts);
    for (int i = 0; i < post->segment_count; i++) {
        const struct segment *segment = &post->segments[i];
        for (int rank = 0; rank < size; rank++)
            posts->inputs[rank] = posts->found[rank] + segment->offset;
        segment->combine(post->recv + segment->offset, posts->inputs, size, segment->count);
    }
    outbox_finish(&posts->outbox, &post->place);
    waiter_note_progress(posts->waiter);
    post->is_done = true;
    posts->oldest = post->next;
    posts->heard = 0;
}

static ALWAYS_INLINE cohort_status advance(struct posts *posts, const struct post *until)
{
    while (!until->is_done) {
        TRY(listen(posts));
        if (posts->heard < size_of(posts))
            return COHORT_OK;
        finish_oldest(posts);
    }
    return UNLIKELY(posts->oldest_spill) ? free_sent_spills(posts) : COHORT_OK;
}

cohort_status posts_test(struct posts *posts, const struct post *post, bool *done)
{
    TRY(advance(posts, post));
    *done = post->is_done;
    return COHORT_OK;
}

cohort_status posts_wait(struct posts *posts, const struct post *post)
{
    for (struct wait wait = {0};;) {
        TRY(advance(posts, post));
        if (post->is_done)
            return COHORT_OK;
        TRY(waiter_pause(posts->waiter, &wait));
    }
}

/* ---- Opening and closing ---- */

cohort_status posts_open(struct posts *posts, struct window outboxes, size_t longest, MPI_Comm comm,
                         struct waiter *waiter)
{
    const size_t size = (size_t)outboxes.parts;
    *posts = (struct posts){.capacity = min_size(longest, MAX_READ_BYTES / size),
                            .outbox.window = outboxes,
                            .comm = comm,
                            .waiter = waiter,
                            .found = allocate(size, sizeof *posts->found),
                            .inputs = allocate(size, sizeof *posts->inputs),
                            .receiving = MPI_REQUEST_NULL};
    PMPI_Comm_rank(comm, &posts->outbox.rank);
    return posts->found && posts->inputs ? COHORT_OK : COHORT_ERR_MEMORY;
}

cohort_status posts_drain(struct posts *posts)
{
    for (struct wait wait = {0}; posts->oldest_spill;) {
        TRY(free_sent_spills(posts));
        TRY(waiter_pause_in_mpi(posts->waiter, &wait));
    }
    return COHORT_OK;
}

/* After a failure MPI may still use the memory of an unfinished send or receive. */
void posts_close(struct posts *posts)
{
    if (posts->received.data && posts->receiving != MPI_REQUEST_NULL) {
        PMPI_Cancel(&posts->receiving);
        PMPI_Request_free(&posts->receiving);
    } else {
        buffer_free(&posts->received);
    }
    for (struct spill *spill = posts->oldest_spill; spill; spill = spill->next)
        for (int i = 0; i < spill->request_count; i++)
            if (spill->requests[i] != MPI_REQUEST_NULL)
                PMPI_Request_free(&spill->requests[i]);
    free((void *)posts->found);
    free((void *)posts->inputs);
    *posts = (struct posts){0};
}
