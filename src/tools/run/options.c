#include "tools/run/options.h"

#include "base/error.h"
#include "base/number.h"
#include "launch/network.h"

#include <getopt.h>
#include <string.h>

enum { MAX_RANKS = 1 << 20, FIRST_LONG_CODE = 256, DEFAULT_GRACE = 5, DEFAULT_START_PORT = 6070 };
enum use { TO_START, TO_WRAP, FOR_RANKS, FOR_ITSELF };

static const struct option_form {
    const char *name;
    char letter;
    const char *value; /* NULL for a flag */
    enum use use;
    int min, max; /* of a number */
    const char *help;
} forms[OPTION_COUNT] = {
    [OPTION_RANKS] = {"--ranks", 'n', "N", TO_START, 1, MAX_RANKS, "start N ranks"},
    [OPTION_HOSTS] = {"--hosts", 0, "LIST", TO_START, 0, 0,
                      "spread them over a,b or node[01-04], in that order"},
    [OPTION_HOSTFILE] = {"--hostfile", 0, "FILE", TO_START, 0, 0,
                         "or over the lines \"HOST [slots=N]\" of FILE"},
    [OPTION_EXPORT] = {"--export", 'x', "NAME[=VALUE]", TO_START, 0, 0,
                       "pass one more variable to remote ranks"},
    [OPTION_GPUS] = {"--gpus", 0, "LIST", FOR_RANKS, 0, 0,
                     "use only these GPUs of each node, such as 4,5"},
    [OPTION_LOG_DIR] = {"--log-dir", 0, "DIR", FOR_RANKS, 0, 0,
                        "append output to DIR/workerlog.RANK; show rank 0's"},
    [OPTION_GRACE] = {"--grace", 0, "SECONDS", FOR_RANKS, 0, 86400,
                      "the time from TERM to KILL (default 5)"},
    [OPTION_PRELOAD] = {"--preload", 0, NULL, FOR_RANKS, 0, 0,
                        "send the program's MPI collectives through cohort"},
    [OPTION_MASTER_ADDR] = {"--master-addr", 0, "HOST", FOR_RANKS, 0, 0,
                            "MASTER_ADDR (default: rank 0's)"},
    [OPTION_MASTER_PORT] = {"--master-port", 0, "PORT", FOR_RANKS, 1, HIGHEST_PORT,
                            "MASTER_PORT (default: one for this job)"},
    [OPTION_ACCELERATE] = {"--accelerate", 0, NULL, FOR_RANKS, 0, 0,
                           "let Hugging Face Accelerate set its own device"},
    [OPTION_PADDLE] = {"--paddle", 0, NULL, FOR_RANKS, 0, 0,
                       "add Paddle's variables and drop the proxies"},
    [OPTION_START_PORT] = {"--start-port", 0, "PORT", FOR_RANKS, 1, HIGHEST_PORT,
                           "each node's first Paddle port (default 6070)"},
    [OPTION_RANK] = {"--rank", 0, "R", TO_WRAP, 0, INT_MAX, "without -n: set RANK"},
    [OPTION_WORLD_SIZE] = {"--world-size", 0, "N", TO_WRAP, 1, MAX_RANKS,
                           "without -n: set WORLD_SIZE"},
    [OPTION_LOCAL_RANK] = {"--local-rank", 0, "R", TO_WRAP, 0, INT_MAX,
                           "without -n: set LOCAL_RANK"},
    [OPTION_LOCAL_WORLD_SIZE] = {"--local-world-size", 0, "N", TO_WRAP, 1, MAX_RANKS,
                                 "without -n: set LOCAL_WORLD_SIZE"},
    [OPTION_NODE_RANK] = {"--node-rank", 0, "R", TO_WRAP, 0, INT_MAX, "without -n: set NODE_RANK"},
    [OPTION_DRY_RUN] = {"--dry-run", 0, NULL, FOR_ITSELF, 0, 0,
                        "print the command instead of running it"},
    [OPTION_VERBOSE] = {"--verbose", 'v', NULL, FOR_RANKS, 0, 0,
                        "print the configuration and each value's source"},
    [OPTION_HELP] = {"--help", 'h', NULL, FOR_ITSELF, 0, 0, "print this help"},
    [OPTION_VERSION] = {"--version", 0, NULL, FOR_ITSELF, 0, 0, "print the version"},
    [OPTION_ESCAPED] = {"--escaped", 0, NULL, FOR_ITSELF, 0, 0, NULL},
};

const char *option_name(enum option_id id)
{
    return forms[id].name;
}

void options_print_help(void)
{
    puts("Usage: cohort-run -n N [OPTION]... PROGRAM [ARGUMENT]...\n"
         "  or:  srun|mpirun ... cohort-run [OPTION]... PROGRAM [ARGUMENT]...\n"
         "Gives each rank of PROGRAM its GPU and the variables that frameworks read, and stops\n"
         "the job when one fails. With -n it starts the ranks: through srun inside a Slurm\n"
         "allocation, else through mpirun.\n");
    for (const struct option_form *form = forms; form < forms + OPTION_COUNT; form++) {
        if (!form->help)
            continue;
        form->letter ? printf("  -%c, ", form->letter) : printf("      ");
        printf("%s %-*s %s\n", form->name, 21 - (int)strlen(form->name),
               form->value ? form->value : "", form->help);
    }
}

