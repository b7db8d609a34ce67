#include "base/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

void *library_open_loaded(const char *const *sonames, size_t count)
{
    void *library = NULL;
    for (size_t i = 0; i < count && !library; i++)
        library = dlopen(sonames[i], RTLD_LAZY | RTLD_NOLOAD);
    return library;
}

void *library_open(const char *const *sonames, size_t count, const char *folder)
{
    void *library = library_open_loaded(sonames, count);
    for (size_t i = 0; i < count && !library; i++)
        library = dlopen(sonames[i], RTLD_LAZY);
    for (size_t i = 0; i < count && !library && folder; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, sonames[i]);
        library = dlopen(path, RTLD_LAZY);
    }
    return library;
}

static bool bind_one(void *library, struct symbol symbol)
{
    void *address = dlsym(library, symbol.name);
    memcpy(symbol.pointer, &address, sizeof address);
    return address != NULL;
}

bool library_find(const char *name, void *pointer)
{
    return bind_one(RTLD_DEFAULT, (struct symbol){name, pointer});
}

bool library_bind(void *library, const struct symbol *symbols, size_t count)
{
    bool complete = library != NULL;
    for (size_t i = 0; i < count && complete; i++)
        complete = bind_one(library, symbols[i]);
    return complete;
}

struct search {
    int wanted, seen;
    char path[PATH_MAX];
};

/* It only copies the name: dlopen, called from here, could deadlock with another thread's. */
static int note_library(struct dl_phdr_info *library, size_t size, void *argument)
{
    (void)size;
    struct search *search = argument;
    if (search->seen++ == search->wanted)
        snprintf(search->path, sizeof search->path, "%s", library->dlpi_name);
    return 0;
}

bool library_bind_loaded(const struct symbol *symbols, size_t count)
{
    struct search all = {.wanted = -1};
    dl_iterate_phdr(note_library, &all);
    for (int i = all.seen - 1; i >= 0; i--) {
        struct search one = {.wanted = i};
        dl_iterate_phdr(note_library, &one);
        void *library = dlopen(*one.path ? one.path : NULL, RTLD_LAZY | RTLD_NOLOAD);
        if (library_bind(library, symbols, count))
            return true;
        if (library)
            dlclose(library);
    }
    return false;
}
