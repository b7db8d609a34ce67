/* The command line. One table drives its parsing, --help, and what is passed on to the ranks. */
#pragma once

#include "cohort.h"
#include "tools/run/support.h"

enum option_id {
    OPTION_RANKS,
    OPTION_HOSTS,
    OPTION_HOSTFILE,
    OPTION_EXPORT,
    OPTION_GPUS,
    OPTION_LOG_DIR,
    OPTION_GRACE,
    OPTION_PRELOAD,
    OPTION_MASTER_ADDR,
    OPTION_MASTER_PORT,
    OPTION_ACCELERATE,
    OPTION_PADDLE,
    OPTION_START_PORT,
    OPTION_RANK,
    OPTION_WORLD_SIZE,
    OPTION_LOCAL_RANK,
    OPTION_LOCAL_WORLD_SIZE,
    OPTION_NODE_RANK,
    OPTION_DRY_RUN,
    OPTION_VERBOSE,
    OPTION_HELP,
    OPTION_VERSION,
    OPTION_ESCAPED,
    OPTION_COUNT
};

struct options {
    const char *text[OPTION_COUNT]; /* NULL unless given; "" for a flag */
    int number[OPTION_COUNT];       /* the value, the default, or -1 */
    struct words exports;
    char **command;
};

cohort_status options_parse(struct options *options, int argc, char **argv);
void options_print_help(void);

/* Such as "--log-dir". */
const char *option_name(enum option_id id);

/* Adds the arguments with which cohort-run wraps one of this job's ranks. */
void options_add_for_ranks(const struct options *options, struct words *words);
