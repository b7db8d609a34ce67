/* Multiplies a vector by a sparse matrix, and by its transpose.
 *
 *     mpirun -np 4 ./sparse
 *
 * Each rank has a block of the rows, and the same block of each vector. The columns that its rows
 * use beyond that block are its ghosts. A x reads them, after cohort_halo_update. A' x adds to
 * them, and cohort_halo_reduce takes those sums to their owners. */
#include <cohort.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 1000, PER_ROW = 4, ENTRIES = ROWS * PER_ROW }; /* on each rank */

/* A vector has this rank's ROWS values, and then its ghosts. */
struct vector {
    double at[ROWS + ENTRIES];
};

struct matrix {
    double values[ROWS][PER_ROW];
    size_t columns[ROWS][PER_ROW]; /* places in a vector */
    cohort_halo *halo;
};

/* ---- The problem. Entry k of row i lies in column i + 300 k^2, which wraps round. ---- */

static int64_t offset(int64_t k)
{
    return 300 * k * k;
}

static int64_t wrap(int64_t id, int64_t size)
{
    return (id % size + size) % size;
}

/* Small whole numbers, so that sums are exact in any order. */
static double entry(int64_t row, int k)
{
    return (double)((row + k) % 7 + 1);
}

static double input(int64_t id)
{
    return (double)(id % 101 + 1);
}

/* ---- The matrix ---- */

static int compare_ids(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void assemble(struct matrix *matrix, int64_t first, int64_t size, cohort_group *world)
{
    static int64_t owned[ROWS], columns[ROWS][PER_ROW], ghosts[ENTRIES];
    size_t uses = 0;
    for (int i = 0; i < ROWS; i++) {
        owned[i] = first + i;
        for (int k = 0; k < PER_ROW; k++) {
            matrix->values[i][k] = entry(owned[i], k);
            columns[i][k] = wrap(owned[i] + offset(k), size);
            if (columns[i][k] < first || columns[i][k] >= first + ROWS)
                ghosts[uses++] = columns[i][k];
        }
    }
    qsort(ghosts, uses, sizeof *ghosts, compare_ids);
    size_t ghost_count = 0;
    for (size_t i = 0; i < uses; i++)
        if (i == 0 || ghosts[i] != ghosts[ghost_count - 1])
            ghosts[ghost_count++] = ghosts[i];

    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < PER_ROW; k++) {
            const int64_t *ghost =
                bsearch(&columns[i][k], ghosts, ghost_count, sizeof *ghosts, compare_ids);
            matrix->columns[i][k] =
                (size_t)(ghost ? ROWS + (ghost - ghosts) : columns[i][k] - first);
        }
    /* A rank need not know who owns its ghosts. */
    cohort_halo_mesh(owned, ROWS, ghosts, ghost_count, 1, COHORT_F64, world, &matrix->halo);
}

/* Adds A x to y. */
static void multiply(const struct matrix *matrix, struct vector *x, struct vector *y)
{
    cohort_halo_update((void *[]){x->at}, 1, matrix->halo, cohort_now());
    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < PER_ROW; k++)
            y->at[i] += matrix->values[i][k] * x->at[matrix->columns[i][k]];
}

/* Adds A' x to y, whose ghosts must be zero. */
static void multiply_transposed(const struct matrix *matrix, const struct vector *x,
                                struct vector *y)
{
    for (int i = 0; i < ROWS; i++)
        for (int k = 0; k < PER_ROW; k++)
            y->at[matrix->columns[i][k]] += matrix->values[i][k] * x->at[i];
    cohort_halo_reduce((void *[]){y->at}, 1, COHORT_SUM, matrix->halo, cohort_now());
}

int main(void)
{
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, NULL, &world);
    const int64_t first = (int64_t)ROWS * cohort_rank(world);
    const int64_t size = (int64_t)ROWS * cohort_size(world);

    static struct matrix matrix;
    static struct vector x, product, transposed;
    assemble(&matrix, first, size, world);
    for (int i = 0; i < ROWS; i++)
        x.at[i] = input(first + i);
    multiply(&matrix, &x, &product);
    multiply_transposed(&matrix, &x, &transposed);

    /* The formulas give both answers without any communication. */
    int64_t wrong[2] = {0, 0};
    for (int i = 0; i < ROWS; i++) {
        double row_sum = 0, column_sum = 0;
        for (int k = 0; k < PER_ROW; k++) {
            const int64_t row = wrap(first + i - offset(k), size);
            row_sum += entry(first + i, k) * input(wrap(first + i + offset(k), size));
            column_sum += entry(row, k) * input(row);
        }
        wrong[0] += product.at[i] != row_sum;
        wrong[1] += transposed.at[i] != column_sum;
    }
    cohort_allreduce(wrong, wrong, 2, COHORT_I64, COHORT_SUM, world, cohort_now());
    if (cohort_rank(world) == 0)
        printf("%ld rows: %ld wrong in A x, %ld wrong in A' x\n", (long)size, (long)wrong[0],
               (long)wrong[1]);

    cohort_halo_free(&matrix.halo);
    cohort_finalize(&world);
    return wrong[0] || wrong[1] ? EXIT_FAILURE : EXIT_SUCCESS;
}
