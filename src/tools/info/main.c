#include "tools/info/print.h"

#include "base/error.h"
#include "launch/launcher.h"
#include "tools/info/check/check.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "Usage: [mpirun ... | srun ...] cohort-info [--json] [--check]\n"
    "       cohort-info [--json] --topology FILE --cpus LIST [--cpus LIST]...\n"
    "       cohort-info [--json] --settings\n"
    "Shows where each rank of a job runs, its GPU, and the route of its collectives.\n"
    "\n"
    "  --check          run every route with real data, and verify the results\n"
    "  --json           print JSON\n"
    "  --topology FILE  plan a job on a machine recorded with: lstopo FILE.xml\n"
    "  --cpus LIST      the CPUs of one planned rank, such as 0-3,8; give it once per rank\n"
    "  --settings       list the settings, with their values in this environment\n"
    "  -h, --help       print this and exit\n"
    "  -V, --version    print the version and exit\n";

struct options {
    bool help, version, json, settings, check;
    const char *topology;
    const char **cpus;
    int rank_count;
};

static cohort_status read_options(struct options *options, int argc, char **argv)
{
    static const struct option known[] = {
        {"check", no_argument, NULL, 'k'},    {"cpus", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},     {"json", no_argument, NULL, 'j'},
        {"settings", no_argument, NULL, 's'}, {"topology", required_argument, NULL, 't'},
        {"version", no_argument, NULL, 'V'},  {0}};
    for (int at = optind, code = 0; (code = getopt_long(argc, argv, "+:hV", known, NULL)) != -1;
         at = optind) {
        if (code == ':')
            return FAIL(COHORT_ERR_ARGUMENT, "%s needs a value", argv[at]);
        if (code == '?')
            return FAIL(COHORT_ERR_ARGUMENT, "unknown option \"%s\"", argv[at]);
        if (code == 't' && options->topology)
            return FAIL(COHORT_ERR_ARGUMENT,
                        "--topology was given twice, as \"%s\" and \"%s\"; give it once",
                        options->topology, optarg);
        if (code == 't')
            options->topology = optarg;
        if (code == 'c')
            options->cpus[options->rank_count++] = optarg;
        options->check |= code == 'k';
        options->help |= code == 'h';
        options->json |= code == 'j';
        options->settings |= code == 's';
        options->version |= code == 'V';
    }
    if (options->help || options->version)
        return COHORT_OK;
    if (optind < argc)
        return FAIL(COHORT_ERR_ARGUMENT, "unexpected argument \"%s\"", argv[optind]);
    if (options->check && (options->settings || options->topology || options->rank_count > 0))
        return FAIL(COHORT_ERR_ARGUMENT,
                    "--check does not go with --settings, --topology or --cpus");
    if (options->settings && (options->topology || options->rank_count > 0))
        return FAIL(COHORT_ERR_ARGUMENT, "--settings does not go with --topology or --cpus");
    if (options->topology && options->rank_count == 0)
        return FAIL(COHORT_ERR_ARGUMENT, "--topology needs a --cpus LIST for each rank");
    if (!options->topology && options->rank_count > 0)
        return FAIL(COHORT_ERR_ARGUMENT, "--cpus needs --topology FILE");
    return COHORT_OK;
}

static cohort_status show_settings(const struct options *options)
{
    struct settings settings;
    TRY(settings_load(&settings, NULL));
    settings_warn_of_unknown_variables(&settings);
    (options->json ? print_settings_json : print_settings)(&settings);
    return COHORT_OK;
}

static cohort_status show_map(const struct options *options)
{
    struct report report = {0};
    const cohort_status status = options->topology ? report_plan(&report, options->topology,
                                                                 options->cpus, options->rank_count)
                                                   : report_job(&report);
    if (status == COHORT_OK && report.rows) {
        /* In a job, the library has told the reader of shared GPUs already. */
        report_review(&report, options->json || options->topology);
        (options->json ? print_report_json : print_report)(&report);
    }
    free(report.rows);
    return status;
}

static cohort_status show(const struct options *options, bool *passed)
{
    const bool needs_job =
        !options->help && !options->version && !options->settings && !options->topology;
    if (!needs_job && launcher_detect().rank > 0)
        return COHORT_OK; /* one copy is enough */
    if (options->help)
        fputs(usage, stdout);
    else if (options->version)
        puts("cohort-info " PACKAGE_VERSION);
    else if (options->check)
        TRY(check_job(options->json, passed));
    else
        TRY(options->settings ? show_settings(options) : show_map(options));
    if (fflush(stdout) != 0 || ferror(stdout))
        return FAIL(COHORT_ERR_ARGUMENT, "cannot write the output: %s", strerror(errno));
    return COHORT_OK;
}

int main(int argc, char **argv)
{
    struct options options = {.cpus = calloc((size_t)argc, sizeof *options.cpus)};
    int exit_status = EXIT_FAILURE;
    bool passed = true;
    if (!options.cpus) {
        perror("cohort-info");
    } else if (read_options(&options, argc, argv) != COHORT_OK) {
        fprintf(stderr, "cohort-info: %s; see cohort-info --help\n", error_text());
        exit_status = EXIT_USAGE;
    } else if (show(&options, &passed) != COHORT_OK) {
        fprintf(stderr, "cohort-info: %s\n", error_text());
    } else if (passed) {
        exit_status = EXIT_SUCCESS;
    }
    free(options.cpus);
    return exit_status;
}
