#include "fatal.h"

#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fatal(const char *format, ...)
{
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    fprintf(stderr, "cohort-bench: rank %d: %s\n", rank, message);
    MPI_Abort(MPI_COMM_WORLD, EXIT_TROUBLE);
    exit(EXIT_TROUBLE);
}

void *allocate(size_t bytes)
{
    void *memory = NULL;
    if (posix_memalign(&memory, 4096, max_size(bytes, 1)) != 0)
        fatal("cannot allocate %zu bytes; lower --maxbytes", bytes);
    return memset(memory, 0, bytes);
}
