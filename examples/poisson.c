/* Solves Poisson's equation, -laplace(u) = f, on the unit cube by conjugate gradients.
 *
 *     mpirun -np 4 ./poisson [--points N] [--exact]
 *
 * The grid of N x N x N points is cut into one box per rank. An iteration communicates three times:
 * one halo exchange and two dot products. With --exact those use cohort_sum_exact, and then every
 * residual has the same bits on any number of ranks. */
#include <cohort.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { X, Y, Z, AXES, FACES = 2 * AXES };
enum { MAX_POINTS = 40000 };

/* This rank's box. A field on it is an array of `length` values: the box inside one layer of ghost
 * points, which mirror the neighbours' faces or hold the boundary value, zero. */
struct box {
    cohort_group *world;
    double spacing;
    int first[AXES], points[AXES]; /* where it lies in the whole grid */
    int neighbour[FACES];          /* below and above on X, then on Y, then on Z */
    long stride[AXES], length;
    double *outgoing[FACES], *incoming[FACES];
    double *terms; /* room for an exact dot product, or NULL */
};

static double *zeros(long count)
{
    double *values = calloc((size_t)count, sizeof *values);
    if (!values) {
        fprintf(stderr, "poisson: no memory for %ld values\n", count);
        exit(EXIT_FAILURE);
    }
    return values;
}

static long at(const struct box *box, int x, int y, int z)
{
    return (x + 1) + (y + 1) * box->stride[Y] + (z + 1) * box->stride[Z];
}

static long face_size(const struct box *box, int face)
{
    return (long)box->points[X] * box->points[Y] * box->points[Z] / box->points[face / 2];
}

static struct box make_box(cohort_group *world, const int boxes[AXES], int points, bool exact)
{
    struct box box = {.world = world, .spacing = 1.0 / (points + 1), .length = 1};
    const int rank = cohort_rank(world);
    for (int axis = X, step = 1; axis < AXES; step *= boxes[axis++]) {
        const int place = rank / step % boxes[axis];
        box.first[axis] = points * place / boxes[axis];
        box.points[axis] = points * (place + 1) / boxes[axis] - box.first[axis];
        box.neighbour[2 * axis] = place > 0 ? rank - step : COHORT_NO_PEER;
        box.neighbour[2 * axis + 1] = place + 1 < boxes[axis] ? rank + step : COHORT_NO_PEER;
        box.stride[axis] = box.length;
        box.length *= box.points[axis] + 2;
    }
    for (int face = 0; face < FACES; face++) {
        box.outgoing[face] = zeros(face_size(&box, face));
        box.incoming[face] = zeros(face_size(&box, face));
    }
    box.terms = exact ? zeros(box.length) : NULL;
    return box;
}

static void free_box(struct box *box)
{
    for (int face = 0; face < FACES; face++) {
        free(box->outgoing[face]);
        free(box->incoming[face]);
    }
    free(box->terms);
}

/* ---- Communication ---- */

enum direction { PACK, UNPACK };

/* Packs the layer just inside a face into `outgoing`, or fills the ghosts from `incoming`. */
static void copy_face(const struct box *box, double *field, int face, enum direction direction)
{
    if (box->neighbour[face] == COHORT_NO_PEER)
        return;
    const int axis = face / 2;
    const int across = axis == X ? Y : X;
    const int along = axis == Z ? Y : Z;
    const long outwards = face % 2 ? box->stride[axis] : -box->stride[axis];
    double *layer = field + at(box, 0, 0, 0) + (face % 2 ? (box->points[axis] - 1) * outwards : 0);

    long next = 0;
    for (int j = 0; j < box->points[along]; j++)
        for (int i = 0; i < box->points[across]; i++) {
            double *point = layer + i * box->stride[across] + j * box->stride[along];
            if (direction == PACK)
                box->outgoing[face][next++] = *point;
            else
                point[outwards] = box->incoming[face][next++];
        }
}

static void update_ghosts(const struct box *box, double *field)
{
    cohort_outgoing sends[FACES];
    cohort_incoming recvs[FACES];
    for (int face = 0; face < FACES; face++) {
        copy_face(box, field, face, PACK);
        /* The tag is the face that a message leaves by; it arrives at the opposite one. */
        const size_t count = (size_t)face_size(box, face);
        sends[face] = (cohort_outgoing){box->outgoing[face], count, box->neighbour[face], face};
        recvs[face] = (cohort_incoming){box->incoming[face], count, box->neighbour[face], face ^ 1};
    }
    cohort_exchange(sends, FACES, recvs, FACES, COHORT_F64, box->world, cohort_now());
    for (int face = 0; face < FACES; face++)
        copy_face(box, field, face, UNPACK);
}

/* The ghosts of `a` or of `b` must be zero. */
static double dot(const struct box *box, const double *a, const double *b)
{
    double sum = 0;
    if (box->terms) {
        const size_t count = (size_t)box->length;
        for (size_t i = 0; i < count; i++)
            box->terms[i] = a[i] * b[i];
        cohort_sum_exact(box->terms, count, count, 1, &sum, box->world, cohort_now());
    } else {
        for (long i = 0; i < box->length; i++)
            sum += a[i] * b[i];
        cohort_allreduce(&sum, &sum, 1, COHORT_F64, COHORT_SUM, box->world, cohort_now());
    }
    return sum;
}

/* ---- The solver ---- */

