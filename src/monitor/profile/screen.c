/* What stats=on prints. */
#include "base/error.h"
#include "base/log.h"
#include "monitor/profile/figures.h"

#include <math.h>
#include <string.h>

enum { SITES_SHOWN = 5, CALLS_SHOWN = 60, PLACE_WIDTH = 60 };

static void add_summary(struct text *text, const struct figures *figures)
{
    static const struct {
        const char *label, *unit;
        double scale;
        int digits;
    } lines[SUMMARY_LINES] = {[WALL_TIME] = {"wall time", "s", 1, 3},
                              [COMMUNICATION_SHARE] = {"in communication", "%", 100, 1},
                              [WAITING_TIME] = {"  waiting for late ranks", "s", 1, 3},
                              [MOVING_TIME] = {"  moving data", "s", 1, 3}};
    text_add(text, "\n  %-24s %11s   %11s   %11s", "", "least", "mean", "most");
    for (int line = 0; line < SUMMARY_LINES; line++) {
        const struct range range = figures->summary[line];
        const double values[] = {range.least, range.mean, range.most};
        text_add(text, "\n  %-24s", lines[line].label);
        for (size_t i = 0; i < COUNT_OF(values); i++)
            text_add(text, " %11.*f %s", lines[line].digits, lines[line].scale * values[i],
                     lines[line].unit);
    }
}

static void add_sentences(struct text *text, const char *lead, const struct sentences *sentences)
{
    for (int i = 0; i < sentences->count; i++)
        text_add(text, "\n  %s%s", lead, sentences->at[i]);
}

static double mean_calls(double calls, int ranks)
{
    return round(100 * calls / ranks) / 100;
}

static void add_sites(struct text *text, const struct figures *figures)
{
    const int ranks = figures->rank_count;
    if (figures->site_count > 0)
        text_add(text, "\n\n  %10s %10s %12s  costliest call sites", "seconds", "waiting", "calls");
    for (int i = 0; i < figures->site_count && i < SITES_SHOWN; i++) {
        const struct site_figures *site = &figures->sites[i];
        const char *place = site->place;
        /* The end is what tells two sites in a function with a long name apart. */
        const bool is_long = strlen(place) > PLACE_WIDTH;
        text_add(text, "\n  %10.3f %10.3f %12.10g  %s at %.*s%s%s", site->cost.seconds / ranks,
                 site->cost.waiting / ranks, mean_calls(site->cost.calls, ranks), site->call,
                 is_long ? PLACE_WIDTH - 15 : PLACE_WIDTH, place, is_long ? "..." : "",
                 is_long ? place + strlen(place) - 12 : "");
    }
}

static void add_calls(struct text *text, const struct calls_by_route *calls, int ranks)
{
    text_add(text, "\n  %-24s %-7s %12s %16s %12s", "call", "route", "calls", "bytes", "seconds");
    for (int i = 0; i < calls->count && i < CALLS_SHOWN; i++) {
        const struct call_figures *call = &calls->at[i];
        text_add(text, "\n  %-24s %-7s %12.10g %16.0f %12.6f", call->name, route_names[call->route],
                 mean_calls(call->cost.calls, ranks), call->cost.bytes / ranks,
                 call->cost.seconds / ranks);
    }
    if (calls->count > CALLS_SHOWN)
        text_add(text, "\n  and %d cheaper ones", calls->count - CALLS_SHOWN);
}

void screen_print(const struct figures *figures, const char *note)
{
    const int ranks = figures->rank_count;
    char buffer[2 * ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "statistics, as the mean of %d rank%s", ranks, ranks == 1 ? "" : "s");
    add_summary(&text, figures);
    add_sentences(&text, "", &figures->findings);
    add_sentences(&text, "advice: ", &figures->advice);
    if (note[0])
        text_add(&text, "\n  %s", note);
    add_sites(&text, figures);
    text_add(&text, "\n");
    add_calls(&text, &figures->calls, ranks);
    log_at(LOG_ERROR, LOG_ERROR, "%s", buffer);
}

/* The tables' ranks may still be running, so an entry counts only once it has a call. */
void screen_print_so_far(const struct profile *profile, const char *host)
{
    const int ranks = profile->window.parts;
    struct calls_by_route calls = {.count = 0};
    for (int part = 0; part < ranks; part++) {
        const struct table *table = window_part(&profile->window, part);
        for (size_t i = 0; i < COUNT_OF(table->entries); i++)
            if (table->entries[i].tally.calls > 0)
                calls_add(&calls, &table->entries[i].class, &table->entries[i].tally, 0);
    }
    if (calls.count == 0)
        return;
    calls_sort(&calls);
    char buffer[2 * ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "statistics of the calls that have finished, as the mean of %d rank%s on %s",
             ranks, ranks == 1 ? "" : "s", host);
    add_calls(&text, &calls, ranks);
    log_at(LOG_ERROR, LOG_ERROR, "%s", buffer);
}