/* Launchers read past the program's name: a colon starts another program, and mpirun takes or
 * respells some options of its own. Such arguments travel behind a percent sign. */
static bool needs_escape(const char *word)
{
    static const char *const exact[] = {"am",      "tune",    "gtune",  "app",
                                        "rank-by", "bind-to", "map-by", "runtime-options"};
    if (word[0] != '-')
        return word[0] == '%' || strcmp(word, ":") == 0;
    word += strspn(word, "-");
    for (size_t i = 0; i < COUNT_OF(exact); i++)
        if (strcmp(word, exact[i]) == 0)
            return true;
    return strstr(word, "mca");
}

void options_add_for_ranks(const struct options *options, struct words *words)
{
    for (int id = 0; id < OPTION_COUNT; id++)
        if (options->text[id] && forms[id].use == FOR_RANKS)
            words_add(words, "%s%s%s", forms[id].name, forms[id].value ? "=" : "",
                      options->text[id]);
    bool escaped = false;
    for (char **word = options->command; *word; word++)
        escaped |= needs_escape(*word);
    if (escaped)
        words_add(words, "%s", forms[OPTION_ESCAPED].name);
    if (options->command[0][0] == '-')
        words_add(words, "--");
    for (char **word = options->command; *word; word++)
        words_add(words, "%s%s", needs_escape(*word) ? "%" : "", *word);
}

static cohort_status take(struct options *options, int id, const char *value)
{
    const struct option_form *form = &forms[id];
    options->text[id] = form->value ? value : "";
    if (!form->value)
        return COHORT_OK;
    if (*value == '\0' || (id == OPTION_EXPORT && *value == '='))
        return FAIL(COHORT_ERR_ARGUMENT, "%s needs %s", form->name, form->value);
    if (id == OPTION_EXPORT)
        words_add(&options->exports, "%s", value);
    if (form->max == 0)
        return COHORT_OK;
    options->number[id] = number_of(value);
    if (options->number[id] < form->min || options->number[id] > form->max)
        return FAIL(COHORT_ERR_ARGUMENT, "%s is \"%s\"; it can be %d to %d",
                    id == OPTION_RANKS ? "-n" : form->name, value, form->min, form->max);
    return COHORT_OK;
}

static cohort_status read_options(struct options *options, int argc, char **argv)
{
    struct option longs[OPTION_COUNT + 1] = {{0}};
    for (int id = 0; id < OPTION_COUNT; id++)
        longs[id] =
            (struct option){forms[id].name + 2, forms[id].value ? required_argument : no_argument,
                            NULL, FIRST_LONG_CODE + id};
    for (int at = optind, code = 0; (code = getopt_long(argc, argv, "+:n:x:vh", longs, NULL)) >= 0;
         at = optind) {
        int id = 0;
        while (id < OPTION_COUNT && code != forms[id].letter && code != FIRST_LONG_CODE + id)
            id++;
        if (id == OPTION_COUNT)
            return FAIL(COHORT_ERR_ARGUMENT, "%s %s; see cohort-run --help", argv[at],
                        code == ':' ? "needs a value" : "is not an option");
        TRY(take(options, id, optarg));
    }
    return COHORT_OK;
}

static cohort_status check_combination(const struct options *options)
{
    const bool starts = options->text[OPTION_RANKS];
    for (int id = 0; id < OPTION_COUNT; id++) {
        if (options->text[id] && forms[id].use == TO_START && !starts)
            return FAIL(COHORT_ERR_ARGUMENT, "%s needs -n, the number of ranks", forms[id].name);
        if (options->text[id] && forms[id].use == TO_WRAP && starts)
            return FAIL(COHORT_ERR_ARGUMENT, "%s describes one rank, so it cannot go with -n",
                        forms[id].name);
    }
    if (options->text[OPTION_HOSTS] && options->text[OPTION_HOSTFILE])
        return FAIL(COHORT_ERR_ARGUMENT, "give --hosts or --hostfile, not both");
    if (options->text[OPTION_START_PORT] && !options->text[OPTION_PADDLE])
        return FAIL(COHORT_ERR_ARGUMENT, "--start-port needs --paddle");
    if (!options->command[0])
        return FAIL(COHORT_ERR_ARGUMENT, "no program to run; see cohort-run --help");
    return COHORT_OK;
}

cohort_status options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){0};
    for (int id = 0; id < OPTION_COUNT; id++)
        options->number[id] = -1;
    options->number[OPTION_GRACE] = DEFAULT_GRACE;
    options->number[OPTION_START_PORT] = DEFAULT_START_PORT;
    TRY(read_options(options, argc, argv));
    options->command = argv + optind;
    for (char **word = options->command; *word && options->text[OPTION_ESCAPED]; word++)
        *word += **word == '%';
    if (options->text[OPTION_HELP] || options->text[OPTION_VERSION])
        return COHORT_OK;
    return check_combination(options);
}
