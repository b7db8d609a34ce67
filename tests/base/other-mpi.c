/* A program whose MPI claims to be of the other family. */
#include <cohort.h>
#include <stdio.h>

int MPI_Get_library_version(char *version, int *resultlen)
{
#ifdef OPEN_MPI
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "MPICH Version: 9.9\nand more");
#else
    *resultlen = snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "Open MPI 9.9, and more");
#endif
    return MPI_SUCCESS;
}

int main(void)
{
    cohort_group *world = NULL;
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    return (int)cohort_finalize(&world);
}
