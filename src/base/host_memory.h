/* Tells most host buffers by their address. That saves a short call a question to CUDA. */
#pragma once

#include "base/util.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

extern HIDDEN struct host_memory {
    struct address_range {
        uintptr_t start, bytes;
    } stack, program;
    uintptr_t heap;
    _Atomic uintptr_t heap_bytes; /* as last seen. Relaxed: an old value only costs time */
} host_memory;

static ALWAYS_INLINE bool address_range_has(struct address_range range, const void *data)
{
    return (uintptr_t)data - range.start < range.bytes;
}

/* True for the main thread's stack, the program's static data and malloc's main heap. Memory from
 * mmap could be unmapped, and its addresses go to CUDA. */
bool host_memory_is_sure(const void *data);

/* The same, but it may miss the newest part of the heap. */
static ALWAYS_INLINE bool host_memory_is_known(const void *data)
{
    return (uintptr_t)data - host_memory.heap <
               atomic_load_explicit(&host_memory.heap_bytes, memory_order_relaxed) ||
           address_range_has(host_memory.stack, data) ||
           address_range_has(host_memory.program, data);
}
