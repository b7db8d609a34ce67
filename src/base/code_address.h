/* An address in a program's code, in a form that means the same in every process. */
#pragma once

#include <stdint.h>

enum { MODULE_PATH_CAPACITY = 504 };

struct code_address {
    uint64_t offset;                   /* from the module's first byte in memory */
    char module[MODULE_PATH_CAPACITY]; /* the executable or the library; "" if it is not known */
};

/* What a process of this node has mapped, as text that the caller frees. NULL if that cannot be
 * read. A `pid` of 0 is this process. */
char *memory_map_read(int pid);

/* Finds the call that returns to `site` in that process. Either pointer may be NULL. */
struct code_address code_address_of(const char *memory_map, const void *site);

/* The same, for a single site. */
struct code_address code_address_in(int pid, const void *site);
