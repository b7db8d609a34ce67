/* Follows the waits from one rank, nearest first, until it meets ranks that wait for nobody. If
 * there are none, the waits form a cycle. Ranks here are those of the world. */
#pragma once

#include "base/wait.h"
#include "pmpi/watch/query.h"

/* `edge` is a place in the `awaited` of the rank that waits. */
struct wait_link {
    int rank, edge;
};

struct visit {
    struct standing *standing; /* NULL if the rank has not answered */
    bool is_reached, is_asked;
    struct wait_link waiter; /* the first that was found to wait for it; rank -1 for the origin */
    struct wait_link awaits; /* the first that it waits for; rank -1 if there is none */
};

enum verdict {
    NOBODY_IS_LATE, /* as far as can be told: data may be on its way */
    SOME_ARE_LATE,
    SOME_ARE_SILENT,
    DEADLOCK
};

struct search {
    int origin;
    struct visit *visits;        /* by rank */
    int *reached, reached_count; /* in the order in which the search reached them */
    enum verdict verdict;
    int *culprits, culprit_count; /* the silent ones first; in a deadlock, its cycle */
    bool has_outsiders;           /* a process of another job may end one of the waits */
    double bytes;                 /* of the largest call that it has met */
    /* The collectives and wildcards whose members it has gone through. */
    struct explored {
        uint64_t key;
        int first_rank;
    } * explored;
    int explored_count;
};

/* Free it with search_free. */
struct search search_from(int origin);
void search_free(struct search *search);

/* What the ranks of its node can tell of a silent rank. */
enum process_state search_process(int rank);

/* Answers another rank's ASK_MEMBERS. */
void search_list_members(const struct question *question, struct member_list *list);
