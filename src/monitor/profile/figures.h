/* The profile of a whole instance, as its rank 0 has it at the end. */
#pragma once

#include "base/debug_info.h"
#include "monitor/profile/profile.h"
#include "monitor/profile/rows.h"

#include <stdio.h>

/* All doubles, so that MPI gathers them as they are. */
struct rank_figures {
    double rank, node;
    double wall, communication, waiting; /* a rank without a profile has no wall time */
    double long_work;
    double peers_waiting; /* summed over the other ranks, on the communicators that it has used */
    double excess;        /* of its work over the usual, as far as others have waited for it */
    double late;          /* that, and its part in a lateness that changes from rank to rank */
    double reductions_in_a_row, their_seconds;
    double is_far_from_gpu, is_oversubscribed;
};

static inline double work_of(const struct rank_figures *rank)
{
    return rank->wall - rank->communication;
}

/* Sums over the ranks. */
struct cost {
    double calls, bytes, seconds, waiting;
};

struct call_figures {
    char name[CALL_NAME_CAPACITY];
    enum route route;
    bool is_mpi_function; /* which cohort has not run */
    struct cost cost;
};

enum { MAX_CALL_FIGURES = 256 };

struct calls_by_route {
    struct call_figures at[MAX_CALL_FIGURES];
    int count;
};

struct site_figures {
    char call[CALL_NAME_CAPACITY + 16];
    struct code_address address;
    struct source_location location;
    char place[MODULE_PATH_CAPACITY + 32]; /* the best of those two, in words */
    struct cost cost;
    struct seconds_of_rank {
        double seconds;
        int rank;
    } most;
};

struct range {
    double least, mean, most;
};

enum summary_line { WALL_TIME, COMMUNICATION_SHARE, WAITING_TIME, MOVING_TIME, SUMMARY_LINES };

struct lateness {
    const struct rank_figures *latest; /* NULL unless one stands out */
    struct slow_nodes {
        int count, slowest; /* the second is -1 if there is none */
        double seconds;     /* by which its ranks are late on average */
    } nodes;
    double waiting_of_all; /* 0 unless the late rank changes from step to step */
    bool is_even;
};

struct sentences {
    char at[4][400];
    int count;
};

struct figures {
    const struct layout *layout;
    const struct identity *directory;
    struct rank_figures *ranks; /* those that have a profile */
    int rank_count;
    struct range summary[SUMMARY_LINES];
    struct lateness lateness;
    struct sentences findings, advice;
    struct calls_by_route calls;
    struct site_figures *sites; /* the costliest first, as are the calls */
    int site_count;
    double message_sizes[SIZE_CLASSES], collective_sizes[SIZE_CLASSES];
    int blocks;
    struct flow *traffic; /* [from * blocks + to] */
};

static inline bool is_about_as_late(const struct rank_figures *rank,
                                    const struct rank_figures *latest)
{
    return rank->excess >= latest->excess / 2;
}

static inline const char *host_of_node(const struct figures *figures, int node)
{
    return figures->directory[figures->layout->by_node[figures->layout->node_start[node]]].host;
}

static inline struct text sentences_add(struct sentences *sentences)
{
    char *next = sentences->at[sentences->count++];
    return text_over(next, sizeof *sentences->at);
}

/* ---- gather.c ---- */

/* Collective. Takes zeroed figures with a layout and a directory, and fills them in on rank 0.
 * `profile` may be NULL on some ranks. */
cohort_status figures_gather(struct figures *figures, const struct profile *profile, MPI_Comm comm);
void figures_free(struct figures *figures);

/* ---- totals.c ---- */

void calls_add(struct calls_by_route *calls, const struct call_class *class,
               const struct tally *tally, double waiting);
void calls_sort(struct calls_by_route *calls);

/* Makes the list of sites, and gives each row its place in it. */
cohort_status sites_make(struct figures *figures, const struct rows *rows);
void sites_sort(struct figures *figures);

/* Fills in the summary from the ranks. */
void summary_make(struct figures *figures);

/* ---- waiting.c ---- */

/* Sets `waiting[i]`, the part of a rank's row i that was spent waiting for late ranks. `job` has
 * the rows of all ranks, and `least` is what their sum is known to reach. Returns that sum. */
double waiting_estimate(double *waiting, const struct rows *own, const struct rows *job,
                        double least);

/* ---- lateness.c, findings.c and advice.c. Each needs all that is above it. ---- */

cohort_status lateness_judge(struct figures *figures);
void findings_word(struct figures *figures);
void advice_give(struct figures *figures);

/* ---- screen.c and json.c ---- */

/* `note` is a last line, or "". */
void screen_print(const struct figures *figures, const char *note);

/* The table of calls alone, from the tables in a profile's window. It needs no other rank. */
void screen_print_so_far(const struct profile *profile, const char *host);

void json_write_figures(FILE *file, const struct figures *figures);
