/* The memory that the program holds, without that of shared libraries. The linker wraps the calls,
 * which unlike mallinfo2 also works under AddressSanitizer. */
#pragma once

#include <stdint.h>

/* In bytes, for this thread. A mapping counts for ever. */
extern _Thread_local struct footprint {
    int64_t own, shared;
} footprint;