/* result = -laplace(field), with the seven-point stencil. */
static void apply_operator(const struct box *box, double *field, double *result)
{
    update_ghosts(box, field);
    const double scale = 1 / (box->spacing * box->spacing);
    const long dy = box->stride[Y];
    const long dz = box->stride[Z];
    for (int z = 0; z < box->points[Z]; z++)
        for (int y = 0; y < box->points[Y]; y++)
            for (long i = at(box, 0, y, z); i < at(box, box->points[X], y, z); i++)
                result[i] = scale * (6 * field[i] - field[i - 1] - field[i + 1] - field[i - dy] -
                                     field[i + dy] - field[i - dz] - field[i + dz]);
}

/* Takes u = 0 and residual = f. Returns the number of iterations, or 0 if it does not converge. */
static int conjugate_gradients(const struct box *box, double *u, double *residual, int limit)
{
    double *direction = zeros(box->length);
    double *image = zeros(box->length);
    const double initial = dot(box, residual, residual);
    double current = initial;
    double beta = 0;
    bool converged = false;
    int iteration = 0;

    while (!converged && iteration++ < limit) {
        for (long i = 0; i < box->length; i++)
            direction[i] = residual[i] + beta * direction[i];
        apply_operator(box, direction, image);
        const double alpha = current / dot(box, direction, image);
        for (long i = 0; i < box->length; i++) {
            u[i] += alpha * direction[i];
            residual[i] -= alpha * image[i];
        }
        const double previous = current;
        current = dot(box, residual, residual);
        beta = current / previous;

        const double relative = sqrt(current / initial);
        converged = relative < 1e-10;
        if (cohort_rank(box->world) == 0 && (converged || iteration % 25 == 0))
            printf("iteration %4d  residual %.*e\n", iteration, box->terms ? 16 : 3, relative);
    }
    free(direction);
    free(image);
    return converged ? iteration : 0;
}

/* ---- A problem with a known answer: u = g(x) g(y) g(z), where g(t) = t (1 - t) exp(t) ---- */

static double solution(double x, double y, double z)
{
    return x * (1 - x) * y * (1 - y) * z * (1 - z) * exp(x + y + z);
}

static double source(double x, double y, double z)
{
    return solution(x, y, z) * ((x + 3) / (1 - x) + (y + 3) / (1 - y) + (z + 3) / (1 - z));
}

static double *sample(const struct box *box, double function(double, double, double))
{
    double *field = zeros(box->length);
    for (int z = 0; z < box->points[Z]; z++)
        for (int y = 0; y < box->points[Y]; y++)
            for (int x = 0; x < box->points[X]; x++)
                field[at(box, x, y, z)] = function((box->first[X] + x + 1) * box->spacing,
                                                   (box->first[Y] + y + 1) * box->spacing,
                                                   (box->first[Z] + z + 1) * box->spacing);
    return field;
}

static double largest_error(const struct box *box, const double *u)
{
    double *expected = sample(box, solution);
    double error = 0;
    for (int z = 0; z < box->points[Z]; z++)
        for (int y = 0; y < box->points[Y]; y++)
            for (long i = at(box, 0, y, z); i < at(box, box->points[X], y, z); i++)
                error = fmax(error, fabs(u[i] - expected[i]));
    free(expected);
    cohort_allreduce(&error, &error, 1, COHORT_F64, COHORT_MAX, box->world, cohort_now());
    return error;
}

static bool solve(cohort_group *world, const int boxes[AXES], int points, bool exact)
{
    if (cohort_rank(world) == 0)
        printf("Poisson's equation on %d^3 points in %d x %d x %d boxes (ranks: %d, nodes: %d)\n",
               points, boxes[X], boxes[Y], boxes[Z], cohort_size(world), cohort_node_count(world));
    struct box box = make_box(world, boxes, points, exact);
    double *u = zeros(box.length);
    double *residual = sample(&box, source);

    cohort_barrier(world, cohort_now());
    const double start = MPI_Wtime();
    const int iterations = conjugate_gradients(&box, u, residual, 20 * points);
    const double seconds = MPI_Wtime() - start;

    const double error = largest_error(&box, u);
    if (cohort_rank(world) == 0) {
        if (iterations)
            printf("converged in %d iterations and %.3f s\n", iterations, seconds);
        else
            printf("did not converge\n");
        printf("largest error against the analytic solution: %.6e\n", error);
    }
    free(u);
    free(residual);
    free_box(&box);
    return iterations > 0;
}

/* Returns the argument at fault, or NULL. */
static const char *read_arguments(char **argv, int least_points, int *points, bool *exact)
{
    while (*++argv) {
        if (strcmp(*argv, "--exact") == 0) {
            *exact = true;
        } else if (strcmp(*argv, "--points") == 0 && argv[1]) {
            char *end;
            const long number = strtol(*++argv, &end, 10);
            if (*end || number < least_points || number > MAX_POINTS)
                return *argv;
            *points = (int)number;
        } else {
            return *argv;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    cohort_group *world;
    cohort_init(MPI_COMM_WORLD, NULL, &world);

    int boxes[AXES] = {0, 0, 0}; /* the most will be along X */
    MPI_Dims_create(cohort_size(world), AXES, boxes);
    int points = boxes[X] > 64 ? boxes[X] : 64;
    bool exact = false;
    const char *fault = read_arguments(argv, boxes[X], &points, &exact);
    if (fault && cohort_rank(world) == 0)
        fprintf(stderr, "poisson: cannot use \"%s\"\nusage: poisson [--points %d..%d] [--exact]\n",
                fault, boxes[X], MAX_POINTS);

    const bool solved = !fault && solve(world, boxes, points, exact);
    cohort_finalize(&world);
    return solved ? EXIT_SUCCESS : EXIT_FAILURE;
}
