#include "pmpi/device/host_copy.h"

#include "base/buffer.h"
#include "base/host_memory.h"
#include "device/pointers.h"
#include "pmpi/device/copier.h"
#include "pmpi/timing.h"
#include "pmpi/watch/operation.h"

#include <sys/mman.h>

/* A larger copy may be mostly gaps, as for a face of a grid, and those take no memory. */
enum { LARGEST_FROM_HEAP = 32 << 20 };

/* ---- Finding the device buffers ---- */

/* Which of the call's blocks lie in the buffer of a side, and what the call does to them. */
struct usage {
    enum side blocks;
    bool is_read, is_written;
};

static struct usage usage_of(const struct mpi_call *call, enum side side)
{
    const enum call_kind kind = call->function->kind;
    const bool is_in_place = call->sides[in_place_side(kind)].base == MPI_IN_PLACE;
    if (side == SEND)
        return (struct usage){SEND, true, false};
    /* Rank 0 gets no result from an exclusive scan. */
    return (struct usage){
        is_in_place && kind == CALL_REDUCE_SCATTER ? SEND : RECV,
        is_in_place || kind == CALL_EXSCAN || has_trait(call->function, READS_RESULT), true};
}

/* Without a layout if it is empty, or if MPI will refuse it. */
static struct placed_block place(const struct mpi_call *call, struct typed_block block)
{
    struct type_layout *layout = block.count > 0 ? type_layout_of(block.type) : NULL;
    if (!layout || layout->footprint.size == 0)
        return (struct placed_block){0};
    const MPI_Count unit = has_trait(call->function, TYPE_ARRAYS) ? 1 : layout->footprint.extent;
    return (struct placed_block){block.displacement * unit, block.count, layout};
}

/* MPI can read managed memory itself. But a blocking collective is ordered after the legacy default
 * stream, whether it is routed or not. */
static int gpu_holding(const struct mpi_call *call, uintptr_t address)
{
    if (host_memory_is_sure((const void *)address))
        return NO_GPU;
    const struct holder holder = pointer_holder((const void *)address);
    const bool is_ordered = !function_is_message(call->function) &&
                            !has_trait(call->function, NONBLOCKING | PERSISTENT | LOCAL);
    return holder.is_managed && !is_ordered ? NO_GPU : holder.gpu;
}

/* From MPI_BOTTOM, each run may lie in another kind of memory. */
static int gpu_of_block(const struct mpi_call *call, const char *base, struct placed_block block,
                        MPI_Datatype type)
{
    const uintptr_t start = (uintptr_t)base + (uintptr_t)block.offset;
    if (base != MPI_BOTTOM)
        return gpu_holding(call, start + (uintptr_t)block.layout->footprint.first);
    int gpu = NO_GPU;
    type_layout_hold(block.layout, type);
    for (size_t i = 0; i < block.layout->runs.count && gpu == NO_GPU; i++)
        gpu = gpu_holding(call, start + (uintptr_t)block.layout->runs.at[i].offset);
    type_layout_release(block.layout);
    return gpu;
}

int host_copy_locate(const struct mpi_call *call, const struct comm_state *state, enum side side)
{
    const char *base = call->sides[side].base;
    if (base == MPI_IN_PLACE || host_memory_is_sure(base))
        return NO_GPU;
    const enum side listed = usage_of(call, side).blocks;
    int gpu = NO_GPU;
    for (int i = 0, count = blocks_count(call, state, listed); i < count && gpu == NO_GPU; i++) {
        const struct typed_block typed = blocks_at(call, state, listed, i);
        const struct placed_block block = place(call, typed);
        if (!block.layout)
            continue;
        gpu = gpu_of_block(call, base, block, typed.type);
        if (!has_trait(call->function, TYPE_ARRAYS))
            break;
    }
    return gpu;
}

/* ---- Opening and closing ---- */

