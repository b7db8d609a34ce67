/* Counts and offsets past 2^31, in bytes, on two ranks. To spare memory, a buffer is a row of
 * views of the same few pages, except for the windows in which it is checked. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TILE = 4 << 20 };
static const size_t past_int = ((size_t)1 << 31) + 4099;

/* The first tile, and those on both sides of each multiple of 2^30, have pages of their own. */
static bool is_window(size_t tile)
{
    return (tile + 1) % (((size_t)1 << 30) / TILE) <= 1;
}

struct vast {
    unsigned char *data;
    size_t bytes;
};

static size_t mapped_bytes(size_t bytes)
{
    return (bytes / TILE + 1) * TILE;
}

static struct vast vast_make(size_t bytes)
{
    const int protection = PROT_READ | PROT_WRITE;
    const int file = memfd_create("tile", 0);
    unsigned char *data = mmap(NULL, mapped_bytes(bytes), protection,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (file < 0 || ftruncate(file, TILE) != 0 || data == MAP_FAILED)
        abort();
    for (size_t tile = 0; tile < bytes / TILE; tile++)
        if (!is_window(tile) && mmap(data + tile * TILE, TILE, protection,
                                     MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) == MAP_FAILED)
            abort();
    close(file);
    return (struct vast){data, bytes};
}

static void vast_free(struct vast vast)
{
    munmap(vast.data, mapped_bytes(vast.bytes));
}

/* The next offset from `at` on that is in a window. */
static size_t next_visible(size_t at)
{
    while (!is_window(at / TILE))
        at = (at / TILE + 1) * TILE;
    return at;
}

/* Rank r's bytes are this times r + 1. It is never 0, and its period is no power of two. */
static unsigned pattern(size_t index)
{
    return (unsigned)(index % 83) + 1;
}

static struct vast vast_input(size_t bytes)
{
    const struct vast vast = vast_make(bytes);
    for (size_t at = 0; at < bytes; at = next_visible(at + 1))
        vast.data[at] = (unsigned char)(pattern(at) * ((unsigned)world_rank + 1));
    return vast;
}

/* The block at `offset` must hold `factor` times the pattern, wherever both ends can be seen. */
static void expect_block(struct vast vast, size_t offset, size_t bytes, int factor)
{
    size_t wrong = 0;
    size_t last_seen = 0;
    for (size_t at = 0; at < bytes; at = next_visible(at + 1))
        if (is_window((offset + at) / TILE)) {
            wrong += vast.data[offset + at] != pattern(at) * (unsigned)factor;
            last_seen = at;
        }
    EXPECT_EQUAL(wrong, 0);
    EXPECT_EQUAL(last_seen, bytes - 1);
}

static struct team team;
static cohort_request *request;
static bool defers;

static cohort_when when(void)
{
    return defers ? cohort_later(&request) : cohort_now();
}

static void finish(cohort_status status)
{
    EXPECT_OK(status);
    EXPECT_OK(cohort_wait(&request));
}

static void a_count_in_a_broadcast_and_an_allreduce(void)
{
    const struct vast data = vast_input(past_int);
    finish(cohort_broadcast(data.data, past_int, COHORT_U8, 0, team.group, when()));
    expect_block(data, 0, past_int, 1);
    finish(cohort_allreduce(data.data, data.data, past_int, COHORT_U8, COHORT_SUM, team.group,
                            when()));
    expect_block(data, 0, past_int, 2);
    EXPECT_EQUAL(data.data[past_int], 0);
    vast_free(data);
}

static void a_count_in_a_message(void)
{
    const struct vast data = vast_input(past_int);
    finish(world_rank == 1 ? cohort_send(data.data, past_int, COHORT_U8, 0, team.group, when())
                           : cohort_recv(data.data, past_int, COHORT_U8, 1, team.group, when()));
    expect_block(data, 0, past_int, 2);
    vast_free(data);
}

/* Each block fits an int, but the two together do not. */
static void a_total_in_a_gather(void)
{
    const size_t half = past_int / 2;
    const struct vast data = vast_input(2 * half);
    finish(cohort_gather(data.data, data.data, half, COHORT_U8, 0, team.group, when()));
    if (world_rank == 0)
        expect_block(data, half, half, 2);
    vast_free(data);
}

/* Only rank 0 has a large offset, so no choice of route may depend on it. */
static void an_offset_in_the_uneven_calls(void)
{
    const size_t counts[] = {1000, 1000};
    const size_t offsets[] = {0, world_rank == 0 ? 2 * past_int : 1000};
    const struct vast send = vast_input(2000);
    const struct vast recv = vast_make(2 * past_int + 1000);
    for (int call = 0; call < 3; call++) {
        memset(recv.data + offsets[1], 0, 1000);
        if (call == 0)
            finish(cohort_allgatherv(send.data, 1000, recv.data, counts, offsets, COHORT_U8,
                                     team.group, when()));
        else if (call == 1)
            finish(cohort_gatherv(send.data, 1000, recv.data, counts, offsets, COHORT_U8, 0,
                                  team.group, when()));
        else
            finish(cohort_alltoallv(send.data, counts, (size_t[]){0, 0}, recv.data, counts, offsets,
                                    COHORT_U8, team.group, when()));
        if (world_rank == 0 || call != 1)
            expect_block(recv, offsets[1], 1000, 2);
    }
    memset(send.data, 0, 1000);
    finish(cohort_scatterv(recv.data, counts, offsets, send.data, 1000, COHORT_U8, 0, team.group,
                           when()));
    expect_block(send, 0, 1000, world_rank + 1);
    vast_free(send);
    vast_free(recv);
}

static void a_count_in_a_gatherv(void)
{
    const size_t counts[] = {0, past_int};
    const struct vast data = vast_input(past_int);
    finish(cohort_gatherv(world_rank == 1 ? data.data : NULL, counts[world_rank], data.data, counts,
                          NULL, COHORT_U8, 0, team.group, when()));
    expect_block(data, 0, past_int, 2);
    vast_free(data);
}

static void on_route(const char *settings, bool deferred)
{
    team = team_make(settings);
    defers = deferred;
    a_count_in_a_broadcast_and_an_allreduce();
    a_total_in_a_gather();
    an_offset_in_the_uneven_calls();
    a_count_in_a_gatherv();
    if (deferred)
        a_count_in_a_message();
    team_free(&team);
}

static void through_shared_memory(void)
{
    on_route("", false);
}

static void through_mpi(void)
{
    on_route("shm=off", true);
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(through_shared_memory), TEST(through_mpi)};
    return RUN_IN_WORLD(tests, argc, argv);
}
