#include "footprint.h"

#include <malloc.h>
#include <sys/mman.h>

_Thread_local struct footprint footprint;

#define WRAP(result, function, ...)        \
    result __real_##function(__VA_ARGS__); \
    result __wrap_##function(__VA_ARGS__); \
    result __wrap_##function(__VA_ARGS__)

static void *add(void *data)
{
    footprint.own += (int64_t)malloc_usable_size(data);
    return data;
}

static void *subtract(void *data)
{
    footprint.own -= (int64_t)malloc_usable_size(data);
    return data;
}

WRAP(void *, malloc, size_t bytes)
{
    return add(__real_malloc(bytes));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return add(__real_calloc(count, size));
}

WRAP(void *, realloc, void *data, size_t bytes)
{
    return add(__real_realloc(subtract(data), bytes));
}

WRAP(void, free, void *data)
{
    __real_free(subtract(data));
}

WRAP(void *, mmap, void *address, size_t bytes, int access, int flags, int file, off_t offset)
{
    *(flags & MAP_SHARED ? &footprint.shared : &footprint.own) += (int64_t)bytes;
    return __real_mmap(address, bytes, access, flags, file, offset);
}