static cohort_status allocate_copy(struct copied_side *side)
{
    MPI_Count lowest = INT64_MAX, highest = INT64_MIN;
    for (const struct placed_block *block = side->blocks; block < side->blocks + side->block_count;
         block++) {
        const struct footprint *element = &block->layout->footprint;
        const MPI_Count first = block->offset + element->first,
                        last = first + (block->count - 1) * element->extent;
        lowest = first < lowest ? first : lowest;
        lowest = last < lowest ? last : lowest;
        highest = first + element->span > highest ? first + element->span : highest;
        highest = last + element->span > highest ? last + element->span : highest;
    }
    /* It keeps the buffer's alignment, on which a user op may count. */
    enum { ALIGNMENT = 64 };
    side->bytes = (size_t)(highest - lowest) + ALIGNMENT;
    if (side->bytes <= LARGEST_FROM_HEAP) {
        side->memory = malloc(side->bytes);
    } else {
        void *mapped = mmap(NULL, side->bytes, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        side->memory = mapped == MAP_FAILED ? NULL : mapped;
    }
    if (!side->memory)
        return fail_for_memory(side->bytes);
    const uintptr_t host = (uintptr_t)side->memory - (uintptr_t)lowest;
    side->host = (char *)(host + ((uintptr_t)side->device - host) % ALIGNMENT);
    return COHORT_OK;
}

static cohort_status open_side(struct host_copy *copy, const struct mpi_call *given,
                               const struct comm_state *state, enum side which, int gpu)
{
    const struct usage usage = usage_of(given, which);
    const int count = blocks_count(given, state, usage.blocks);
    struct copied_side *side = &copy->sides[which];
    *side = (struct copied_side){.blocks = layer_allocate((size_t)count, sizeof *side->blocks),
                                 .is_read = usage.is_read,
                                 .is_written = usage.is_written,
                                 .gpu = gpu,
                                 .device = given->sides[which].base};
    for (int i = 0; i < count; i++) {
        const struct typed_block typed = blocks_at(given, state, usage.blocks, i);
        const struct placed_block block = place(given, typed);
        if (!block.layout)
            continue;
        type_layout_hold(block.layout, typed.type);
        side->blocks[side->block_count++] = block;
    }
    TRY(allocate_copy(side));
    copy->call.sides[which].base = side->host;
    if (given->function->kind == CALL_BROADCAST)
        copy->call.sides[other_side(which)].base = side->host;
    return COHORT_OK;
}

cohort_status host_copy_open(struct host_copy **copy, const struct mpi_call *given, bool has_sides)
{
    const struct comm_state *state = comm_find(given->comm);
    const int gpus[] = {host_copy_locate(given, state, SEND), host_copy_locate(given, state, RECV)};
    *copy = NULL;
    if (gpus[SEND] == NO_GPU && gpus[RECV] == NO_GPU)
        return COHORT_OK;
    timing_note_gpu(gpus, has_sides);
    *copy = layer_allocate(1, sizeof **copy);
    (*copy)->call = *given;
    for (enum side side = SEND; side <= RECV; side++)
        if (gpus[side] != NO_GPU && has_sides)
            TRY(open_side(*copy, given, state, side, gpus[side]));
    return COHORT_OK;
}

void host_copy_close(struct host_copy *copy)
{
    for (enum side which = SEND; copy && which <= RECV; which++) {
        const struct copied_side *side = &copy->sides[which];
        for (int i = 0; i < side->block_count; i++)
            type_layout_release(side->blocks[i].layout);
        free(side->blocks);
        if (side->bytes <= LARGEST_FROM_HEAP)
            free(side->memory);
        else if (side->memory)
            munmap(side->memory, side->bytes);
    }
    free(copy);
}

/* ---- Copying ---- */

/* The order does not matter here, so each run of an element is copied for all elements at once. */
static cohort_status add_elements(struct copier *copier, const struct placed_block *block,
                                  MPI_Count count)
{
    const struct runs *runs = &block->layout->runs;
    const MPI_Count extent = block->layout->footprint.extent;
    for (const struct run *run = runs->at; run < runs->at + runs->count; run++) {
        const bool by_element = count <= run->rows;
        for (MPI_Count i = 0; i < (by_element ? count : run->rows); i++) {
            const MPI_Count offset =
                block->offset + run->offset + i * (by_element ? extent : run->stride);
            TRY(copier_add(copier, by_element
                                       ? (struct run){offset, run->bytes, run->rows, run->stride}
                                       : (struct run){offset, run->bytes, count, extent}));
        }
    }
    return COHORT_OK;
}

/* A message may end inside an element. */
static cohort_status add_part_of_element(struct copier *copier, const struct runs *runs,
                                         MPI_Count offset, MPI_Count bytes)
{
    for (const struct run *run = runs->at; bytes > 0; bytes -= run->rows * run->bytes, run++) {
        const MPI_Count rows = bytes / run->bytes < run->rows ? bytes / run->bytes : run->rows;
        TRY(copier_add(copier, (struct run){offset + run->offset, run->bytes, rows, run->stride}));
        if (rows < run->rows)
            TRY(copier_add(copier, (struct run){offset + run->offset + rows * run->stride,
                                                bytes % run->bytes, 1, 0}));
    }
    return COHORT_OK;
}

/* One copy takes about as long as it does to move a few KiB. Gaps may be read, but not written. */
static bool is_quicker_with_gaps(const struct copied_side *side, const struct placed_block *block)
{
    enum { MANY_RUNS = 64, BYTES_PER_COPY = 4096 };
    const MPI_Count runs = (MPI_Count)block->layout->runs.count;
    return side->device != MPI_BOTTOM && runs >= MANY_RUNS &&
           block->layout->footprint.span <= runs * BYTES_PER_COPY;
}

static cohort_status add_blocks(struct copier *copier, const struct copied_side *side,
                                enum direction direction, MPI_Count max_bytes)
{
    for (const struct placed_block *block = side->blocks; block < side->blocks + side->block_count;
         block++) {
        const struct footprint *element = &block->layout->footprint;
        if (direction == TO_HOST && is_quicker_with_gaps(side, block)) {
            TRY(copier_add(copier, (struct run){block->offset + element->first, element->span,
                                                block->count, element->extent}));
            continue;
        }
        const MPI_Count whole = max_bytes / element->size;
        TRY(add_elements(copier, block, whole < block->count ? whole : block->count));
        if (whole < block->count)
            TRY(add_part_of_element(copier, &block->layout->runs,
                                    block->offset + whole * element->extent,
                                    max_bytes % element->size));
    }
    return COHORT_OK;
}

/* It copies no more than `max_bytes` of any block. */
static cohort_status copy_side(const struct copied_side *side, enum direction direction,
                               MPI_Count max_bytes)
{
    struct copier *copier = NULL;
    TRY(copier_start(&copier, direction, side->device, side->host, side->gpu));
    return copier_finish(copier, add_blocks(copier, side, direction, max_bytes));
}

cohort_status host_copy_load(const struct host_copy *copy)
{
    for (enum side side = SEND; side <= RECV; side++)
        if (copy->sides[side].is_read)
            TRY(copy_side(&copy->sides[side], TO_HOST, INT64_MAX));
    return COHORT_OK;
}

cohort_status host_copy_store(const struct host_copy *copy, const MPI_Status *status)
{
    const struct copied_side *side = &copy->sides[RECV];
    const struct mpi_function *function = copy->call.function;
    if (!side->is_written)
        return COHORT_OK;
    /* A buffer that has been read goes back whole: MPICH gives no size for an MPI_Isendrecv. */
    const bool has_size =
        status && function_is_message(function) && !has_trait(function, LOCAL) && !side->is_read;
    MPI_Count bytes = INT64_MAX;
    int is_cancelled = 0;
    if (has_size) {
        PMPI_Test_cancelled(status, &is_cancelled);
        PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    }
    return is_cancelled || bytes <= 0 ? COHORT_OK : copy_side(side, TO_DEVICE, bytes);
}
