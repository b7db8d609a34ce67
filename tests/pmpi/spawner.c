/* Shares a communicator with a job of its own making, to which LD_PRELOAD does not pass. */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    enum { MORE_THAN_A_GROUP_NEEDS = 40 };
    MPI_Init(&argc, &argv);
    MPI_Comm other = MPI_COMM_NULL, both = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    const int is_child = other != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(other, is_child, &both);

    int size = 0, wrong = 0;
    MPI_Comm_size(both, &size);
    for (long call = 0; call < MORE_THAN_A_GROUP_NEEDS; call++) {
        long sum = 0;
        MPI_Allreduce(&call, &sum, 1, MPI_LONG, MPI_SUM, both);
        wrong += sum != call * size;
    }
    printf("%d of the sums over %d ranks are wrong\n", wrong, size);
    MPI_Comm_free(&both);
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
