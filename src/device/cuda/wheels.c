#include "device/cuda/wheels.h"

#include "base/library.h"
#include "base/util.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

/* From Python's stable ABI. */
struct python {
    int (*Py_IsInitialized)(void);
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int state);
    void *(*PySys_GetObject)(const char *name);
    ssize_t (*PyList_Size)(void *list);
    void *(*PyList_GetItem)(void *list, ssize_t index);
    const char *(*PyUnicode_AsUTF8AndSize)(void *text, ssize_t *size);
    void (*PyErr_Clear)(void);
};

static bool find_python(struct python *python)
{
#define FIND(function) library_find(#function, &python->function)
    return FIND(Py_IsInitialized) && FIND(PyGILState_Ensure) && FIND(PyGILState_Release) &&
           FIND(PySys_GetObject) && FIND(PyList_Size) && FIND(PyList_GetItem) &&
           FIND(PyUnicode_AsUTF8AndSize) && FIND(PyErr_Clear) && python->Py_IsInitialized();
}

static void *open_among(const char *packages, const char *const *sonames, size_t count)
{
    static const char *const wheels[] = {"nccl", "cuda_runtime", "cu13"};
    void *library = NULL;
    for (size_t i = 0; i < count * COUNT_OF(wheels) && !library; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/nvidia/%s/lib/%s", packages, wheels[i % COUNT_OF(wheels)],
                 sonames[i / COUNT_OF(wheels)]);
        library = dlopen(path, RTLD_LAZY);
    }
    return library;
}

static void *open_on_python_path(const char *const *sonames, size_t count)
{
    struct python python;
    if (!find_python(&python))
        return NULL;
    const int state = python.PyGILState_Ensure();
    void *path = python.PySys_GetObject("path");
    void *library = NULL;
    for (ssize_t i = 0; path && i < python.PyList_Size(path) && !library; i++) {
        const char *packages = python.PyUnicode_AsUTF8AndSize(python.PyList_GetItem(path, i), NULL);
        if (!packages)
            python.PyErr_Clear();
        else if (*packages)
            library = open_among(packages, sonames, count);
    }
    python.PyGILState_Release(state);
    return library;
}

void *wheels_open_library(const char *const *sonames, size_t count, const char *folder)
{
    void *library = library_open_loaded(sonames, count);
    if (!library)
        library = open_on_python_path(sonames, count);
    return library ? library : library_open(sonames, count, folder);
}
