/* The command line of cohort-bench. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_ROUNDS = 1000 };

struct options {
    unsigned collectives; /* bit (index in collective_table) */
    unsigned types;       /* bit (type) */
    unsigned ops;         /* bit (op - COHORT_SUM) */
    size_t min_bytes, max_bytes, factor;
    double seconds; /* for all sizes of one collective */
    size_t rounds;  /* for each size; 0 to go by `seconds` */
    bool device, blocking, later, alloc, csv;
};

/* The next edge above `edge`, of the halo's cubes whose sizes are in range; or 0. */
size_t options_next_edge(const struct options *options, size_t edge);

/* Returns NULL, or what is wrong. --help and --version print and end the process. */
const char *options_parse(struct options *options, int argc, char **argv);
