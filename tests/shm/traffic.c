/* Counts what each rank reads of the others' mailboxes, for nodes too large to time here. */
#include "host/reduce/kernels.h"
#include "node.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_RANKS = 128, SMALL_CALLS = 256, LARGE_COUNT = 1 << 17, MAX_LINES = 4096 };
static const int sizes[] = {2, 8, 32, 64};

struct tally {
    size_t bytes, lines, far_lines, parts;
};

static _Thread_local struct {
    const struct channel *channel;
    struct tally tally;
    uintptr_t lines[MAX_LINES]; /* read in this call */
    size_t line_count;
} self;

void count_read(const volatile void *data, size_t bytes);
void *counted_memcpy(void *to, const void *from, size_t bytes);
void counted_copy_large(char *to, const char *from, size_t bytes);

static void count_line(uintptr_t line, int owner)
{
    for (size_t i = 0; i < self.line_count; i++)
        if (self.lines[i] == line)
            return;
    self.lines[self.line_count++] = line;
    self.tally.lines++;
    self.tally.far_lines +=
        node_locality(owner).package != node_locality(self.channel->rank).package;
}

/* A flag counts as a line, but as no bytes, however often it is polled. */
void count_read(const volatile void *data, size_t bytes)
{
    const struct window *window = &self.channel->window;
    const uintptr_t offset = (uintptr_t)data - (uintptr_t)window->base;
    const uintptr_t owner = offset / window->stride;
    if (owner >= (uintptr_t)window->parts || owner == (uintptr_t)self.channel->rank)
        return;
    self.tally.bytes += bytes;
    self.tally.parts += bytes > 0;
    if (bytes <= LINE_BYTES && self.line_count < MAX_LINES)
        count_line(offset / LINE_BYTES, (int)owner);
}

void *counted_memcpy(void *to, const void *from, size_t bytes)
{
    count_read(from, bytes);
    return memcpy(to, from, bytes);
}

void counted_copy_large(char *to, const char *from, size_t bytes)
{
    counted_memcpy(to, from, bytes);
}

static void counted_sum(void *out, const void *const *inputs, int input_count, size_t count)
{
    for (int i = 0; i < input_count; i++)
        count_read(inputs[i], count * sizeof(int64_t));
    kernel_for(COHORT_I64, COHORT_SUM)(out, inputs, input_count, count);
}

struct experiment {
    enum call_kind kind;
    size_t count;
    int calls;
    struct tally tallies[MAX_RANKS];
    bool is_right[MAX_RANKS];
};

static void take_part(struct shm *shm, void *context)
{
    struct experiment *experiment = context;
    const int rank = shm->channel.rank;
    const int64_t size = shm->channel.size;
    int64_t *data = calloc(2 * experiment->count, sizeof *data);
    int64_t *sums = data + experiment->count;
    for (size_t i = 0; i < experiment->count; i++)
        data[i] = rank + (int64_t)i;
    self.channel = &shm->channel;
    const struct reduction sum = {.combine = counted_sum};
    const struct call call = {experiment->kind, COHORT_I64,   COHORT_SUM,
                              .send = data,     .recv = sums, .count = experiment->count,
                              .reduction = &sum};
    for (int i = 0; i < experiment->calls; i++) {
        self.line_count = 0;
        shm_run(shm, &call);
    }
    bool is_right = true;
    for (size_t i = 0; i < experiment->count && (call.kind == CALL_ALLREDUCE || rank == 0); i++)
        is_right = is_right && sums[i] == size * (size - 1) / 2 + size * (int64_t)i;
    experiment->is_right[rank] = is_right;
    experiment->tallies[rank] = self.tally;
    free(data);
}

/* The busiest rank's bytes and lines, and all ranks' lines from the other package. */
static struct tally measure(enum call_kind kind, int size, size_t count, int calls)
{
    struct experiment experiment = {.kind = kind, .count = count, .calls = calls};
    node_run(size, take_part, &experiment);
    struct tally most = {0};
    for (int rank = 0; rank < size; rank++) {
        CU_ASSERT(experiment.is_right[rank]);
        most.bytes = max_size(most.bytes, experiment.tallies[rank].bytes);
        most.lines = max_size(most.lines, experiment.tallies[rank].lines);
        most.far_lines += experiment.tallies[rank].far_lines;
    }
    return most;
}

