/* Each collective in two forms: for arrays, and (ending in _at) for addresses. */
#include "fortran/binding.h"

/* ---- From two arrays to the arguments of a C call ---- */

enum side { SEND, RECV };
static const char *const side_names[] = {"send", "recv"};

struct buffers {
    void *data[2];
    size_t sizes[2]; /* in elements */
    size_t count;    /* of one block, where blocks are even */
    cohort_type type;
};

/* An array that this rank does not use is NULL. Uneven blocks may leave gaps in `recv`. */
static struct buffers buffers_of(struct binding *call, array send, array recv, bool has_gaps)
{
    const array arrays[] = {send, recv};
    const unsigned access[] = {READS | SHORT_LIVED, has_gaps ? READS | WRITES : WRITES};
    struct buffers buffers = {0};
    for (enum side side = SEND; side <= RECV; side++) {
        if (!arrays[side])
            continue;
        struct section section;
        section_describe(&section, arrays[side]);
        buffers.data[side] = binding_buffer(call, side_names[side], &section, access[side]);
        buffers.sizes[side] = section.count;
        buffers.type = section.type;
    }
    if (send && recv && (send->type != recv->type || send->elem_len != recv->elem_len))
        binding_refuse(call,
                       "send and recv differ in type, kind or length (elements of %zu and %zu "
                       "bytes)",
                       send->elem_len, recv->elem_len);
    return buffers;
}

/* Each side holds that many blocks of one size; 0 if this rank does not use it. */
static struct buffers even_buffers(struct binding *call, array send, size_t send_blocks, array recv,
                                   size_t recv_blocks)
{
    struct buffers b =
        buffers_of(call, send_blocks ? send : NULL, recv_blocks ? recv : NULL, false);
    const size_t blocks[] = {send_blocks, recv_blocks};
    const enum side measured = send_blocks != 1 && recv_blocks == 1 ? RECV : SEND;
    b.count = b.sizes[measured] / max_size(blocks[measured], 1);
    for (enum side side = SEND; side <= RECV; side++)
        if (b.sizes[side] != blocks[side] * b.count)
            binding_refuse(call, "size(%s) is %zu, but must be %zu: %zu for each of %zu block%s",
                           side_names[side], b.sizes[side], blocks[side] * b.count, b.count,
                           blocks[side], blocks[side] == 1 ? "" : "s");
    return b;
}

/* A descriptor does not say which derived type it holds, so cohort_indexed goes by its size. */
static cohort_type reduced_type(struct binding *call, array send, cohort_type type, cohort_op op)
{
    if (array_is_logical(send) && op != COHORT_LAND && op != COHORT_LOR)
        binding_refuse(call, "send is logical, so op must be COHORT_LAND or COHORT_LOR");
    const bool is_indexed = send->type == CFI_type_struct &&
                            send->elem_len == sizeof(cohort_indexed) &&
                            (op == COHORT_MIN || op == COHORT_MAX);
    return is_indexed ? COHORT_F64_INDEXED : type;
}

/* ---- Even blocks ---- */

FORTRAN_CALL(barrier, SHARED_ARGUMENTS)
{
    BEGIN(call);
    binding_end(&call, cohort_barrier(*group, binding_when(&call)));
}

/* What comes between a collective's type and its group: as parameters, and as arguments. */
#define PARAMETERS_OP const cohort_op *op,
#define ARGUMENTS_OP *op,
#define PARAMETERS_ROOT const int *root,
#define ARGUMENTS_ROOT *root,
#define PARAMETERS_OP_ROOT PARAMETERS_OP PARAMETERS_ROOT
#define ARGUMENTS_OP_ROOT ARGUMENTS_OP ARGUMENTS_ROOT
#define PARAMETERS_NONE
#define ARGUMENTS_NONE

