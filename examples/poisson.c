/* Solves Poisson's equation, -laplace(u) = f, on the unit cube by conjugate gradients.
 *
 *     mpirun -np 4 ./poisson [--points N] [--exact] [--repeat N]
 *
 * The grid of N x N x N points is cut into one box per rank. An iteration communicates twice: one
 * halo update, and one sum for both dot products. With --exact that is cohort_sum_exact, and then
 * every residual has the same bits on any number of ranks. --repeat times more solves. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Communication. benchmarks/poisson_mpi.c has this section in plain MPI. ---- */
#ifndef POISSON_IN_PLAIN_MPI
#include <cohort.h>

enum { X, Y, Z, AXES };

struct job {
    int rank, size, nodes;
    cohort_group *world;
    cohort_halo *halo;
};

static void start_job(struct job *job)
{
    /* All its arrays are on the host, so on a node with GPUs no call need ask where they lie. */
    cohort_init(MPI_COMM_WORLD, "memory=host", &job->world);
    job->rank = cohort_rank(job->world);
    job->size = cohort_size(job->world);
    job->nodes = cohort_node_count(job->world);
}

static void end_job(struct job *job)
{
    cohort_finalize(&job->world); /* frees the halo too */
}

/* A rank says only what it owns; cohort finds its neighbours. */
static void make_halo(struct job *job, const int first[AXES], const int points[AXES])
{
    cohort_axis axes[AXES];
    for (int axis = X; axis < AXES; axis++)
        axes[axis] = (cohort_axis){(size_t)first[axis], (size_t)points[axis], .ghosts = 1};
    cohort_halo_grid(axes, AXES, COHORT_STAR, 1, COHORT_F64, job->world, &job->halo);
}

static void update_ghosts(const struct job *job, void *field)
{
    cohort_halo_update(&field, 1, job->halo, cohort_now());
}

static void add_up(const struct job *job, double sums[2])
{
    cohort_allreduce(sums, sums, 2, COHORT_F64, COHORT_SUM, job->world, cohort_now());
}

static void add_up_exactly(const struct job *job, const double *terms, size_t count, double sums[2])
{
    cohort_sum_exact(terms, count, count, 2, sums, job->world, cohort_now());
}

static double largest(const struct job *job, double value)
{
    cohort_allreduce(&value, &value, 1, COHORT_F64, COHORT_MAX, job->world, cohort_now());
    return value;
}
#endif

/* ---- This rank's box ---- */

/* A field is an array of `length` values: the box inside one layer of ghost points, which mirror
 * the neighbours' faces or hold the boundary value, zero. */
