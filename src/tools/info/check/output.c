#include "tools/info/check/output.h"

#include "base/json.h"
#include "cohort.h"

#include <stdio.h>

#define FIRST_COLUMNS "%-7s %-17s %-8s "

static const char *const outcomes[] = {
    [PASSED] = "passed", [FAILED] = "failed", [SKIPPED] = "skipped"};

static double bytes_per_second(const struct result *result)
{
    return result->seconds > 0 ? (double)result->bytes / result->seconds : 0;
}

void print_heading(const struct results *results)
{
    printf("cohort %s on %d rank%s and %d node%s\n", cohort_version(), results->rank_count,
           results->rank_count == 1 ? "" : "s", results->node_count,
           results->node_count == 1 ? "" : "s");
    puts("GB/s is the algorithm bandwidth: a rank's bytes, divided by the slowest rank's time.");
    if (results->simulated)
        puts("The GPUs are simulated, so their figures say nothing about a real GPU.");
    printf("\n" FIRST_COLUMNS "%-7s %8s %8s\n", "route", "check", "result", "taken", "bytes",
           "GB/s");
    fflush(stdout);
}

void print_result(const struct result *result)
{
    printf(FIRST_COLUMNS, result->route, result->name, outcomes[result->outcome]);
    if (result->outcome == PASSED)
        printf("%-7s %8zu %8.3f\n", result->route_taken, result->bytes,
               bytes_per_second(result) / 1e9);
    else
        puts(result->reason);
    fflush(stdout);
}

void print_summary(const struct results *results)
{
    for (int i = 0; i < results->warning_count; i++)
        printf("\nwarning: %s\n", results->warnings[i]);
    for (enum outcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
        printf("%s%d %s", outcome ? ", " : "\n", results_count(results, outcome),
               outcomes[outcome]);
    putchar('\n');
}

static void print_result_json(const struct result *result)
{
    printf("{\"route\": \"%s\", \"name\": \"%s\", \"result\": \"%s\", ", result->route,
           result->name, outcomes[result->outcome]);
    if (result->outcome == PASSED)
        printf("\"route_taken\": \"%s\", \"bytes\": %zu, \"seconds\": %.6g, "
               "\"bytes_per_second\": %.6g",
               result->route_taken, result->bytes, result->seconds, bytes_per_second(result));
    else
        fputs("\"route_taken\": null, \"bytes\": null, \"seconds\": null, "
              "\"bytes_per_second\": null",
              stdout);
    fputs(", \"reason\": ", stdout);
    json_write_text(stdout, result->reason);
    putchar('}');
}

void print_results_json(const struct results *results)
{
    printf("{\"passed\": %s, \"rank_count\": %d, \"node_count\": %d, \"simulated\": %s,\n"
           " \"checks\": [",
           results_count(results, FAILED) ? "false" : "true", results->rank_count,
           results->node_count, results->simulated ? "true" : "false");
    for (int i = 0; i < results->count; i++) {
        fputs(i == 0 ? "\n  " : ",\n  ", stdout);
        print_result_json(&results->at[i]);
    }
    fputs("],\n \"warnings\": [", stdout);
    for (int i = 0; i < results->warning_count; i++) {
        fputs(i == 0 ? "\n  " : ",\n  ", stdout);
        json_write_text(stdout, results->warnings[i]);
    }
    puts("]}");
}