static void large_reductions_read_under_twice_the_buffer(void)
{
    const size_t buffer = LARGE_COUNT * sizeof(int64_t);
    for (enum call_kind kind = CALL_ALLREDUCE; kind <= CALL_REDUCE; kind++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            const struct tally most = measure(kind, sizes[i], LARGE_COUNT, 1);
            printf("%-9s %2d ranks, 1 MiB: %.2f buffers read\n", call_shapes[kind].name, sizes[i],
                   (double)most.bytes / (double)buffer);
            CU_ASSERT(most.bytes >= buffer && most.bytes < 2 * buffer);
        }
    }
}

static void small_reductions_read_a_logarithm_of_lines(void)
{
    for (enum call_kind kind = CALL_ALLREDUCE; kind <= CALL_REDUCE; kind++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            const struct tally most = measure(kind, sizes[i], 1, SMALL_CALLS);
            const size_t log2_size = (size_t)__builtin_ctz((unsigned)sizes[i]);
            printf("%-9s %2d ranks, 8 B: %.1f lines read; %.1f between packages, by all ranks\n",
                   call_shapes[kind].name, sizes[i], (double)most.lines / SMALL_CALLS,
                   (double)most.far_lines / SMALL_CALLS);
            CU_ASSERT(most.lines >= SMALL_CALLS && most.lines <= 3 * log2_size * SMALL_CALLS);
            /* Only the tops, four in each package, read across. */
            if (kind == CALL_ALLREDUCE)
                CU_ASSERT(most.far_lines <= (size_t)2 * 4 * 4 * SMALL_CALLS);
        }
    }
}

enum { BLOCK_COUNT = 512 };

static void swap_blocks(struct shm *shm, void *context)
{
    struct experiment *experiment = context;
    const int64_t rank = shm->channel.rank, size = shm->channel.size;
    int64_t *send = calloc(2 * (size_t)size * BLOCK_COUNT, sizeof *send),
            *recv = send + size * BLOCK_COUNT;
    for (int64_t i = 0; i < size * BLOCK_COUNT; i++)
        send[i] = rank * size * BLOCK_COUNT + i;
    self.channel = &shm->channel;
    shm_run(shm, &(struct call){CALL_ALLTOALL, COHORT_I64, .send = send, recv, BLOCK_COUNT});
    bool is_right = true;
    for (int64_t i = 0; i < size * BLOCK_COUNT; i++)
        is_right =
            is_right && recv[i] == (i / BLOCK_COUNT * size + rank) * BLOCK_COUNT + i % BLOCK_COUNT;
    experiment->is_right[rank] = is_right;
    experiment->tallies[rank] = self.tally;
    free(send);
}

static void an_alltoall_among_128_ranks_moves_whole_blocks(void)
{
    struct experiment experiment = {0};
    node_run(MAX_RANKS, swap_blocks, &experiment);
    printf("alltoall 128 ranks, blocks of 4 KiB: read in %zu parts\n", experiment.tallies[0].parts);
    for (int rank = 0; rank < MAX_RANKS; rank++)
        CU_ASSERT(experiment.is_right[rank] && experiment.tallies[rank].parts == MAX_RANKS - 1);
}

static void a_mailbox_is_under_a_mebibyte(void)
{
    CU_ASSERT(sizeof(struct mailbox) <= (1 << 20) - (64 << 10));
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(large_reductions_read_under_twice_the_buffer),
                                        TEST(small_reductions_read_a_logarithm_of_lines),
                                        TEST(an_alltoall_among_128_ranks_moves_whole_blocks),
                                        TEST(a_mailbox_is_under_a_mebibyte)};
    return SUITE_RUN(tests, argc, argv);
}
