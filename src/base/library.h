/* Opens a vendor library by soname and fills a table of its functions. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct symbol {
    const char *name;
    void *pointer; /* the address of a function pointer */
};

/* Prefers a soname that the program has loaded already, then the loader's path, then `folder`.
 * The library stays open for the life of the process. NULL if there is none. */
void *library_open(const char *const *sonames, size_t count, const char *folder);

/* Only the first of those steps. */
void *library_open_loaded(const char *const *sonames, size_t count);

/* Sets a function pointer from the libraries that are loaded already. False if none has the name.
 */
bool library_find(const char *name, void *pointer);

/* False if any symbol is missing. */
bool library_bind(void *library, const struct symbol *symbols, size_t count);

/* The same, from the newest loaded library that has them all, even one opened with RTLD_LOCAL. That
 * library stays open for the life of the process. */
bool library_bind_loaded(const struct symbol *symbols, size_t count);
