/* The supervisor's connections to the ranks. */
#pragma once

#include "tools/run/channel.h"
#include "tools/run/listener.h"

struct client {
    int socket; /* -1 once closed */
    int rank;   /* -1 until it has said hello with the right token */
    bool clean; /* none of its processes is left */
    size_t received;
    struct message message;
};

struct roster {
    struct listener listener;
    char token[TOKEN_CAPACITY];
    struct client *clients;
    int count, capacity;
    const struct client **by_rank; /* NULL for a rank that has not arrived */
    int size, arrived;             /* ranks */
    int busy;                      /* those that arrived, and are neither clean nor lost */
    bool failed, lost;
    double failed_at;
    struct failure first_failure, first_loss;
};

cohort_status roster_open(struct roster *roster, int size, enum extent extent);

/* Waits for the ranks or for `other` to be readable, and deals with the ranks. -1 is no limit. */
void roster_serve(struct roster *roster, int other, int milliseconds);

void roster_order_stop(const struct roster *roster);

/* Lets the ranks go. Their connections stay open, to show when they have gone. */
void roster_release(const struct roster *roster);

void roster_close(struct roster *roster);
