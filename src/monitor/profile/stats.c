#include "monitor/profile/stats.h"

#include "base/log.h"
#include "monitor/report/report.h"

enum { TALLY_NUMBERS = CALL_KIND_COUNT * ROUTE_COUNT * (sizeof(struct tally) / sizeof(double)) };

/* Halos and plans need not hold all ranks in step, so one that hardly waits in them may just have
 * few neighbours. Such a rank waits in the group's last call instead, which then counts too. */
static double seconds_in_collectives(const struct monitor *monitor)
{
    double seconds = 0;
    bool may_run_ahead = false;
    for (enum call_kind kind = 0; kind < CALL_KIND_COUNT; kind++) {
        for (int route = 0; route < ROUTE_COUNT && !call_shapes[kind].is_message; route++) {
            const struct tally *tally = &monitor->stats->tallies[kind][route];
            seconds += tally->seconds;
            may_run_ahead =
                may_run_ahead || (tally->calls > 0 && label_has_peers(label_make(kind, 0)));
        }
    }
    return seconds + (may_run_ahead ? clock_seconds() - monitor->call_start : 0);
}

cohort_status stats_collect(struct monitor *monitor)
{
    /* The rank that comes last to the collectives spends the least time inside them. */
    const int size = monitor->layout->size;
    const double own = seconds_in_collectives(monitor);
    double all = 0;
    TRY_MPI(MPI_Allreduce, &own, &all, 1, MPI_DOUBLE, MPI_SUM, monitor->comm);
    const double lead = size > 1 ? (all - own) / (size - 1) - own : 0;

    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct stats *total = &monitor->instance->stats;
    pthread_mutex_lock(&lock);
    total->kept_waiting += lead > 0 ? lead : 0;
    for (enum call_kind kind = 0; kind < CALL_KIND_COUNT; kind++)
        for (enum route route = 0; route < ROUTE_COUNT; route++)
            stats_add(total, kind, route, monitor->stats->tallies[kind][route]);
    pthread_mutex_unlock(&lock);
    return COHORT_OK;
}

static int add_rows(struct text *text, const struct stats *total, int ranks)
{
    int rows = 0;
    for (int kind = 0; kind < CALL_KIND_COUNT; kind++) {
        for (int route = 0; route < ROUTE_COUNT; route++) {
            const struct tally *tally = &total->tallies[kind][route];
            if (tally->calls == 0)
                continue;
            text_add(text, "\n  %-15s %-7s %12.10g %16.0f %12.6f", call_shapes[kind].name,
                     route_names[route], (double)(int64_t)(100 * tally->calls / ranks + 0.5) / 100,
                     tally->bytes / ranks, tally->seconds / ranks);
            rows++;
        }
    }
    return rows;
}

cohort_status stats_print(const struct monitor *world)
{
    const struct stats *own = &world->instance->stats;
    const struct layout *layout = world->layout;
    struct stats total;
    struct {
        double seconds;
        int rank;
    } self = {own->kept_waiting, layout->rank}, worst = self;
    TRY_MPI(MPI_Reduce, own->tallies, total.tallies, TALLY_NUMBERS, MPI_DOUBLE, MPI_SUM, 0,
            world->comm);
    TRY_MPI(MPI_Reduce, &self, &worst, 1, MPI_DOUBLE_INT, MPI_MAXLOC, 0, world->comm);
    if (layout->rank != 0)
        return COHORT_OK;

    char buffer[2 * ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, "statistics, as the mean of %d ranks\n  %-15s %-7s %12s %16s %12s",
             layout->size, "call", "route", "calls", "bytes", "seconds");
    const int rows = add_rows(&text, &total, layout->size);
    if (worst.seconds > 0) {
        text_add(&text, "\n  waited for most: ");
        describe_rank(&text, world, worst.rank);
        text_add(&text, ", for %.3f s", worst.seconds);
    }
    if (rows > 0 || world->stats)
        log_at(LOG_ERROR, LOG_ERROR, "%s", buffer);
    return COHORT_OK;
}
