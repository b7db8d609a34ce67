/* cohort's own communicators carry a name, by which the drop-in layer knows to leave their calls
 * alone, even those of another copy of the library. */
#ifndef BASE_OWN_COMM_H
#define BASE_OWN_COMM_H

#include <mpi.h>
#include <stdbool.h>
#include <string.h>

#define OWN_COMM_NAME "cohort's own"

/* Call it before the first collective. A copy does not inherit the name. */
static inline void own_comm_mark(MPI_Comm comm)
{
    if (comm != MPI_COMM_NULL)
        MPI_Comm_set_name(comm, OWN_COMM_NAME);
}

static inline bool own_comm_is_marked(MPI_Comm comm)
{
    char name[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    MPI_Comm_get_name(comm, name, &length);
    return strcmp(name, OWN_COMM_NAME) == 0;
}

#endif
