/* Lets a test watch a function that the library calls. */
#pragma once

#include <dlfcn.h>
#include <string.h>

/* Defines a function of MPI that does `action`, and then calls the real one. */
#define INTERPOSE(name, parameters, action, ...) \
    int name parameters                          \
    {                                            \
        static _Thread_local void *address;      \
        if (!address)                            \
            address = dlsym(RTLD_NEXT, #name);   \
        __typeof__(name) *real = NULL;           \
        memcpy(&real, &address, sizeof real);    \
        action;                                  \
        return real(__VA_ARGS__);                \
    }
