/* Makes the call of a plan, and compares every byte of its buffers with the formula. */
#pragma once

#include "buffer.h"
#include "plan.h"

/* One of the call's two buffer arguments. */
struct argument {
    struct buffer *buffer;
    size_t start; /* in bytes; not 0 only in place */
    int blocks;
    size_t *counts, *offsets, extent; /* in elements */
    bool packed;
    void *pointer;
};

/* Points into itself, so it cannot be moved. */
struct trial {
    const struct team *team;
    struct plan plan;
    struct buffer buffers[2];
    int buffer_count;
    struct argument arguments[2];
    void *stream;
    cohort_request *request;
    cohort_plan **planned; /* if set, the call is added to this plan */
};

void trial_prepare(struct trial *trial, const struct team *team, const struct plan *plan);
void trial_free(struct trial *trial);

/* Gives the buffers their first contents again. */
void trial_load(const struct trial *trial);

/* Only the call, whatever it returns. */
cohort_status trial_call(struct trial *trial);

/* The call must succeed, on the route of the design. */
void trial_start(struct trial *trial);

/* Waits for the call, and checks the results, the guards and everything else. */
void trial_check(struct trial *trial);

/* Checks that the buffers hold their first contents. */
void trial_check_untouched(const struct trial *trial);

/* All of it. Does nothing for a plan that is not valid. */
void trial_run(const struct team *team, const struct plan *plan);

/* The same, whatever route the call takes. */
void trial_run_on_any_route(const struct team *team, const struct plan *plan);

/* trial_run for each collective, in place and not, with a root that moves. */
void trial_run_each(const struct team *team, size_t count, enum timing timing, enum memory memory);
