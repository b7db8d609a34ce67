/* The twin of examples/poisson.c in plain MPI. This file is its communication; the last line takes
 * the rest from the example, so the two cannot differ in their arithmetic. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { X, Y, Z, AXES, FACES = 2 * AXES };

/* A face that has a neighbour. It has `lines` lines of `points` points. */
struct face {
    int peer, side;   /* below and above on X, then on Y, then on Z */
    long own, ghosts; /* where its two layers begin in a field */
    int lines, points;
    long line_stride, point_stride;
    int count;                   /* in its message */
    double *outgoing, *incoming; /* NULL where the layers travel in place */
};

struct job {
    int rank, size, nodes;
    int face_count;
    struct face faces[FACES];
};

static double *zeros(long count);

static void start_job(struct job *job)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &job->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job->size);
    MPI_Comm node;
    int local_rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &local_rank);
    MPI_Comm_free(&node);
    const int leads = local_rank == 0;
    MPI_Allreduce(&leads, &job->nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

static void end_job(struct job *job)
{
    for (int i = 0; i < job->face_count; i++) {
        free(job->faces[i].outgoing);
        free(job->faces[i].incoming);
    }
    MPI_Finalize();
}

static struct face make_face(int peer, int side, const int points[AXES])
{
    const long stride[AXES] = {1, points[X] + 2, (points[X] + 2L) * (points[Y] + 2)};
    const int axis = side / 2, across = axis == X ? Y : X, along = axis == Z ? Y : Z;
    struct face face = {.peer = peer,
                        .side = side,
                        .lines = points[along],
                        .points = points[across],
                        .line_stride = stride[along],
                        .point_stride = stride[across]};
    face.own = stride[X] + stride[Y] + stride[Z] + (side % 2 ? points[axis] - 1 : 0) * stride[axis];
    face.ghosts = face.own + (side % 2 ? stride[axis] : -stride[axis]);
    if (axis == Z) {
        /* It needs no packing if the ghosts between its lines go along; the stencil never reads
         * those. */
        face.count = (face.lines - 1) * (int)face.line_stride + face.points;
    } else {
        face.count = face.lines * face.points;
        face.outgoing = zeros(face.count);
        face.incoming = zeros(face.count);
    }
    return face;
}

/* The example numbers its boxes as MPI does a grid of Z, Y and X, so `first` is not needed. */
static void make_halo(struct job *job, const int first[AXES], const int points[AXES])
{
    (void)first;
    const int periodic[AXES] = {0, 0, 0};
    int cuts[AXES] = {0, 0, 0};
    MPI_Comm grid;
    MPI_Dims_create(job->size, AXES, cuts);
    MPI_Cart_create(MPI_COMM_WORLD, AXES, cuts, periodic, 0, &grid);
    for (int side = 0; side < FACES; side++) {
        int peers[2];
        MPI_Cart_shift(grid, Z - side / 2, 1, &peers[0], &peers[1]);
        if (peers[side % 2] != MPI_PROC_NULL)
            job->faces[job->face_count++] = make_face(peers[side % 2], side, points);
    }
    MPI_Comm_free(&grid);
}

static void copy_line(double *to, long to_stride, const double *from, long stride, int count)
{
    if (to_stride == 1 && stride == 1)
        memcpy(to, from, (size_t)count * sizeof *to);
    else
        for (int i = 0; i < count; i++)
            to[i * to_stride] = from[i * stride];
}

/* The tag is the side that a message leaves by; it arrives at the opposite one. */
static void update_ghosts(const struct job *job, double *field)
{
    MPI_Request requests[2 * FACES];
    MPI_Status statuses[2 * FACES];
    const struct face *const end = job->faces + job->face_count;
    int posted = 0;
    for (const struct face *face = job->faces; face < end; face++)
        MPI_Irecv(face->incoming ? face->incoming : field + face->ghosts, face->count, MPI_DOUBLE,
                  face->peer, face->side ^ 1, MPI_COMM_WORLD, &requests[posted++]);
    for (const struct face *face = job->faces; face < end; face++) {
        for (long line = 0; face->outgoing && line < face->lines; line++)
            copy_line(face->outgoing + line * face->points, 1,
                      field + face->own + line * face->line_stride, face->point_stride,
                      face->points);
        MPI_Isend(face->outgoing ? face->outgoing : field + face->own, face->count, MPI_DOUBLE,
                  face->peer, face->side, MPI_COMM_WORLD, &requests[posted++]);
    }
    MPI_Waitall(posted, requests, statuses);
    for (const struct face *face = job->faces; face < end; face++)
        for (long line = 0; face->incoming && line < face->lines; line++)
            copy_line(field + face->ghosts + line * face->line_stride, face->point_stride,
                      face->incoming + line * face->points, 1, face->points);
}

static void add_up(const struct job *job, double sums[2])
{
    (void)job;
    MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void add_up_exactly(const struct job *job, const double *terms, size_t count, double sums[2])
{
    (void)job, (void)terms, (void)count, (void)sums;
    fputs("poisson_mpi: cannot use \"--exact\", since MPI has no exact sum\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static double largest(const struct job *job, double value)
{
    (void)job;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

#define POISSON_IN_PLAIN_MPI
#include "../examples/poisson.c" // NOLINT(bugprone-suspicious-include)
