#include "base/pool.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

static off_t start_of(const struct pool *pool, uint64_t region)
{
    const size_t window_bytes = pool->window->stride * (size_t)pool->window->parts;
    return (off_t)((window_bytes / REGION_BYTES + region) * REGION_BYTES);
}

uint64_t pool_new_region(struct pool *pool)
{
    return pool->regions++ * (uint64_t)pool->window->parts + (uint64_t)pool->rank + 1;
}

bool pool_reserve(struct pool *pool, uint64_t region, size_t offset, size_t bytes)
{
    const int file = pool->window->file;
    const off_t start = start_of(pool, region) + (off_t)offset;
    if (!pool->window->has_file || pool->reserved + bytes > MAX_RESERVED_BYTES ||
        !window_file_may_grow(file, (size_t)start + bytes, bytes, pool->mpi_ranks))
        return false;
    int code = EINTR;
    /* Reserving the pages now rules out SIGBUS later. */
    while (code == EINTR)
        code = posix_fallocate(file, start, (off_t)bytes);
    pool->reserved += code ? 0 : bytes;
    return code == 0;
}

void pool_unreserve(struct pool *pool, size_t bytes)
{
    pool->reserved -= bytes;
}

void *pool_map(const struct pool *pool, uint64_t region, size_t bytes)
{
    void *data = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, pool->window->file,
                      start_of(pool, region));
    return data == MAP_FAILED ? NULL : data;
}

void pool_discard(const struct pool *pool, uint64_t region)
{
    /* If it fails, the pages go with the file. */
    (void)fallocate(pool->window->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                    start_of(pool, region), REGION_BYTES);
}
