#include "base/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

void *library_open(const char *const *sonames, size_t count, const char *folder)
{
    void *library = NULL;
    for (size_t i = 0; i < count && !library; i++)
        library = dlopen(sonames[i], RTLD_LAZY | RTLD_NOLOAD);
    for (size_t i = 0; i < count && !library; i++)
        library = dlopen(sonames[i], RTLD_LAZY);
    for (size_t i = 0; i < count && !library && folder; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, sonames[i]);
        library = dlopen(path, RTLD_LAZY);
    }
    return library;
}

bool library_bind(void *library, const struct symbol *symbols, size_t count)
{
    bool complete = library != NULL;
    for (size_t i = 0; i < count && complete; i++) {
        void *address = dlsym(library, symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
        complete = address != NULL;
    }
    return complete;
}
