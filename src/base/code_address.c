#include "base/code_address.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *memory_map_read(int pid)
{
    char path[32];
    snprintf(path, sizeof path, pid ? "/proc/%d/maps" : "/proc/self/maps", pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *map = NULL;
    size_t capacity = 0;
    const ssize_t length = getdelim(&map, &capacity, '\0', file);
    fclose(file);
    if (length > 0)
        return map;
    free(map);
    return NULL;
}

/* A line is "START-END MODE OFFSET DEVICE INODE PATH", and a module starts at its first line. */
struct code_address code_address_of(const char *memory_map, const void *site)
{
    /* The instruction after the call may belong to another line of the source. */
    const uint64_t call = (uintptr_t)site - 1;
    struct code_address found = {0};
    const char *module = "";
    uint64_t module_start = 0;
    for (const char *line = memory_map; site && line && *line;) {
        char *rest = NULL;
        const uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        const char *path = rest + strcspn(rest, "/\n"), *newline = strchrnul(path, '\n');
        const size_t length = (size_t)(newline - path);
        if (length > 0 && strncmp(path, module, length + 1) != 0) {
            module = path;
            module_start = start;
        }
        if (length > 0 && start <= call && call < end) {
            found.offset = call - module_start;
            snprintf(found.module, sizeof found.module, "%.*s", (int)length, path);
            break;
        }
        line = *newline ? newline + 1 : NULL;
    }
    return found;
}

struct code_address code_address_in(int pid, const void *site)
{
    char *map = site ? memory_map_read(pid) : NULL;
    const struct code_address address = code_address_of(map, site);
    free(map);
    return address;
}
