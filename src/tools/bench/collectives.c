#include "collectives.h"

#include "base/types.h"
#include "fatal.h"

#include <stdlib.h>

#define COLLECTIVE(name, ...) [KIND_##name] = {#name, __VA_ARGS__}
const struct collective collective_table[COLLECTIVE_COUNT] = {
    COLLECTIVE(barrier, .senders = NOBODY, NOBODY),
    COLLECTIVE(broadcast, .senders = THE_ROOT, EVERYONE),
    COLLECTIVE(allreduce, EVERYONE, EVERYONE, .combines = ALL_RANKS),
    COLLECTIVE(reduce, EVERYONE, THE_ROOT, .combines = ALL_RANKS),
    COLLECTIVE(reduce_scatter, EVERYONE, EVERYONE, .combines = ALL_RANKS, .splits_send = true),
    COLLECTIVE(scan, EVERYONE, EVERYONE, .combines = RANKS_UP_TO_MINE),
    COLLECTIVE(exscan, EVERYONE, EVERYONE, .combines = RANKS_BELOW_MINE),
    COLLECTIVE(allgather, EVERYONE, EVERYONE, .splits_recv = true),
    COLLECTIVE(alltoall, EVERYONE, EVERYONE, .splits_send = true, .splits_recv = true),
    COLLECTIVE(gather, EVERYONE, THE_ROOT, .splits_recv = true),
    COLLECTIVE(scatter, THE_ROOT, EVERYONE, .splits_send = true),
    COLLECTIVE(allgatherv, EVERYONE, EVERYONE, .splits_recv = true, .uneven = true),
    COLLECTIVE(alltoallv, EVERYONE, EVERYONE, .splits_send = true, .splits_recv = true,
               .uneven = true),
    COLLECTIVE(gatherv, EVERYONE, THE_ROOT, .splits_recv = true, .uneven = true),
    COLLECTIVE(scatterv, THE_ROOT, EVERYONE, .splits_send = true, .uneven = true),
    COLLECTIVE(exchange, NEIGHBOURS, NEIGHBOURS, .splits_send = true, .splits_recv = true),
    COLLECTIVE(halo, NEIGHBOURS, NEIGHBOURS, .splits_send = true, .splits_recv = true),
    COLLECTIVE(plan, EVERYONE, EVERYONE, .combines = ALL_RANKS),
};

/* Uneven blocks are alternately a half and one and a half of the average. In an alltoallv the
 * sequence starts at the owner's rank, so that both ends of a pair agree. */
static size_t block_count(const struct job *job, int owner, size_t block)
{
    const size_t place = (block + (job->kind == KIND_alltoallv ? (size_t)owner : 0)) % job->blocks;
    if (!collective_table[job->kind].uneven || (place ^ 1) == job->blocks)
        return job->count;
    return place % 2 ? job->count + job->count / 2 : job->count - job->count / 2;
}

static size_t block_offset(const struct job *job, int owner, size_t block)
{
    if (!collective_table[job->kind].uneven)
        return block * job->count;
    size_t offset = 0;
    for (size_t before = 0; before < block; before++)
        offset += block_count(job, owner, before);
    return offset;
}

struct job job_make(enum kind kind, cohort_type type, cohort_op op, size_t bytes,
                    cohort_group *group)
{
    const struct collective *shape = &collective_table[kind];
    struct job job = {.kind = kind, .type = type, .op = op, .group = group, .blocks = 1};
    job.rank = cohort_rank(group);
    job.size = cohort_size(group);
    if (shape->splits_send || shape->splits_recv)
        job.blocks = shape->senders == NEIGHBOURS ? 2 : (size_t)job.size;
    if (kind == KIND_plan)
        job.blocks = PLANNED_CALLS;
    if (shape->senders != NOBODY)
        job.count = max_size(1, bytes / type_table[type].size / job.blocks);
    job.own_count =
        kind == KIND_plan ? job.blocks * job.count : block_count(&job, 0, (size_t)job.rank);

    job.counts = allocate(2 * job.blocks * sizeof(size_t));
    job.offsets = job.counts + job.blocks;
    job.int_counts = allocate(2 * job.blocks * sizeof(int));
    job.int_offsets = job.int_counts + job.blocks;
    for (size_t block = 0; block < job.blocks; block++) {
        job.counts[block] = block_count(&job, job.rank, block);
        job.offsets[block] = block_offset(&job, job.rank, block);
        job.int_counts[block] = (int)job.counts[block];
        job.int_offsets[block] = (int)job.offsets[block];
    }
    return job;
}

struct job job_make_halo(int axis, size_t edge, cohort_group *group)
{
    struct job job = job_make(KIND_halo, COHORT_F64, COHORT_SUM, two_faces_bytes(edge), group);
    job.cube = cube_make(axis, edge, group);
    return job;
}

void job_free(struct job *job)
{
    cube_free(job->cube);
    free(job->counts);
    free(job->int_counts);
}

size_t job_bytes(const struct job *job)
{
    return job->blocks * job->count * type_size(job->type);
}

double job_bus_factor(const struct job *job)
{
    const double remote_share = (double)(job->size - 1) / job->size;
    if (job->kind == KIND_allreduce || job->kind == KIND_plan)
        return 2 * remote_share;
    const struct collective *shape = &collective_table[job->kind];
    const bool block_per_rank =
        (shape->splits_send || shape->splits_recv) && shape->senders != NEIGHBOURS;
    return block_per_rank ? remote_share : 1;
}

static bool takes_part(const struct call *call, enum party party)
{
    return party == THE_ROOT ? call->job->rank == call->root : party != NOBODY;
}

size_t call_send_count(const struct call *call)
{
    const struct job *job = call->job;
    const struct collective *shape = &collective_table[job->kind];
    if (!takes_part(call, shape->senders))
        return 0;
    return shape->splits_send ? job->blocks * job->count : job->own_count;
}

size_t call_piece_count(const struct call *call)
{
    const struct job *job = call->job;
    const struct collective *shape = &collective_table[job->kind];
    if (!takes_part(call, shape->receivers) ||
        (shape->combines == RANKS_BELOW_MINE && job->rank == 0))
        return 0;
    return shape->splits_recv ? job->blocks : 1;
}

struct piece call_piece(const struct call *call, size_t index)
{
    const struct job *job = call->job;
    const struct collective *shape = &collective_table[job->kind];
    struct piece piece = {.count = job->own_count, .source = call->root};
    if (shape->splits_recv)
        piece = (struct piece){job->offsets[index], job->counts[index], (int)index, 0};
    if (shape->senders == NEIGHBOURS) {
        piece.source = neighbour(job, index);
        piece.source_offset = job->offsets[1 - index];
    } else if (shape->splits_send) {
        piece.source_offset = block_offset(job, piece.source, (size_t)job->rank);
    }
    return piece;
}
