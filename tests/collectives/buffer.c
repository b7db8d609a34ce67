#include "buffer.h"

#include "formula.h"
#include "harness.h"

#include <stdlib.h>
#include <string.h>

static size_t with_guards(const struct buffer *buffer)
{
    return GUARD + buffer->bytes + GUARD;
}

struct buffer_arena buffer_arena;

static void *take_from_arena(size_t bytes)
{
    const size_t rounded = (bytes + 63) / 64 * 64;
    if (!EXPECT(rounded <= buffer_arena.bytes))
        abort();
    buffer_arena.bytes -= rounded;
    return buffer_arena.room + buffer_arena.bytes;
}

struct buffer buffer_make(enum memory memory, size_t bytes, size_t skew)
{
    struct buffer buffer = {.memory = memory, .bytes = bytes, .skew = skew};
    const size_t whole = with_guards(&buffer);
    buffer.is_from_arena = memory == HOST && buffer_arena.turns & 1;
    if (buffer_arena.room)
        buffer_arena.turns >>= 1;
    unsigned char *start = buffer.is_from_arena ? take_from_arena(skew + whole)
                                                : memory_allocate(memory, skew + whole);
    buffer.data = start + skew + GUARD;
    buffer.before = (unsigned char *)allocate(counts_as_device(memory) ? 3 : 2, whole) + GUARD;
    buffer.wanted = buffer.before + whole;
    buffer.got = counts_as_device(memory) ? buffer.wanted + whole : buffer.data;
    /* No two buffers have the same noise, so a copy that overruns both of its ends shows. */
    fill_bytes(buffer.before - GUARD, whole, mix((uintptr_t)buffer.data, (uint64_t)world_rank));
    memcpy(buffer.wanted - GUARD, buffer.before - GUARD, whole);
    return buffer;
}

void buffer_free(struct buffer *buffer)
{
    if (!buffer->is_from_arena)
        memory_free(buffer->memory, buffer->data - GUARD - buffer->skew);
    free(buffer->before - GUARD);
}

void buffer_load(const struct buffer *buffer, void *stream)
{
    memory_copy(buffer->memory, buffer->data - GUARD, buffer->before - GUARD, with_guards(buffer),
                stream);
}

void buffer_fetch(const struct buffer *buffer, void *stream)
{
    if (buffer->memory != HOST)
        stream_wait(stream);
    if (!counts_as_device(buffer->memory))
        return;
    memory_copy(buffer->memory, buffer->got - GUARD, buffer->data - GUARD, with_guards(buffer),
                stream);
    stream_wait(stream);
}

ptrdiff_t buffer_difference(const struct buffer *buffer)
{
    if (memcmp(buffer->got - GUARD, buffer->wanted - GUARD, with_guards(buffer)) == 0)
        return NO_DIFFERENCE;
    ptrdiff_t at = -GUARD;
    while (buffer->got[at] == buffer->wanted[at])
        at++;
    return at;
}
