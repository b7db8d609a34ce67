/* One call, described alike on every rank, and what cohort.h and the design say follows from it. */
#pragma once

#include "formula.h"
#include "harness.h"
#include "memory.h"

/* EXCHANGE is an alltoallv made of messages. */
enum collective {
    BARRIER,
    BROADCAST,
    ALLREDUCE,
    REDUCE,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN,
    ALLGATHER,
    ALLTOALL,
    GATHER,
    SCATTER,
    ALLGATHERV,
    GATHERV,
    SCATTERV,
    ALLTOALLV,
    EXCHANGE,
    COLLECTIVE_COUNT
};

enum side { SEND, RECV };

/* Who uses a buffer, and whether it holds one block or one for each rank. */
enum use { NOBODY, ONE, EACH, ONE_AT_ROOT, EACH_AT_ROOT };

struct shape {
    const char *name;
    enum use use[2];
    bool reduces, uneven;
};
extern const struct shape shapes[COLLECTIVE_COUNT];

enum timing { NOW, LATER, ON_STREAM };

struct plan {
    enum collective collective;
    const struct type *type;
    cohort_op op;
    size_t count; /* of the largest block */
    int root;
    enum timing timing;
    enum memory memory;
    bool in_place, unaligned;
    uint64_t apart_ranks; /* a bit for each rank, modulo 64, that is not in place all the same */
    uint64_t seed; /* the data, uneven counts, the layout, and whether unused buffers are NULL */
};

/* A sum of `count` 32-bit integers, or a move of them, to be adjusted by the caller. */
struct plan plan_for(enum collective collective, size_t count, enum timing timing,
                     enum memory memory);

bool plan_is_valid(const struct plan *plan);
bool plan_has_each(const struct plan *plan, enum side side);
/* The blocks in `rank`'s buffer: 0, 1 or `size`. */
int plan_blocks(const struct plan *plan, int size, int rank, enum side side);
/* The ranks at the ends of a block. A block that goes to all ranks alike has `to` = -1. */
struct ends {
    int from, to;
};
struct ends plan_ends(const struct plan *plan, int rank, enum side side, int block);
size_t plan_count(const struct plan *plan, struct ends ends);
enum memory plan_memory(const struct plan *plan, int rank, enum side side);

/* NULL where the library may choose, as when there is no data. */
const char *plan_route(const struct plan *plan, const struct team *team);

struct plan_text {
    char text[256];
};
struct plan_text plan_text(const struct plan *plan, const struct team *team);
