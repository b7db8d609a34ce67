/* The patterns of the collectives, and of messages. The group ends the job on an error. */
#include "tools/info/check/patterns.h"

#include "base/util.h"

/* Not rank 0, which a call that ignores its root would get right. */
static int root_of(const struct trial *trial)
{
    return trial->size - 1;
}

static bool is_root(const struct trial *trial)
{
    return trial->rank == root_of(trial);
}

/* ---- Sizes ---- */

static void set_blocks(struct trial *trial, size_t count, size_t sent, size_t received)
{
    const size_t most = max_size(sent, received);
    trial->block = max_size(count / most, 1);
    trial->send_count = sent * trial->block;
    trial->recv_count = received * trial->block;
    trial->moved_count = most * trial->block;
}

static void one_in_place(struct trial *trial, size_t count)
{
    set_blocks(trial, count, 0, 1);
}

static void one_to_one(struct trial *trial, size_t count)
{
    set_blocks(trial, count, 1, 1);
}

static void two_to_two(struct trial *trial, size_t count)
{
    set_blocks(trial, count, 2, 2);
}

static void one_to_all(struct trial *trial, size_t count)
{
    set_blocks(trial, count, 1, (size_t)trial->size);
}

static void all_to_one(struct trial *trial, size_t count)
{
    set_blocks(trial, count, (size_t)trial->size, 1);
}

static void all_to_all(struct trial *trial, size_t count)
{
    set_blocks(trial, count, (size_t)trial->size, (size_t)trial->size);
}

/* ---- Calls ---- */

#define BUFFERS(trial) (trial)->send, (trial)->recv, (trial)->block, COHORT_F64

static void allreduce(const struct trial *trial, cohort_when when)
{
    cohort_allreduce(BUFFERS(trial), COHORT_SUM, trial->group, when);
}

static void broadcast(const struct trial *trial, cohort_when when)
{
    cohort_broadcast(trial->recv, trial->block, COHORT_F64, root_of(trial), trial->group, when);
}

static void reduce(const struct trial *trial, cohort_when when)
{
    cohort_reduce(BUFFERS(trial), COHORT_SUM, root_of(trial), trial->group, when);
}

static void reduce_scatter(const struct trial *trial, cohort_when when)
{
    cohort_reduce_scatter(BUFFERS(trial), COHORT_SUM, trial->group, when);
}

static void allgather(const struct trial *trial, cohort_when when)
{
    cohort_allgather(BUFFERS(trial), trial->group, when);
}

static void alltoall(const struct trial *trial, cohort_when when)
{
    cohort_alltoall(BUFFERS(trial), trial->group, when);
}

static void gather(const struct trial *trial, cohort_when when)
{
    cohort_gather(BUFFERS(trial), root_of(trial), trial->group, when);
}

static void scatter(const struct trial *trial, cohort_when when)
{
    cohort_scatter(BUFFERS(trial), root_of(trial), trial->group, when);
}

/* The first block goes up the ring, and the second goes down. */
static void exchange(const struct trial *trial, cohort_when when)
{
    const size_t block = trial->block;
    const int above = rank_at(trial, 1), below = rank_at(trial, -1);
    const cohort_outgoing sends[] = {{trial->send, block, above, 0},
                                     {trial->send + block, block, below, 1}};
    const cohort_incoming recvs[] = {{trial->recv, block, below, 0},
                                     {trial->recv + block, block, above, 1}};
    cohort_exchange(sends, 2, recvs, 2, COHORT_F64, trial->group, when);
}

/* ---- Results ---- */

/* The ranks' values at one index are an arithmetic series. */
static double sum_of_all(const struct trial *trial, size_t index)
{
    return (value_of(trial, 0, index) + value_of(trial, trial->size - 1, index)) * trial->size / 2;
}

static size_t in_own_block(const struct trial *trial, size_t index)
{
    return (size_t)trial->rank * trial->block + index;
}

static double after_broadcast(const struct trial *trial, size_t index)
{
    return value_of(trial, root_of(trial), index);
}

static double after_reduce(const struct trial *trial, size_t index)
{
    return is_root(trial) ? sum_of_all(trial, index) : UNWRITTEN;
}

static double after_reduce_scatter(const struct trial *trial, size_t index)
{
    return sum_of_all(trial, in_own_block(trial, index));
}

static double after_allgather(const struct trial *trial, size_t index)
{
    return value_of(trial, (int)(index / trial->block), index % trial->block);
}

static double after_alltoall(const struct trial *trial, size_t index)
{
    return value_of(trial, (int)(index / trial->block), in_own_block(trial, index % trial->block));
}

static double after_gather(const struct trial *trial, size_t index)
{
    return is_root(trial) ? after_allgather(trial, index) : UNWRITTEN;
}

static double after_scatter(const struct trial *trial, size_t index)
{
    return value_of(trial, root_of(trial), in_own_block(trial, index));
}

static double after_exchange(const struct trial *trial, size_t index)
{
    return value_of(trial, rank_at(trial, index < trial->block ? -1 : 1), index);
}

const struct pattern pattern_allreduce = {one_to_one, allreduce, .expected = sum_of_all};
const struct pattern pattern_broadcast = {one_in_place, broadcast, after_broadcast,
                                          .is_in_place = true};
const struct pattern pattern_reduce = {one_to_one, reduce, .expected = after_reduce};
const struct pattern pattern_reduce_scatter = {all_to_one, reduce_scatter,
                                               .expected = after_reduce_scatter};
const struct pattern pattern_allgather = {one_to_all, allgather, .expected = after_allgather};
const struct pattern pattern_alltoall = {all_to_all, alltoall, after_alltoall, .is_dense = true};
const struct pattern pattern_gather = {one_to_all, gather, after_gather, .is_dense = true};
const struct pattern pattern_scatter = {all_to_one, scatter, after_scatter, .is_dense = true};
const struct pattern pattern_exchange = {two_to_two, exchange, .expected = after_exchange};
