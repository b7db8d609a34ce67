#include "host/posts.h"

/* Every rank reads every post, so the longest one shrinks as a node's ranks grow. */
enum { MAX_POST_BYTES = 4 << 10, MAX_READ_BYTES = 32 << 10 };

/* A copy of a post on its way through MPI: a request for each rank, the stamp, and the data. */
struct spill {
    struct spill *next;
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
        for (int peer = 0, is_sent = 0; peer < size_of(posts); peer++) {
            TRY_MPI(MPI_Test, &spill->requests[peer], &is_sent, MPI_STATUS_IGNORE);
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
    struct spill *spill = allocate(1, sizeof *spill + (size_t)size * sizeof(MPI_Request) + bytes);
    if (!spill)
        return COHORT_ERR_MEMORY;
    *(posts->oldest_spill ? &posts->newest_spill->next : &posts->oldest_spill) = spill;
    posts->newest_spill = spill;
    char *message = memcpy(spill->requests + size, &post->place.stamp, STAMP_BYTES);
    if (post->bytes)
        memcpy(message + STAMP_BYTES, post->send, post->bytes);
    for (int peer = 0; peer < size; peer++)
        spill->requests[peer] = MPI_REQUEST_NULL;
    for (int peer = 0; peer < size; peer++)
        if (peer != posts->outbox.rank)
            TRY_MPI(MPI_Isend, message, (int)bytes, MPI_BYTE, peer, TAG_DEFERRED_REDUCTION,
                    posts->comm, &spill->requests[peer]);
    return free_sent_spills(posts);
}

/* `*data` stays as it is until the peer's post has come. */
static COLD cohort_status receive_spill(struct posts *posts, int peer, const char **data)
{
    const size_t room = STAMP_BYTES + posts->capacity;
    TRY(buffer_reserve(&posts->received, (size_t)size_of(posts) * room));
    char *message = (char *)posts->received.data + (size_t)peer * room;
    if (posts->receiving == MPI_REQUEST_NULL)
        TRY_MPI(MPI_Irecv, message, (int)room, MPI_BYTE, peer, TAG_DEFERRED_REDUCTION, posts->comm,
                &posts->receiving);
    int has_come = 0;
    TRY_MPI(MPI_Test, &posts->receiving, &has_come, MPI_STATUS_IGNORE);
    /* One from another call is dropped; the monitor names the mismatch. */
    if (has_come && memcmp(message, &posts->oldest->place.stamp, STAMP_BYTES) == 0)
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
    posts->idle_tests = 0;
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

/* A peer may need this rank's MPI before it posts, and the caller may do nothing but test. */
cohort_status posts_test(struct posts *posts, const struct post *post, bool *done)
{
    enum { QUICK_TESTS = 256 };
    TRY(advance(posts, post));
    *done = post->is_done;
    if (!*done && (++posts->idle_tests > QUICK_TESTS || posts->waiter->oversubscribed))
        waiter_drive_mpi(posts->waiter);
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

cohort_status posts_open(struct posts *posts, struct window outboxes, MPI_Comm comm,
                         struct waiter *waiter)
{
    const size_t size = (size_t)outboxes.parts;
    *posts = (struct posts){.capacity = min_size(MAX_POST_BYTES, MAX_READ_BYTES / size),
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
        for (int peer = 0; peer < size_of(posts); peer++)
            if (spill->requests[peer] != MPI_REQUEST_NULL)
                PMPI_Request_free(&spill->requests[peer]);
    free((void *)posts->found);
    free((void *)posts->inputs);
    *posts = (struct posts){0};
}
