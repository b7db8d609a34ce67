/* Sums rows by call and by site, and ranks into the summary. */
#include "base/buffer.h"
#include "monitor/profile/figures.h"

#include <math.h>
#include <string.h>

/* ---- Calls ---- */

void calls_add(struct calls_by_route *calls, const struct call_class *class,
               const struct tally *tally, double waiting)
{
    const struct call_variant variant = class->variant;
    const char *name = variant.kind == CALL_NONE ? class->name : call_shapes[variant.kind].name;
    struct call_figures *call = calls->at, *const end = call + calls->count;
    while (call < end && (call->route != variant.route || strcmp(call->name, name) != 0))
        call++;
    if (call == calls->at + MAX_CALL_FIGURES)
        return;
    if (call == end) {
        *call = (struct call_figures){.route = variant.route,
                                      .is_mpi_function = variant.kind == CALL_NONE};
        snprintf(call->name, sizeof call->name, "%s", name);
        calls->count++;
    }
    call->cost.calls += variant.traits & IS_DEFERRED_WAIT ? 0 : tally->calls;
    call->cost.bytes += tally->bytes;
    call->cost.seconds += tally->seconds;
    call->cost.waiting += waiting;
}

static int calls_by_cost(const void *left, const void *right)
{
    const struct call_figures *a = left, *b = right;
    return COMPARE(b->cost.seconds, a->cost.seconds);
}

void calls_sort(struct calls_by_route *calls)
{
    qsort(calls->at, (size_t)calls->count, sizeof *calls->at, calls_by_cost);
}

/* ---- Sites ---- */

static bool has_address(const struct site_figures *site, const struct code_address *address)
{
    return site->address.offset == address->offset &&
           strcmp(site->address.module, address->module) == 0;
}

/* A compiler may make several calls of one line. */
static bool is_same_site(const struct site_figures *a, const struct site_figures *b)
{
    const bool has_same_line = a->location.file[0] && a->location.line == b->location.line &&
                               strcmp(a->location.file, b->location.file) == 0;
    return (has_same_line || has_address(a, &b->address)) && strcmp(a->call, b->call) == 0;
}

cohort_status sites_make(struct figures *figures, const struct rows *rows)
{
    struct site_figures *sites = figures->sites = allocate((size_t)rows->count + 1, sizeof *sites);
    if (!sites)
        return COHORT_ERR_MEMORY;
    struct debug_info info = {0};
    struct site_figures site = {0};
    for (struct row *row = rows->at; row < rows->at + rows->count; row++) {
        if (!has_address(&site, &row->address))
            debug_info_locate(&info, &row->address, &site.location);
        struct text place = TEXT_OVER(site.place);
        text_add_location(&place, &row->address, &site.location);
        site.address = row->address;
        snprintf(site.call, sizeof site.call, "%s%s",
                 row->class.variant.traits & IS_DEFERRED_WAIT ? "wait for " : "", row->class.name);
        row->site = 0;
        while (row->site < figures->site_count && !is_same_site(&sites[row->site], &site))
            row->site++;
        if (row->site == figures->site_count)
            sites[figures->site_count++] = site;
    }
    debug_info_close(&info);
    return COHORT_OK;
}

static int sites_by_cost(const void *left, const void *right)
{
    const struct site_figures *a = left, *b = right;
    return COMPARE(b->cost.seconds, a->cost.seconds);
}

void sites_sort(struct figures *figures)
{
    qsort(figures->sites, (size_t)figures->site_count, sizeof *figures->sites, sites_by_cost);
}

/* ---- Ranks ---- */

void summary_make(struct figures *figures)
{
    for (int i = 0; i < figures->rank_count; i++) {
        const struct rank_figures *rank = &figures->ranks[i];
        const double values[SUMMARY_LINES] = {[WALL_TIME] = rank->wall,
                                              [COMMUNICATION_SHARE] =
                                                  rank->communication / rank->wall,
                                              [WAITING_TIME] = rank->waiting,
                                              [MOVING_TIME] = rank->communication - rank->waiting};
        for (int line = 0; line < SUMMARY_LINES; line++) {
            struct range *range = &figures->summary[line];
            range->least = i == 0 ? values[line] : fmin(range->least, values[line]);
            range->mean += values[line] / figures->rank_count;
            range->most = fmax(range->most, values[line]);
        }
    }
}
