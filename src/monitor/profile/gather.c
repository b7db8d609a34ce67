/* Brings the ranks' profiles together. Only rank 0 keeps anything for each rank. */
#include "base/buffer.h"
#include "monitor/profile/figures.h"

#include <math.h>
#include <string.h>

#define DOUBLES_IN(type) ((int)(sizeof(type) / sizeof(double)))

struct gathering {
    struct figures *figures;
    const struct profile *profile;
    MPI_Comm comm;
    bool is_root;
    struct rank_figures self;
    struct rows own, job;
    double *own_waiting, *job_waiting; /* by row */
    struct seconds_of_rank *most;      /* by site */
};

/* Rank 0's `data` becomes the result. */
static cohort_status reduce(const struct gathering *all, void *data, int count, MPI_Datatype type,
                            MPI_Op op)
{
    return CALL_MPI(MPI_Reduce, all->is_root ? MPI_IN_PLACE : data, all->is_root ? data : NULL,
                    count, type, op, 0, all->comm);
}

static void describe_self(struct gathering *all)
{
    const struct profile *profile = all->profile;
    struct rank_figures *self = &all->self;
    *self = (struct rank_figures){.rank = all->figures->layout->rank,
                                  .node = all->figures->layout->node};
    if (!profile)
        return;
    for (const struct row *row = all->own.at; row < all->own.at + all->own.count; row++)
        self->communication += row->class.variant.traits & IS_LOCAL ? 0 : row->tally.seconds;
    self->wall = profile->stopped_at;
    /* The calls of several threads or streams overlap. */
    self->communication = fmin(self->communication, self->wall);
    self->long_work = fmin(profile->long_work, work_of(self));
    self->reductions_in_a_row = profile->reductions_in_a_row;
    self->their_seconds = profile->their_seconds;
    self->is_far_from_gpu = profile->is_far_from_gpu;
    self->is_oversubscribed = profile->is_oversubscribed;
}

static cohort_status share_rows(struct gathering *all)
{
    TRY(error_agree(rows_of_table(&all->own, all->profile ? all->profile->table : NULL),
                    all->comm));
    TRY(rows_reduce(&all->own, &all->job, all->comm));
    TRY(error_agree(all->is_root ? sites_make(all->figures, &all->job) : COHORT_OK, all->comm));
    TRY(rows_broadcast(&all->job, all->comm));
    const size_t room = (size_t)all->job.count + 1;
    all->own_waiting = allocate(room, sizeof *all->own_waiting);
    all->job_waiting = allocate(room, sizeof *all->job_waiting);
    all->most = allocate(room, sizeof *all->most);
    return agree_on_allocation(all->own_waiting && all->job_waiting ? all->most : NULL, all->comm);
}

/* The rank that works most needs the rest of the run for its calls. Whatever more another rank
 * spends in them, it waits. */
static cohort_status estimate_waiting(struct gathering *all)
{
    struct rank_figures *self = &all->self;
    double most[] = {self->wall, work_of(self)};
    TRY_MPI(MPI_Allreduce, MPI_IN_PLACE, most, COUNT_OF(most), MPI_DOUBLE, MPI_MAX, all->comm);
    const double least = self->communication - (most[0] - most[1]);
    self->waiting =
        fmin(waiting_estimate(all->own_waiting, &all->own, &all->job, least), self->communication);
    return COHORT_OK;
}

/* A rank's waiting is taken to be spread over its communicators as its time is. */
static cohort_status find_peers_waiting(struct gathering *all)
{
    struct rank_figures *self = &all->self;
    double own[COMM_BUCKETS] = {0}, job[COMM_BUCKETS];
    for (int i = 0; i < COMM_BUCKETS && self->waiting > 0; i++)
        own[i] = all->profile->seconds_by_comm[i] * self->waiting / self->communication;
    TRY_MPI(MPI_Allreduce, own, job, COMM_BUCKETS, MPI_DOUBLE, MPI_SUM, all->comm);
    for (int i = 0; i < COMM_BUCKETS && all->profile; i++)
        self->peers_waiting += all->profile->seconds_by_comm[i] > 0 ? fmax(job[i] - own[i], 0) : 0;
    return COHORT_OK;
}

