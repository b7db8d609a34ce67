/* The stored form of a profile, which docs/profiling.md describes. Fields may be added to it, but
 * none may go or change its meaning within one format_version. */
#include "base/json.h"

#include "monitor/profile/figures.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>

enum { FORMAT_VERSION = 1 };

/* A list has a line for each item. */
static void start_item(FILE *file, int index)
{
    fputs(index ? ",\n  " : "\n  ", file);
}

static void write_field(FILE *file, const char *name, const char *string)
{
    fprintf(file, ", \"%s\": ", name);
    json_write_text(file, string);
}

static void write_index(FILE *file, const char *lead, int index)
{
    fprintf(file, index < 0 ? "%snull" : "%s%d", lead, index);
}

static void write_cost(FILE *file, const struct cost *cost)
{
    fprintf(file,
            ", \"calls\": %.0f, \"bytes\": %.0f, \"seconds\": %.9g, \"waiting_seconds\": %.9g",
            cost->calls, cost->bytes, cost->seconds, cost->waiting);
}

static void write_job(FILE *file, const struct figures *figures)
{
    const struct layout *layout = figures->layout;
    fprintf(file, "{\"format\": \"cohort-profile\", \"format_version\": %d", FORMAT_VERSION);
    write_field(file, "cohort_version", PACKAGE_VERSION);
    write_field(file, "program", program_invocation_name);
    fprintf(file, ",\n\"rank_count\": %d,\n\"hosts\": [", layout->size);
    for (int node = 0; node < layout->node_count; node++) {
        start_item(file, node);
        json_write_text(file, host_of_node(figures, node));
    }
    fputs("]", file);
}

static void write_summary(FILE *file, const struct figures *figures)
{
    static const char *const names[SUMMARY_LINES] = {[WALL_TIME] = "wall_seconds",
                                                     [COMMUNICATION_SHARE] = "communication_share",
                                                     [WAITING_TIME] = "waiting_seconds",
                                                     [MOVING_TIME] = "moving_seconds"};
    fputs(",\n\"summary\": {", file);
    for (int line = 0; line < SUMMARY_LINES; line++) {
        const struct range range = figures->summary[line];
        start_item(file, line);
        fprintf(file, "\"%s\": {\"least\": %.9g, \"mean\": %.9g, \"most\": %.9g}", names[line],
                range.least, range.mean, range.most);
    }
    const struct lateness *lateness = &figures->lateness;
    write_index(
        file, "},\n\"lateness\": {\"rank\": ", lateness->latest ? (int)lateness->latest->rank : -1);
    write_index(file, ", \"node\": ", lateness->nodes.slowest);
    fprintf(file, ", \"is_changing\": %s}", lateness->waiting_of_all > 0 ? "true" : "false");
}

static void write_sentences(FILE *file, const char *name, const struct sentences *sentences)
{
    fprintf(file, ",\n\"%s\": [", name);
    for (int i = 0; i < sentences->count; i++) {
        start_item(file, i);
        json_write_text(file, sentences->at[i]);
    }
    fputs("]", file);
}

static void write_ranks(FILE *file, const struct figures *figures)
{
    fputs(",\n\"ranks\": [", file);
    for (int i = 0; i < figures->rank_count; i++) {
        const struct rank_figures *rank = &figures->ranks[i];
        start_item(file, i);
        fprintf(file,
                "{\"rank\": %.0f, \"node\": %.0f, \"wall_seconds\": %.9g, "
                "\"communication_seconds\": %.9g, \"waiting_seconds\": %.9g, "
                "\"moving_seconds\": %.9g, \"late_seconds\": %.9g}",
                rank->rank, rank->node, rank->wall, rank->communication, rank->waiting,
                rank->communication - rank->waiting, rank->late);
    }
    fputs("]", file);
}

static void write_calls(FILE *file, const struct calls_by_route *calls)
{
    fputs(",\n\"calls\": [", file);
    for (int i = 0; i < calls->count; i++) {
        start_item(file, i);
        fputs("{\"call\": ", file);
        json_write_text(file, calls->at[i].name);
        write_field(file, "route", route_names[calls->at[i].route]);
        write_cost(file, &calls->at[i].cost);
        fputs("}", file);
    }
    fputs("]", file);
}

static void write_sites(FILE *file, const struct figures *figures)
{
    fputs(",\n\"sites\": [", file);
    for (int i = 0; i < figures->site_count; i++) {
        const struct site_figures *site = &figures->sites[i];
        start_item(file, i);
        fputs("{\"call\": ", file);
        json_write_text(file, site->call);
        write_field(file, "place", site->place);
        write_field(file, "file", site->location.file);
        write_index(file, ", \"line\": ", site->location.file[0] ? site->location.line : -1);
        write_field(file, "function", site->location.function);
        write_field(file, "module", site->address.module);
        fprintf(file, ", \"offset\": %" PRIu64, site->address.offset);
        write_cost(file, &site->cost);
        fprintf(file, ", \"most_seconds\": %.9g, \"most_rank\": %d}", site->most.seconds,
                site->most.rank);
    }
    fputs("]", file);
}

static void write_sizes(FILE *file, const struct figures *figures)
{
    fputs(",\n\"sizes\": [", file);
    for (int size = 0, written = 0; size < SIZE_CLASSES; size++) {
        if (figures->message_sizes[size] + figures->collective_sizes[size] == 0)
            continue;
        start_item(file, written++);
        fprintf(file,
                "{\"least_bytes\": %.0f, \"most_bytes\": %.0f, \"messages\": %.0f, "
                "\"collectives\": %.0f}",
                floor(ldexp(1, size - 1)), ldexp(1, size) - 1, figures->message_sizes[size],
                figures->collective_sizes[size]);
    }
    fputs("]", file);
}

static void write_traffic(FILE *file, const struct figures *figures)
{
    fprintf(file, ",\n\"traffic\": {\"ranks_per_block\": %d, \"cells\": [",
            1 << traffic_shift(figures->layout->size));
    for (int cell = 0, written = 0; cell < figures->blocks * figures->blocks; cell++) {
        const struct flow flow = figures->traffic[cell];
        if (flow.messages == 0)
            continue;
        start_item(file, written++);
        fprintf(file, "{\"from\": %d, \"to\": %d, \"messages\": %.0f, \"bytes\": %.0f}",
                cell / figures->blocks, cell % figures->blocks, flow.messages, flow.bytes);
    }
    fputs("]}", file);
}

void json_write_figures(FILE *file, const struct figures *figures)
{
    /* The program's locale may have a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), before = uselocale(plain);
    write_job(file, figures);
    write_summary(file, figures);
    write_sentences(file, "findings", &figures->findings);
    write_sentences(file, "advice", &figures->advice);
    write_ranks(file, figures);
    write_calls(file, &figures->calls);
    write_sites(file, figures);
    write_sizes(file, figures);
    write_traffic(file, figures);
    fputs("}\n", file);
    uselocale(before);
    freelocale(plain);
}
