/* Makes a halo's call, and compares every byte of its fields with the decomposition. */
#pragma once

#include "collectives/buffer.h"
#include "collectives/plan.h"
#include "decomposition.h"

/* A halo, and what it was made of. */
struct specimen {
    const struct team *team;
    struct decomposition *decomposition;
    const struct type *type;
    size_t elements;
    cohort_halo *halo;
};

/* It takes over the decomposition. */
struct specimen specimen_make(const struct team *team, struct decomposition *decomposition,
                              cohort_type type, size_t elements);
void specimen_free(struct specimen *specimen);

enum { MAX_FIELDS = 70 };
#define UPDATE ((cohort_op)0)

/* One call. The caller sets the first five members, alike on all ranks. */
struct fields {
    cohort_op op; /* or UPDATE */
    int count;
    enum timing timing;
    enum memory memory;
    uint64_t seed;

    const struct specimen *specimen;
    struct buffer buffers[MAX_FIELDS];
    void *stream;
    cohort_request *request;
};

void fields_prepare(struct fields *fields, const struct specimen *specimen);
void fields_free(struct fields *fields);

/* Gives the fields their first contents again. */
void fields_load(const struct fields *fields);

/* Only the call, whatever it returns. */
cohort_status fields_call(struct fields *fields);

/* The call must succeed. */
void fields_start(struct fields *fields);

/* Waits for the call, and checks ghosts, own points, padding and guards. */
void fields_check(struct fields *fields);

/* All of it. */
void fields_run(struct fields *fields, const struct specimen *specimen);