static cohort_status gather_sites_and_calls(struct gathering *all)
{
    const int count = all->job.count;
    for (int i = 0; i < count; i++)
        all->most[i].rank = all->figures->layout->rank;
    for (int i = 0; i < all->own.count; i++) {
        const struct row *row = rows_find(&all->job, &all->own.at[i]);
        all->job_waiting[row - all->job.at] = all->own_waiting[i];
        all->most[row->site].seconds += all->own.at[i].tally.seconds;
    }
    TRY(reduce(all, all->job_waiting, count, MPI_DOUBLE, MPI_SUM));
    TRY(reduce(all, all->most, count, MPI_DOUBLE_INT, MPI_MAXLOC));

    struct figures *figures = all->figures;
    for (int i = 0; all->is_root && i < count; i++) {
        const struct row *row = &all->job.at[i];
        struct site_figures *site = &figures->sites[row->site];
        site->cost.calls += row->tally.calls;
        site->cost.bytes += row->tally.bytes;
        site->cost.seconds += row->tally.seconds;
        site->cost.waiting += all->job_waiting[i];
        site->most = all->most[row->site];
        calls_add(&figures->calls, &row->class, &row->tally, all->job_waiting[i]);
        if (row->class.variant.traits & IS_COLLECTIVE)
            figures->collective_sizes[row->class.variant.size_class] += row->tally.calls;
    }
    return COHORT_OK;
}

static cohort_status gather_traffic(const struct gathering *all)
{
    struct figures *figures = all->figures;
    const int shift = traffic_shift(figures->layout->size);
    const int blocks = figures->blocks = ((figures->layout->size - 1) >> shift) + 1;
    figures->traffic = allocate((size_t)blocks * (size_t)blocks, sizeof *figures->traffic);
    TRY(agree_on_allocation(figures->traffic, all->comm));
    if (all->profile) {
        memcpy(&figures->traffic[(size_t)(figures->layout->rank >> shift) * (size_t)blocks],
               all->profile->sent, (size_t)blocks * sizeof *figures->traffic);
        memcpy(figures->message_sizes, all->profile->message_sizes, sizeof figures->message_sizes);
    }
    TRY(reduce(all, figures->traffic, blocks * blocks * DOUBLES_IN(struct flow), MPI_DOUBLE,
               MPI_SUM));
    return reduce(all, figures->message_sizes, SIZE_CLASSES, MPI_DOUBLE, MPI_SUM);
}

static cohort_status gather_ranks(const struct gathering *all)
{
    struct figures *figures = all->figures;
    const int size = all->is_root ? figures->layout->size : 1;
    figures->ranks = allocate((size_t)size, sizeof *figures->ranks);
    TRY(agree_on_allocation(figures->ranks, all->comm));
    TRY_MPI(MPI_Gather, &all->self, DOUBLES_IN(struct rank_figures), MPI_DOUBLE, figures->ranks,
            DOUBLES_IN(struct rank_figures), MPI_DOUBLE, 0, all->comm);
    for (int rank = 0; rank < size; rank++)
        if (figures->ranks[rank].wall > 0)
            figures->ranks[figures->rank_count++] = figures->ranks[rank];
    return COHORT_OK;
}

static cohort_status gather(struct gathering *all)
{
    TRY(share_rows(all));
    describe_self(all);
    TRY(estimate_waiting(all));
    TRY(find_peers_waiting(all));
    TRY(gather_sites_and_calls(all));
    TRY(gather_traffic(all));
    TRY(gather_ranks(all));
    if (!all->is_root)
        return COHORT_OK;
    calls_sort(&all->figures->calls);
    sites_sort(all->figures);
    summary_make(all->figures);
    TRY(lateness_judge(all->figures));
    findings_word(all->figures);
    advice_give(all->figures);
    return COHORT_OK;
}

cohort_status figures_gather(struct figures *figures, const struct profile *profile, MPI_Comm comm)
{
    struct gathering all = {figures, profile, comm, .is_root = figures->layout->rank == 0};
    const cohort_status status = gather(&all);
    free(all.own.at);
    free(all.job.at);
    free(all.own_waiting);
    free(all.job_waiting);
    free(all.most);
    return status;
}

void figures_free(struct figures *figures)
{
    free(figures->ranks);
    free(figures->sites);
    free(figures->traffic);
}
