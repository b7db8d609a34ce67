/* Forced into the shared-memory sources, so that every way in which they read is counted. */
#pragma once

#include <stdatomic.h>
#include <string.h>

void count_read(const volatile void *data, size_t bytes);
void *counted_memcpy(void *to, const void *from, size_t bytes);

#undef atomic_load_explicit
#define atomic_load_explicit(object, order) \
    (count_read(object, 0), atomic_fetch_add_explicit((_Atomic uint64_t *)(object), 0, order))
#define memcpy counted_memcpy
#define copy_large counted_copy_large
