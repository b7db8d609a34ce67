#include "options.h"

#include "base/text.h"
#include "base/types.h"
#include "collectives.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char usage[] =
    "Usage: mpirun -np N cohort-bench [OPTION]... [COLLECTIVE]...\n"
    "Time cohort's collectives beside plain MPI or NCCL, and check every result.\n"
    "\n"
    "  -b, --minbytes SIZE    the smallest size, in bytes or K, M, G (default 8)\n"
    "  -e, --maxbytes SIZE    the largest size (default 16M)\n"
    "  -f, --stepfactor N     from one size to the next (default 8)\n"
    "  -d, --datatype TYPES   default f32\n"
    "  -o, --op OPS           default sum\n"
    "  -t, --time SECONDS     to spend on each collective (default 3)\n"
    "  -n, --rounds N         for each size, instead of a time; 1 is a quick check\n"
    "  -g, --device           use GPU buffers, and compare with NCCL\n"
    "  -z, --blocking         with --device: wait for each call, not for each batch\n"
    "  -l, --later            start each call and then wait, beside MPI_Iallreduce etc.\n"
    "  -a, --alloc            take cohort's buffers from cohort_alloc\n"
    "      --csv              print comma-separated values\n"
    "  -h, --help             print this and exit\n"
    "  -V, --version          print the version and exit\n"
    "\n"
    "The default collective is allreduce. Give several names with commas, or `all`,\n"
    "which leaves out halo (two faces of a cube) and plan (four allreduces as one).\n";

/* A list of names, where a name's index is its bit in a set. NULL marks an unused index. */
struct names {
    const char *what;
    int count;
    const char *(*name)(int index);
    unsigned only_by_name; /* `all` leaves these out */
};

static const char *name_of_collective(int index)
{
    return collective_table[index].name;
}

static const char *name_of_type(int index)
{
    return type_table[index].name;
}

static const char *name_of_op(int index)
{
    return op_name((cohort_op)(COHORT_SUM + index));
}

static const struct names collectives = {"collective", COLLECTIVE_COUNT, name_of_collective,
                                         1U << KIND_halo | 1U << KIND_plan};
static const struct names types = {"type", TYPE_LIMIT, name_of_type, 0};
static const struct names ops = {"op", OP_COUNT, name_of_op, 0};

static void add_names(struct text *text, const struct names *names)
{
    for (int i = 0; i < names->count; i++)
        for (const char *c = names->name(i); c && *c; c++)
            text_add(text, "%s%c", c == names->name(i) ? " " : "", tolower((unsigned char)*c));
}

static void print_help(void)
{
    static const struct names *const lists[] = {&collectives, &types, &ops};
    fputs(usage, stdout);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        char buffer[256];
        struct text text = TEXT_OVER(buffer);
        add_names(&text, lists[i]);
        int column = printf("\nEach %s is one of:", lists[i]->what);
        for (const char *word = strtok(buffer, " "); word; word = strtok(NULL, " "))
            column = column + (int)strlen(word) < 80 ? column + printf(" %s", word)
                                                     : printf("\n  %s", word);
    }
    puts("\n\nThe exit status is 1 if any element was wrong, and 2 for a bad option.");
}

static bool spells(const char *word, size_t length, const char *name)
{
    return name && strlen(name) == length && strncasecmp(word, name, length) == 0;
}

/* nccl-tests' spellings work too. */
static bool means(const char *word, size_t length, const char *name)
{
    static const char *const aliases[][2] = {
        {"int8", "I8"},    {"int32", "I32"},     {"int64", "I64"}, {"uint8", "U8"},
        {"uint32", "U32"}, {"uint64", "U64"},    {"half", "F16"},  {"float", "F32"},
        {"double", "F64"}, {"bfloat16", "BF16"},
    };
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (spells(word, length, aliases[i][0]))
            return name && strcmp(name, aliases[i][1]) == 0;
    return spells(word, length, name) || (name && spells(word, length, "all"));
}

static void read_names(const char *list, const struct names *names, unsigned *set,
                       struct text *error)
{
    for (const char *word = list; word && !error->length;) {
        const size_t length = strcspn(word, ",");
        unsigned found = 0;
        for (int i = 0; i < names->count; i++)
            found |= means(word, length, names->name(i)) ? 1U << i : 0;
        if (!found) {
            text_add(error, "unknown %s \"%.*s\"; it can be all, or one of:", names->what,
                     (int)length, word);
            add_names(error, names);
        }
        *set |= spells(word, length, "all") ? found & ~names->only_by_name : found;
        word = word[length] ? word + length + 1 : NULL;
    }
}

static size_t read_number(const char *option, const char *value, size_t min, size_t max,
                          struct text *error)
{
    static const char units[] = "KMG";
    char *end = NULL;
    errno = 0;
    const unsigned long long number = strtoull(value, &end, 10);
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    const int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (!isdigit((unsigned char)*value) || errno || end[unit != NULL] || number > max >> shift ||
        number << shift < min)
        text_add(error, "%s is \"%s\"; it must be a whole number from %zu to %zu", option, value,
                 min, max);
    return (size_t)number << shift;
}

