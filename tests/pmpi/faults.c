/* A plain MPI program whose last rank goes wrong: faults op|handled|late|leave|exit. It is linked
 * with the layer instead of being preloaded. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *fault = argc > 1 ? argv[1] : "";
    int rank = 0;
    int size = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm rows = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &rows);
    MPI_Comm_set_name(rows, "rows");
    for (int i = 0; i < 40; i++)
        MPI_Barrier(rows);

    const int is_odd = rank == size - 1;
    const int is_handled = strcmp(fault, "handled") == 0;
    if (is_handled)
        MPI_Comm_set_errhandler(rows, MPI_ERRORS_RETURN);
    if (is_odd && strcmp(fault, "late") == 0)
        sleep(100);
    if (is_odd && strcmp(fault, "leave") == 0)
        return MPI_Finalize();
    if (is_odd && strcmp(fault, "exit") == 0)
        return 0;
    MPI_Op op = is_odd && (is_handled || strcmp(fault, "op") == 0) ? MPI_MAX : MPI_SUM;
    int result = 0;
    const int code = MPI_Allreduce(&rank, &result, 1, MPI_INT, op, rows);
    printf("rank %d: the call %s\n", rank, code == MPI_SUCCESS ? "succeeded" : "returned an error");
    return MPI_Finalize();
}
