/* Small reductions and barriers on one node, whose start never waits. Each rank posts its whole
 * input, and later combines all ranks' posts in rank order. Posts finish in the order of their
 * starts. One that finds its rank's outbox full goes to each peer through MPI. */
#pragma once

#include "base/buffer.h"
#include "host/reduce/kernels.h"
#include "host/shm/outbox.h"

/* A part of a post, with a reduction of its own. */
struct segment {
    combine_kernel *combine;
    size_t offset, count;
};

/* It must stay where it is until it is done. */
struct post {
    const char *send;
    char *recv; /* may be `send` */
    size_t bytes;
    const struct segment *segments;
    int segment_count; /* 0 on a rank that gets no result */
    /* The rest is set by the start. */
    bool is_done;
    struct outbox_place place;
    struct post *next;
};

struct posts {
    size_t capacity; /* of a post, in bytes; 0 if the group has no outboxes */
    struct outbox outbox;
    MPI_Comm comm;
    struct waiter *waiter;
    struct post *oldest, *newest;
    /* For the oldest: the posts of the first `heard` ranks, and room for those that MPI brings. */
    const char **found;
    const void **inputs;
    int heard;
    struct buffer received;
    size_t received_bytes; /* of the one that it is bringing */
    MPI_Request receiving;
    struct spill *oldest_spill, *newest_spill; /* the sends that MPI may not have finished */
};

/* `outboxes` has a struct outbox_memory for each rank of `comm`, and stays the caller's. */
cohort_status posts_open(struct posts *posts, struct window outboxes, size_t longest, MPI_Comm comm,
                         struct waiter *waiter);

/* In a group's last call: waits until the peers have what went through MPI. */
cohort_status posts_drain(struct posts *posts);
void posts_close(struct posts *posts);

cohort_status posts_start(struct posts *posts, struct post *post, uint64_t signature);
cohort_status posts_test(struct posts *posts, const struct post *post, bool *done);
cohort_status posts_wait(struct posts *posts, const struct post *post);
