/* The two transposes of a 3-D FFT, over the rows and columns of a grid of ranks.
 *
 *     mpirun -np 6 ./transpose
 *
 * Each rank starts with a pencil: all of the array's x, for its part of y and z. An alltoall in its
 * row trades that for all of y, and one in its column for all of z. */
#include <cohort.h>
#include <stdio.h>
#include <stdlib.h>

/* The values are stored as [slow][middle][fast], and only the fast axis is whole on each rank. */
struct pencil {
    size_t slow, middle, fast;
    double *values;
};

static double *allocate(size_t count)
{
    double *values = calloc(count, sizeof *values);
    if (!values) {
        perror("transpose");
        exit(EXIT_FAILURE);
    }
    return values;
}

/* Makes whole the middle axis, which is split over `group`, and splits the fast axis instead.
 * The axes move round by one: [c][b][a] becomes [a][c][b]. */
static void transpose(struct pencil *pencil, cohort_group *group)
{
    const size_t ranks = (size_t)cohort_size(group);
    const struct pencil old = *pencil;
    const size_t count = old.slow * old.middle * old.fast;
    double *send = allocate(count);
    double *recv = allocate(count);

    /* With `a` slowest, each rank's share is one block. */
    size_t next = 0;
    for (size_t a = 0; a < old.fast; a++)
        for (size_t line = 0; line < old.slow * old.middle; line++)
            send[next++] = old.values[line * old.fast + a];

    cohort_alltoall(send, recv, count / ranks, COHORT_F64, group, cohort_now());

    /* Every rank has sent one stretch of each new line. */
    *pencil = (struct pencil){old.fast / ranks, old.slow, old.middle * ranks, old.values};
    next = 0;
    for (size_t rank = 0; rank < ranks; rank++)
        for (size_t line = 0; line < pencil->slow * pencil->middle; line++)
            for (size_t b = 0; b < old.middle; b++)
                pencil->values[line * pencil->fast + rank * old.middle + b] = recv[next++];
    free(send);
    free(recv);
}

/* A value that tells where in the whole array it belongs. */
static double label(size_t x, size_t y, size_t z)
{
    return 1e10 * (double)x + 1e5 * (double)y + (double)z;
}

int main(void)
{
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, NULL, &world);

    int shape[2] = {0, 0};
    MPI_Dims_create(cohort_size(world), 2, shape);
    const int my_row = cohort_rank(world) / shape[1];
    const int my_column = cohort_rank(world) % shape[1];

    /* The names appear in cohort's reports, should a rank be late or make the wrong call. */
    cohort_group *row, *column;
    cohort_group_split(world, my_row, my_column, "name=row", &row);
    cohort_group_split(world, my_column, my_row, "name=column", &column);

    /* Sizes that divide evenly; cohort_alltoallv serves those that do not. */
    const size_t rows = (size_t)shape[0], columns = (size_t)shape[1];
    const size_t nx = 32 * columns, ny = 8 * rows * columns, nz = 16 * rows;

    struct pencil pencil = {nz / rows, ny / columns, nx, allocate(nx * ny * nz / rows / columns)};
    size_t next = 0;
    for (size_t z = 0; z < pencil.slow; z++)
        for (size_t y = 0; y < pencil.middle; y++)
            for (size_t x = 0; x < nx; x++)
                pencil.values[next++] = label(x, (size_t)my_column * pencil.middle + y,
                                              (size_t)my_row * pencil.slow + z);

    transpose(&pencil, row);    /* [z][y][x] to [x][z][y] */
    transpose(&pencil, column); /* and on to [y][x][z] */

    int64_t misplaced = 0;
    next = 0;
    for (size_t y = 0; y < pencil.slow; y++)
        for (size_t x = 0; x < pencil.middle; x++)
            for (size_t z = 0; z < nz; z++)
                misplaced += pencil.values[next++] != label((size_t)my_column * pencil.middle + x,
                                                            (size_t)my_row * pencil.slow + y, z);
    cohort_allreduce(&misplaced, &misplaced, 1, COHORT_I64, COHORT_SUM, world, cohort_now());
    if (cohort_rank(world) == 0)
        printf("transposed %zu x %zu x %zu values on %zu x %zu ranks: %ld misplaced\n", nx, ny, nz,
               rows, columns, (long)misplaced);

    free(pencil.values);
    cohort_finalize(&world); /* frees the row and the column too */
    return misplaced ? EXIT_FAILURE : EXIT_SUCCESS;
}