#define EVEN(name, more, send_blocks, recv_blocks, element_type)                              \
    FORTRAN_CALL(name, array send, array recv, PARAMETERS_##more SHARED_ARGUMENTS)            \
    {                                                                                         \
        BEGIN(call);                                                                          \
        const struct buffers b = even_buffers(&call, send, send_blocks, recv, recv_blocks);   \
        const cohort_type type = element_type;                                                \
        binding_end(&call, cohort_##name(b.data[SEND], b.data[RECV], b.count, type,           \
                                         ARGUMENTS_##more group[0], binding_when(&call)));    \
    }                                                                                         \
    FORTRAN_CALL(name##_at, address send, address recv, array count, const cohort_type *type, \
                 PARAMETERS_##more SHARED_ARGUMENTS)                                          \
    {                                                                                         \
        BEGIN(call);                                                                          \
        const size_t n = binding_count(&call, "count", count);                                \
        binding_end(&call, cohort_##name(*send, *recv, n, *type, ARGUMENTS_##more group[0],   \
                                         binding_when(&call)));                               \
    }

#define EACH_RANK call.size
#define AT_ROOT(blocks) (call.rank == *root ? (blocks) : 0)
#define REDUCED reduced_type(&call, send, b.type, *op)
#define MOVED b.type

EVEN(allreduce, OP, 1, 1, REDUCED)
EVEN(reduce, OP_ROOT, 1, AT_ROOT(1), REDUCED)
EVEN(reduce_scatter, OP, EACH_RANK, 1, REDUCED)
EVEN(scan, OP, 1, 1, REDUCED)
EVEN(exscan, OP, 1, call.rank > 0, REDUCED)
EVEN(allgather, NONE, 1, EACH_RANK, MOVED)
EVEN(alltoall, NONE, EACH_RANK, EACH_RANK, MOVED)
EVEN(gather, ROOT, 1, AT_ROOT(EACH_RANK), MOVED)
EVEN(scatter, ROOT, AT_ROOT(EACH_RANK), 1, MOVED)

/* ---- Uneven blocks ---- */

struct blocks {
    const size_t *counts, *offsets;
};

/* `names` are those of the two arrays. */
static struct blocks blocks_of(struct binding *call, const char *const names[2], array counts,
                               array offsets)
{
    const size_t *const converted = binding_counts(call, names[0], counts);
    return (struct blocks){converted, binding_counts(call, names[1], offsets)};
}
#define BLOCKS(counts, offsets) \
    blocks_of(&call, (const char *const[]){#counts, #offsets}, counts, offsets)
#define BLOCKS_IF(is_used) (is_used ? BLOCKS(counts, offsets) : (struct blocks){NULL, NULL})

static void check_room(struct binding *call, struct blocks blocks, const struct buffers *buffers,
                       enum side side)
{
    size_t end = 0;
    for (size_t rank = 0; blocks.counts && rank < call->size; rank++) {
        const size_t offset = blocks.offsets ? blocks.offsets[rank] : end;
        end = offset + blocks.counts[rank];
        if (blocks.counts[rank] > 0 && end > buffers->sizes[side])
            binding_refuse(call, "size(%s) is %zu, but rank %zu has a count of %zu at offset %zu",
                           side_names[side], buffers->sizes[side], rank, blocks.counts[rank],
                           offset);
    }
}

#define GATHERING(name, more, receives)                                                          \
    FORTRAN_CALL(name, array send, array recv, array counts, PARAMETERS_##more SHARED_ARGUMENTS, \
                 array offsets)                                                                  \
    {                                                                                            \
        BEGIN(call);                                                                             \
        const struct buffers b = buffers_of(&call, send, receives ? recv : NULL, true);          \
        const struct blocks in = BLOCKS_IF(receives);                                            \
        check_room(&call, in, &b, RECV);                                                         \
        binding_end(&call, cohort_##name(b.data[SEND], b.sizes[SEND], b.data[RECV], in.counts,   \
                                         in.offsets, b.type, ARGUMENTS_##more group[0],          \
                                         binding_when(&call)));                                  \
    }                                                                                            \
    FORTRAN_CALL(name##_at, address send, array count, address recv, array counts,               \
                 const cohort_type *type, PARAMETERS_##more SHARED_ARGUMENTS, array offsets)     \
    {                                                                                            \
        BEGIN(call);                                                                             \
        const size_t n = binding_count(&call, "count", count);                                   \
        const struct blocks in = BLOCKS_IF(receives);                                            \
        binding_end(&call, cohort_##name(*send, n, *recv, in.counts, in.offsets, *type,          \
                                         ARGUMENTS_##more group[0], binding_when(&call)));       \
    }

GATHERING(allgatherv, NONE, true)
GATHERING(gatherv, ROOT, call.rank == *root)

FORTRAN_CALL(scatterv, array send, array counts, array recv, const int *root, SHARED_ARGUMENTS,
             array offsets)
{
    BEGIN(call);
    const struct buffers b = buffers_of(&call, call.rank == *root ? send : NULL, recv, false);
    const struct blocks out = BLOCKS_IF(call.rank == *root);
    check_room(&call, out, &b, SEND);
    binding_end(&call, cohort_scatterv(b.data[SEND], out.counts, out.offsets, b.data[RECV],
                                       b.sizes[RECV], b.type, *root, *group, binding_when(&call)));
}

FORTRAN_CALL(scatterv_at, address send, array counts, address recv, array count,
             const cohort_type *type, const int *root, SHARED_ARGUMENTS, array offsets)
{
    BEGIN(call);
    const struct blocks out = BLOCKS_IF(call.rank == *root);
    const size_t n = binding_count(&call, "count", count);
    binding_end(&call, cohort_scatterv(*send, out.counts, out.offsets, *recv, n, *type, *root,
                                       *group, binding_when(&call)));
}

FORTRAN_CALL(alltoallv, array send, array send_counts, array recv, array recv_counts,
             SHARED_ARGUMENTS, array send_offsets, array recv_offsets)
{
    BEGIN(call);
    const struct buffers b = buffers_of(&call, send, recv, true);
    const struct blocks out = BLOCKS(send_counts, send_offsets);
    const struct blocks in = BLOCKS(recv_counts, recv_offsets);
    check_room(&call, out, &b, SEND);
    check_room(&call, in, &b, RECV);
    binding_end(&call,
                cohort_alltoallv(b.data[SEND], out.counts, out.offsets, b.data[RECV], in.counts,
                                 in.offsets, b.type, *group, binding_when(&call)));
}

FORTRAN_CALL(alltoallv_at, address send, array send_counts, address recv, array recv_counts,
             const cohort_type *type, SHARED_ARGUMENTS, array send_offsets, array recv_offsets)
{
    BEGIN(call);
    const struct blocks out = BLOCKS(send_counts, send_offsets);
    const struct blocks in = BLOCKS(recv_counts, recv_offsets);
    binding_end(&call, cohort_alltoallv(*send, out.counts, out.offsets, *recv, in.counts,
                                        in.offsets, *type, *group, binding_when(&call)));
}

/* ---- Exact sums ---- */

/* The last dimensions of `terms` number the fields, and have the shape of `sums`. */
static void check_fields(struct binding *call, array terms, array sums)
{
    const int first = terms->rank - sums->rank;
    if (first < 0)
        binding_refuse(call, "sums has %d dimensions, but terms has only %d", sums->rank,
                       terms->rank);
    for (int i = 0; first >= 0 && terms->base_addr && sums->base_addr && i < sums->rank; i++)
        if (terms->dim[first + i].extent != sums->dim[i].extent)
            binding_refuse(call, "size(terms, %d) is %td, but size(sums, %d) is %td", first + i + 1,
                           terms->dim[first + i].extent, i + 1, sums->dim[i].extent);
}

FORTRAN_CALL(sum_exact, array terms, array sums, SHARED_ARGUMENTS)
{
    BEGIN(call);
    struct section in, out;
    section_describe(&in, terms);
    section_describe(&out, sums);
    const double *const from = binding_buffer(&call, "terms", &in, READS | SHORT_LIVED);
    double *const to = binding_buffer(&call, "sums", &out, WRITES);
    check_fields(&call, terms, sums);
    if (in.count > 0 && out.count == 0)
        binding_refuse(&call, "sums is not allocated");
    const size_t count = in.count / max_size(out.count, 1);
    binding_end(&call,
                cohort_sum_exact(from, count, count, out.count, to, *group, binding_when(&call)));
}

FORTRAN_CALL(sum_exact_at, address terms, array count, array stride, array fields, address sums,
             SHARED_ARGUMENTS)
{
    BEGIN(call);
    const size_t n = binding_count(&call, "count", count);
    const size_t step = binding_count(&call, "stride", stride);
    const size_t field_count = binding_count(&call, "fields", fields);
    binding_end(&call,
                cohort_sum_exact(*terms, n, step, field_count, *sums, *group, binding_when(&call)));
}