static double read_seconds(const char *value, struct text *error)
{
    char *end = NULL;
    const double seconds = strtod(value, &end);
    if (end == value || *end || !(seconds >= 0 && seconds < 1e9))
        text_add(error, "--time is \"%s\"; it must be a number of seconds", value);
    return seconds;
}

static void read_option(struct options *options, int letter, char **argv, struct text *error)
{
    const size_t terabyte = (size_t)1 << 40;
    switch (letter) {
    case 'b':
        options->min_bytes = read_number("--minbytes", optarg, 1, terabyte, error);
        break;
    case 'e':
        options->max_bytes = read_number("--maxbytes", optarg, 1, terabyte, error);
        break;
    case 'f':
        options->factor = read_number("--stepfactor", optarg, 2, 1 << 20, error);
        break;
    case 'd':
        read_names(optarg, &types, &options->types, error);
        break;
    case 'o':
        read_names(optarg, &ops, &options->ops, error);
        break;
    case 't':
        options->seconds = read_seconds(optarg, error);
        break;
    case 'n':
        options->rounds = read_number("--rounds", optarg, 1, MAX_ROUNDS, error);
        break;
    case 'g':
        options->device = true;
        break;
    case 'z':
        options->blocking = true;
        break;
    case 'l':
        options->later = true;
        break;
    case 'a':
        options->alloc = true;
        break;
    case 'C':
        options->csv = true;
        break;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    case 'V':
        printf("cohort-bench %s\n", cohort_version());
        exit(EXIT_SUCCESS);
    case ':':
        text_add(error, "%s needs a value", argv[optind - 1]);
        break;
    default:
        if (optopt && strncmp(argv[optind - 1], "--", 2) != 0)
            text_add(error, "unknown option -%c; see --help", optopt);
        else
            text_add(error, "unknown option %s; see --help", argv[optind - 1]);
    }
}

static bool any_op_suits(const struct options *options)
{
    for (cohort_type type = COHORT_I8; type < TYPE_LIMIT; type++)
        if (options->types >> type & 1 && type_table[type].ops & options->ops)
            return true;
    return false;
}

size_t options_next_edge(const struct options *options, size_t edge)
{
    size_t next = MIN_EDGE;
    while (next <= edge || two_faces_bytes(next) < options->min_bytes)
        next *= 2;
    return next <= MAX_EDGE && two_faces_bytes(next) <= options->max_bytes ? next : 0;
}

static void check_together(const struct options *options, struct text *error)
{
    if (options->min_bytes > options->max_bytes) {
        text_add(error, "--minbytes is %zu, but --maxbytes is only %zu", options->min_bytes,
                 options->max_bytes);
        return;
    }
    if (options->collectives >> KIND_halo & 1 && !options_next_edge(options, 0))
        text_add(error,
                 "halo has no size from %zu to %zu bytes; set --minbytes and --maxbytes to include "
                 "1K, 4K, 16K, 64K or 256K",
                 options->min_bytes, options->max_bytes);
    for (int i = 0; i < COLLECTIVE_COUNT && !error->length; i++)
        if (options->collectives >> i & 1 && collective_table[i].combines && !any_op_suits(options))
            text_add(error, "%s cannot combine %s with %s", collective_table[i].name,
                     name_of_type(ffs((int)options->types) - 1),
                     name_of_op(ffs((int)options->ops) - 1));
}

const char *options_parse(struct options *options, int argc, char **argv)
{
    static const struct option long_options[] = {
        {"minbytes", required_argument, NULL, 'b'},
        {"maxbytes", required_argument, NULL, 'e'},
        {"stepfactor", required_argument, NULL, 'f'},
        {"datatype", required_argument, NULL, 'd'},
        {"op", required_argument, NULL, 'o'},
        {"time", required_argument, NULL, 't'},
        {"rounds", required_argument, NULL, 'n'},
        {"device", no_argument, NULL, 'g'},
        {"blocking", no_argument, NULL, 'z'},
        {"later", no_argument, NULL, 'l'},
        {"alloc", no_argument, NULL, 'a'},
        {"csv", no_argument, NULL, 'C'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    static char buffer[512];
    struct text error = TEXT_OVER(buffer);
    *options = (struct options){.min_bytes = 8, .max_bytes = 16 << 20, .factor = 8, .seconds = 3};

    int letter = 0;
    while (!error.length &&
           (letter = getopt_long(argc, argv, ":b:e:f:d:o:t:n:gzlahV", long_options, NULL)) != -1)
        read_option(options, letter, argv, &error);
    for (int i = optind; i < argc; i++)
        read_names(argv[i], &collectives, &options->collectives, &error);
    if (!options->collectives)
        read_names("allreduce", &collectives, &options->collectives, &error);
    if (!options->types)
        read_names("f32", &types, &options->types, &error);
    if (!options->ops)
        read_names("sum", &ops, &options->ops, &error);
    if (!error.length)
        check_together(options, &error);
    return error.length ? buffer : NULL;
}
