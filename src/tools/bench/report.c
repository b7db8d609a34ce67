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

static const char *peer_name(const struct options *options, enum kind kind)
{
    if (kind == KIND_plan)
        return "one";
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
    fprintf(remarks(options), "# cohort %s on %.*s; ranks: %d, nodes: %d, %s buffers%s\n",
            cohort_version(), (int)strcspn(mpi, ",\n"), mpi, cohort_size(world),
            cohort_node_count(world), options->device ? "device" : "host",
            options->alloc ? ", cohort's from cohort_alloc" : "");
    if (simulated)
        fputs("# These GPUs are simulated: results are checked, but not timed.\n",
              remarks(options));
    if (options->csv)
        puts("collective,bytes,count,type,op,route,time_us,algbw_gb_s,busbw_gb_s,wrong,peer,"
             "peer_time_us,ratio");
}

static void print_heading(const struct options *options, const struct series *series)
{
    static const char format[] = "#%11s %10s %11s %4s %6s %11s %7s %7s %6s %11s %6s\n";
    printf("\n# %s\n", series->name);
    printf(format, "size", "count", "type", "op", "route", "time", "algbw", "busbw", "wrong",
           peer_name(options, series->kind), "ratio");
    printf("#%11s %10s %35s %7s %7s %18s\n", "(B)", "(elements)", "(us)", "(GB/s)", "(GB/s)",
           "(us)");
}

void report_row(const struct options *options, struct series *series, const struct job *job,
                const struct measurement *measurement)
{
    const struct collective *collective = &collective_table[job->kind];
    const size_t bytes = job_bytes(job);
    const double seconds = measurement->seconds[SIDE_COHORT];
    const double peer_seconds =
        fmin(measurement->seconds[SIDE_PEER], measurement->seconds[SIDE_DATATYPES]);
    const uint64_t peer_wrong = measurement->wrong[SIDE_PEER] + measurement->wrong[SIDE_DATATYPES];
    const char *peer = peer_name(options, job->kind);
    const double ratio = peer_seconds / seconds;
    const double bandwidth = bytes ? 1e-9 * (double)bytes / seconds : NAN;

    if (options->csv)
        printf("%s,", series->name);
    else if (series->rows == 0)
        print_heading(options, series);
    printf(options->csv ? "%zu,%zu,%s,%s,%s,%s,%s,%s,%" PRIu64 ",%s,%s,%s\n"
                        : "%12zu %10zu %11s %4s %6s %11s %7s %7s %6" PRIu64 "%.0s %11s %6s\n",
           bytes, job->count, word(options, bytes ? type_table[job->type].name : NULL).text,
           word(options, collective->combines ? op_name(job->op) : NULL).text, measurement->route,
           figure(options, 1e6 * seconds, 3).text, figure(options, bandwidth, 2).text,
           figure(options, bandwidth * job_bus_factor(job), 2).text,
           measurement->wrong[SIDE_COHORT], peer, figure(options, 1e6 * peer_seconds, 3).text,
           figure(options, ratio, 2).text);
    if (peer_wrong)
        fprintf(remarks(options), "# plain %s gave %" PRIu64 " wrong elements at this size\n", peer,
                peer_wrong);
    fflush(stdout);

    series->rows++;
    if (!isnan(ratio))
        series_merge(series, &(struct series){.ratios = 1, log(ratio), ratio});
}

void series_merge(struct series *whole, const struct series *part)
{
    if (part->ratios > 0 && (whole->ratios == 0 || part->lowest_ratio < whole->lowest_ratio))
        whole->lowest_ratio = part->lowest_ratio;
    whole->ratios += part->ratios;
    whole->log_ratio_sum += part->log_ratio_sum;
}

void report_series(const struct options *options, const struct series *series)
{
    if (series->ratios == 0)
        return;
    const double mean = exp(series->log_ratio_sum / series->ratios);
    if (series->kind == KIND_plan)
        fprintf(remarks(options),
                "# plan: the time of %d allreduces over that of one has a geometric mean of %.2f; "
                "the highest is %.2f\n",
                PLANNED_CALLS, 1 / mean, 1 / series->lowest_ratio);
    else
        fprintf(remarks(options),
                "# %s: %s's time over cohort's has a geometric mean of %.2f; the lowest is %.2f\n",
                series->name, peer_name(options, series->kind), mean, series->lowest_ratio);
}
