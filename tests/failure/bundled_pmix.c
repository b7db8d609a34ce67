/* Stands in for Open MPI 4's mca_pmix_pmix3x.so, which has PMIx inside it and no libpmix.so. Some
 * builds put a PREFIX before its names. */
#include <stddef.h>
#include <stdio.h>

#ifndef PREFIX
#define PREFIX
#endif
#define JOIN(prefix, name) prefix##name
#define NAMED(prefix, name) JOIN(prefix, name)

#pragma GCC visibility push(default)
int NAMED(PREFIX, PMIx_Init)(void *process, void *info, size_t count);
int NAMED(PREFIX, PMIx_Abort)(int status, const char *message, void *processes, size_t count);
#pragma GCC visibility pop

static int starts;

int NAMED(PREFIX, PMIx_Init)(void *process, void *info, size_t count)
{
    starts += !process && !info && !count;
    return 0;
}

int NAMED(PREFIX, PMIx_Abort)(int status, const char *message, void *processes, size_t count)
{
    if (starts && !processes && !count)
        fprintf(stderr, "%s(%d, %s)\n", __func__, status, message);
    return 0;
}
