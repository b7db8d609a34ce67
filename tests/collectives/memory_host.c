/* memory.h for a build without CUDA, where no rank has a GPU. */
#include "memory.h"

#include "harness.h"

#include <stdlib.h>
#include <string.h>

void *memory_allocate(enum memory memory, size_t bytes)
{
    EXPECT_EQUAL(memory, HOST);
    return allocate(bytes, 1);
}

void *memory_try_device(size_t bytes)
{
    (void)bytes;
    return NULL;
}

void memory_free(enum memory memory, void *data)
{
    (void)memory;
    free(data);
}

void memory_copy(enum memory memory, void *to, const void *from, size_t bytes, void *stream)
{
    (void)memory;
    (void)stream;
    memcpy(to, from, bytes);
}

void *test_stream(void)
{
    return NULL;
}

void test_stream_free(void)
{
}

void stream_wait(void *stream)
{
    (void)stream;
}

void gpu_identity(char *text, size_t capacity)
{
    memset(text, 0, capacity);
}
