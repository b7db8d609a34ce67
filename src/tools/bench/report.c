#include "report.h"

#include "base/types.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct cell {
    char text[32];
};

static const char *peer_name(const struct options *options)
{
    return options->device ? "NCCL" : "MPI";
}

/* Remarks go to standard error where they would spoil CSV. */
static FILE *remarks(const struct options *options)
{
    return options->csv ? stderr : stdout;
}

/* NULL is a blank. */
static struct cell word(const struct options *options, const char *name)
{
    struct cell cell = {{options->csv ? '\0' : '-'}};
    for (size_t i = 0; name && name[i] && i + 1 < sizeof cell.text; i++)
        cell.text[i] = (char)tolower((unsigned char)name[i]);
    return cell;
}

/* NAN is a blank. */
static struct cell figure(const struct options *options, double value, int decimals)
{
    struct cell cell = word(options, NULL);
    if (!isnan(value) && options->csv)
        snprintf(cell.text, sizeof cell.text, "%.6g", value);
    else if (!isnan(value))
        snprintf(cell.text, sizeof cell.text, "%.*f", decimals, value);
    return cell;
}

void report_start(const struct options *options, const cohort_group *world, bool simulated)
{
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(mpi, &length);
    fprintf(remarks(options), "# cohort %s on %.*s; ranks: %d, nodes: %d, %s buffers\n",
            cohort_version(), (int)strcspn(mpi, ",\n"), mpi, cohort_size(world),
            cohort_node_count(world), options->device ? "device" : "host");
    if (simulated)
        fputs("# These GPUs are simulated: results are checked, but not timed.\n",
              remarks(options));
    if (options->csv)
        puts("collective,bytes,count,type,op,route,time_us,algbw_gb_s,busbw_gb_s,wrong,peer,"
             "peer_time_us,ratio");
}

static void print_heading(const struct options *options, const struct job *job)
{
    static const char format[] = "#%11s %10s %11s %4s %6s %11s %7s %7s %6s %11s %6s\n";
    printf("\n# %s\n", collective_table[job->kind].name);
    printf(format, "size", "count", "type", "op", "route", "time", "algbw", "busbw", "wrong",
           peer_name(options), "ratio");
    printf("#%11s %10s %35s %7s %7s %18s\n", "(B)", "(elements)", "(us)", "(GB/s)", "(GB/s)",
           "(us)");
}

void report_row(const struct options *options, struct series *series, const struct job *job,
                const struct measurement *measurement)
{
    const struct collective *collective = &collective_table[job->kind];
    const size_t bytes = job_bytes(job);
    const double seconds = measurement->seconds[SIDE_COHORT];
    const double ratio = measurement->seconds[SIDE_PEER] / seconds;
    const double bandwidth = bytes ? 1e-9 * (double)bytes / seconds : NAN;

    if (options->csv)
        printf("%s,", collective->name);
    else if (series->rows == 0)
        print_heading(options, job);
    printf(options->csv ? "%zu,%zu,%s,%s,%s,%s,%s,%s,%" PRIu64 ",%s,%s,%s\n"
                        : "%12zu %10zu %11s %4s %6s %11s %7s %7s %6" PRIu64 "%.0s %11s %6s\n",
           bytes, job->count, word(options, bytes ? type_table[job->type].name : NULL).text,
           word(options, collective->combines ? op_name(job->op) : NULL).text, measurement->route,
           figure(options, 1e6 * seconds, 3).text, figure(options, bandwidth, 2).text,
           figure(options, bandwidth * job_bus_factor(job), 2).text,
           measurement->wrong[SIDE_COHORT], peer_name(options),
           figure(options, 1e6 * measurement->seconds[SIDE_PEER], 3).text,
           figure(options, ratio, 2).text);
    if (measurement->wrong[SIDE_PEER])
        fprintf(remarks(options), "# plain %s gave %" PRIu64 " wrong elements at this size\n",
                peer_name(options), measurement->wrong[SIDE_PEER]);
    fflush(stdout);

    series->rows++;
    if (!isnan(ratio)) {
        series->lowest_ratio = series->ratios++ ? fmin(series->lowest_ratio, ratio) : ratio;
        series->log_ratio_sum += log(ratio);
    }
}

void report_series(const struct options *options, const struct series *series, enum kind kind)
{
    if (series->ratios > 0)
        fprintf(remarks(options),
                "# %s: %s's time over cohort's has a geometric mean of %.2f; the lowest is %.2f\n",
                collective_table[kind].name, peer_name(options),
                exp(series->log_ratio_sum / series->ratios), series->lowest_ratio);
}