struct box {
    const struct job *job;
    double spacing;
    int first[AXES], points[AXES]; /* where it lies in the whole grid */
    long stride[AXES], length;
    double *u, *residual, *direction;
    double *of_residual, *of_direction; /* the operator applied to those two */
    double *terms;                      /* room for two exact dot products, or NULL */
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

static struct box make_box(struct job *job, const int boxes[AXES], int points, bool exact)
{
    struct box box = {.job = job, .spacing = 1.0 / (points + 1), .length = 1};
    for (int axis = X, step = 1; axis < AXES; step *= boxes[axis++]) {
        const int place = job->rank / step % boxes[axis];
        box.first[axis] = points * place / boxes[axis];
        box.points[axis] = points * (place + 1) / boxes[axis] - box.first[axis];
        box.stride[axis] = box.length;
        box.length *= box.points[axis] + 2;
    }
    make_halo(job, box.first, box.points);
    box.u = zeros((exact ? 7 : 5) * box.length); /* all fields in one block */
    box.residual = box.u + box.length;
    box.direction = box.u + 2 * box.length;
    box.of_residual = box.u + 3 * box.length;
    box.of_direction = box.u + 4 * box.length;
    box.terms = exact ? box.u + 5 * box.length : NULL;
    return box;
}

/* ---- The solver: Chronopoulos and Gear's form, which needs both dot products at once ---- */

/* Applies -laplace, with the seven-point stencil, to the residual r. Gives r.r and r.Ar. */
static void apply_operator(const struct box *box, double dots[2])
{
    update_ghosts(box->job, box->residual);
    const double *r = box->residual;
    const double scale = 1 / (box->spacing * box->spacing);
    const long dy = box->stride[Y], dz = box->stride[Z];
    const size_t count = (size_t)box->points[X] * (size_t)box->points[Y] * (size_t)box->points[Z];
    double *term = box->terms;
    double square = 0, product = 0;
    for (int z = 0; z < box->points[Z]; z++)
        for (int y = 0; y < box->points[Y]; y++) {
            const long begin = at(box, 0, y, z), end = begin + box->points[X];
            for (long i = begin; i < end; i++) {
                const double around =
                    (r[i - 1] + r[i + 1]) + (r[i - dy] + r[i + dy]) + (r[i - dz] + r[i + dz]);
                const double image = scale * (6 * r[i] - around);
                square += r[i] * r[i];
                product += r[i] * image;
                box->of_residual[i] = image;
            }
            for (long i = begin; term && i < end; i++, term++) {
                term[0] = r[i] * r[i];
                term[count] = r[i] * box->of_residual[i];
            }
        }
    dots[0] = square;
    dots[1] = product;
    if (box->terms)
        add_up_exactly(box->job, box->terms, count, dots);
    else
        add_up(box->job, dots);
}

static void take_step(const struct box *box, double alpha, double beta)
{
    for (int z = 0; z < box->points[Z]; z++)
        for (int y = 0; y < box->points[Y]; y++)
            for (long i = at(box, 0, y, z); i < at(box, box->points[X], y, z); i++) {
                const double direction = box->residual[i] + beta * box->direction[i];
                const double image = box->of_residual[i] + beta * box->of_direction[i];
                box->direction[i] = direction;
                box->of_direction[i] = image;
                box->u[i] += alpha * direction;
                box->residual[i] -= alpha * image;
            }
}

/* Takes u = 0 and residual = f. Returns the number of iterations, or 0 if it does not converge. */
static int conjugate_gradients(const struct box *box, int limit, bool prints)
{
    double dots[2];
    apply_operator(box, dots);
    const double initial = dots[0];
    double alpha = dots[0] / dots[1], beta = 0;
    for (int iteration = 1; iteration <= limit; iteration++) {
        const double previous = dots[0];
        take_step(box, alpha, beta);
        apply_operator(box, dots);

        const double relative = sqrt(dots[0] / initial);
        const bool converged = relative < 1e-10;
        if (prints && (converged || iteration % 25 == 0))
            printf("iteration %4d  residual %.*e\n", iteration, box->terms ? 16 : 3, relative);
        if (converged)
            return iteration;
        beta = dots[0] / previous;
        alpha = dots[0] / (dots[1] - beta * dots[0] / alpha);
    }
    return 0;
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

static void sample(const struct box *box, double function(double, double, double), double *field)
{
    for (int z = 0; z < box->points[Z]; z++)
        for (int y = 0; y < box->points[Y]; y++)
            for (int x = 0; x < box->points[X]; x++)
                field[at(box, x, y, z)] = function((box->first[X] + x + 1) * box->spacing,
                                                   (box->first[Y] + y + 1) * box->spacing,
                                                   (box->first[Z] + z + 1) * box->spacing);
}

static double largest_error(const struct box *box)
{
    double *expected = zeros(box->length);
    sample(box, solution, expected);
    double error = 0;
    for (long i = 0; i < box->length; i++)
        error = fmax(error, fabs(box->u[i] - expected[i]));
    free(expected);
    return largest(box->job, error);
}

/* Returns the seconds that the slowest rank spent in the solver. */
static double solve(const struct box *box, int limit, bool prints, int *iterations)
{
    memset(box->u, 0, (size_t)box->length * sizeof *box->u);
    sample(box, source, box->residual);
    largest(box->job, 0); /* so that all start together */
    const double start = MPI_Wtime();
    *iterations = conjugate_gradients(box, limit, prints);
    return largest(box->job, MPI_Wtime() - start);
}

/* ---- The program ---- */

enum { MAX_POINTS = 40000, MAX_REPEATS = 1000000 };

struct options {
    int points, repeats;
    bool exact;
};

static bool run(struct job *job, const int boxes[AXES], struct options options)
{
    const bool prints = job->rank == 0;
    if (prints)
        printf("Poisson's equation on %d^3 points in %d x %d x %d boxes (ranks: %d, nodes: %d)\n",
               options.points, boxes[X], boxes[Y], boxes[Z], job->size, job->nodes);
    const struct box box = make_box(job, boxes, options.points, options.exact);
    int iterations;
    const double seconds = solve(&box, 20 * options.points, prints, &iterations);
    double total = 0;
    for (int i = 0; i < options.repeats && iterations; i++)
        total += solve(&box, iterations, false, &iterations);

    const double error = largest_error(&box);
    if (prints) {
        if (iterations)
            printf("converged in %d iterations and %.3f s\n", iterations, seconds);
        else
            printf("did not converge\n");
        if (iterations && options.repeats)
            printf("%d more solves took %.3f us an iteration\n", options.repeats,
                   1e6 * total / options.repeats / iterations);
        printf("largest error against the analytic solution: %.6e\n", error);
    }
    free(box.u);
    return iterations > 0;
}

/* Returns the argument at fault, or NULL. */
static const char *read_arguments(char **argv, int least_points, struct options *options)
{
    while (*++argv) {
        const bool is_points = strcmp(*argv, "--points") == 0;
        if (strcmp(*argv, "--exact") == 0) {
            options->exact = true;
        } else if ((is_points || strcmp(*argv, "--repeat") == 0) && argv[1]) {
            char *end;
            const long number = strtol(*++argv, &end, 10);
            if (*end || number < (is_points ? least_points : 1) ||
                number > (is_points ? MAX_POINTS : MAX_REPEATS))
                return *argv;
            *(is_points ? &options->points : &options->repeats) = (int)number;
        } else {
            return *argv;
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    struct job job = {0};
    start_job(&job);

    /* Cutting Z the most keeps the lines along X long. */
    int cuts[AXES] = {0, 0, 0};
    MPI_Dims_create(job.size, AXES, cuts);
    const int boxes[AXES] = {cuts[2], cuts[1], cuts[0]};
    struct options options = {.points = boxes[Z] > 64 ? boxes[Z] : 64};
    const char *fault = read_arguments(argv, boxes[Z], &options);
    if (fault && job.rank == 0)
        fprintf(stderr,
                "poisson: cannot use \"%s\"\nusage: poisson [--points %d..%d] [--exact] [--repeat "
                "1..%d]\n",
                fault, boxes[Z], MAX_POINTS, MAX_REPEATS);

    const bool solved = !fault && run(&job, boxes, options);
    end_job(&job);
    return solved ? EXIT_SUCCESS : EXIT_FAILURE;
}
