/* Ranks that make different calls, and what becomes of an error. */
#include "failure/faults/faults.h"

#include <stdio.h>
#include <string.h>

/* The culprit's call differs in `what`. */
static cohort_status differ(cohort_group *group, const char *what)
{
    const char *odd = job.is_culprit ? what : "";
    if (strcmp(what, "root") == 0)
        return cohort_broadcast(job.send, COUNT, COHORT_F64, job.is_culprit ? 2 : 0, group,
                                cohort_now());
    if (strcmp(odd, "collective") == 0)
        return cohort_allgather(job.send, job.recv, COUNT, COHORT_F64, group, cohort_now());

    cohort_request *request = NULL;
    const cohort_when when = strcmp(odd, "when") != 0 ? cohort_now()
                             : job.on_device          ? cohort_on_stream(job.stream)
                                                      : cohort_later(&request);
    const cohort_status status =
        cohort_allreduce(job.send, job.recv, COUNT + (strcmp(odd, "count") == 0),
                         strcmp(odd, "type") == 0 ? COHORT_I64 : COHORT_F64,
                         strcmp(odd, "op") == 0 ? COHORT_MAX : COHORT_SUM, group, when);
    return status != COHORT_OK ? status : cohort_wait(&request);
}

static void mismatch(void)
{
    printf("faults: route %s\n", cohort_last_route(job.world));
    differ(job.world, job.variant);
}

/* Under check=all, the culprit stays in the program's own MPI until the others have their status.
 */
static void deferred_mismatch(void)
{
    cohort_request *request = NULL;
    EXPECT(!cohort_allreduce(job.send, job.recv, COUNT, COHORT_F64,
                             job.is_culprit ? COHORT_MAX : COHORT_SUM, job.world,
                             cohort_later(&request)));
    if (job.is_culprit)
        MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(cohort_wait(&request) == COHORT_ERR_MISMATCH);
    printf("%s\n", cohort_last_error());
    if (!job.is_culprit)
        MPI_Barrier(MPI_COMM_WORLD);
}

/* The culprit sends rank 2 one element more than it expects. */
static cohort_status differ_in_a_block(cohort_group *group)
{
    size_t sent[ROOM];
    size_t expected[ROOM];
    for (int peer = 0; peer < job.size; peer++) {
        sent[peer] = job.is_culprit && peer == 2 ? 3 : 2;
        expected[peer] = 2;
    }
    return cohort_alltoallv(job.send, sent, NULL, job.recv, expected, NULL, COHORT_F64, group,
                            cohort_now());
}

static void uneven(void)
{
    differ_in_a_block(job.world);
}

/* The culprit expects more than it is sent, after calls that have filled the shared memory. */
static void expects_more(void)
{
    for (int call = 0; call < 70; call++)
        EXPECT(!cohort_broadcast(job.send, ROOM / 2, COHORT_F64, 0, job.world, cohort_now()));
    const size_t count = job.is_culprit ? 2 * COUNT : COUNT;
    const size_t counts[] = {COUNT, COUNT, COUNT, COUNT};
    if (variant_is("broadcast"))
        cohort_broadcast(job.send, count, COHORT_F64, 0, job.world, cohort_now());
    else
        cohort_scatterv(job.send, counts, NULL, job.recv, count, COHORT_F64, 0, job.world,
                        cohort_now());
    EXPECT(!job.is_culprit);
}

/* Only the end of the world compares the nodes, and MPI_Finalize cannot return what it finds. */
static void ends_mpi_first(void)
{
    EXPECT(differ(job.world, "op") == COHORT_OK);
    MPI_Finalize();
    EXPECT(cohort_finalize(&job.world) == COHORT_ERR_MISMATCH);
    EXPECT(strstr(cohort_last_error(), "differ in an earlier call") != NULL);
}

static cohort_group *copy_of_world(const char *settings)
{
    cohort_group *group = NULL;
    EXPECT(!cohort_group_split(job.world, 0, 0, settings, &group));
    return group;
}

static void in_a_subgroup(void)
{
    cohort_group *copy = copy_of_world("name=copy");
    differ(copy, "op");
    if (variant_is("group_free"))
        cohort_group_free(&copy);
}

static void expect_mismatch_and_free(cohort_group *group, cohort_status status, const char *words)
{
    EXPECT(status == COHORT_ERR_MISMATCH);
    EXPECT(strstr(cohort_last_error(), words) != NULL);
    EXPECT(sum(group, cohort_now()) == COHORT_ERR_MISMATCH);
    EXPECT(cohort_group_free(&group) == COHORT_OK);
}

/* Under errors=return, each fault in a group of its own; the world outlives them all. */
static void returned(void)
{
    static const char *const faults[] = {"collective", "count", "type", "op", "root", "when"};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        cohort_group *group = copy_of_world(NULL);
        cohort_status status = differ(group, faults[i]);
        /* A root does not wait, so it finds out at the next call that does. */
        if (status == COHORT_OK && strcmp(faults[i], "root") == 0)
            status = sum(group, cohort_now());
        expect_mismatch_and_free(group, status, faults[i]);
    }
    cohort_group *group = copy_of_world("check=all");
    expect_mismatch_and_free(group, differ_in_a_block(group), "a count of alltoallv #1");
    EXPECT(sum(job.world, cohort_now()) == COHORT_OK);
}

/* The others have long been waiting when the odd call comes, and then wait for rank 3's. */
static void returned_late(void)
{
    nap(job.is_culprit ? 4.5 : job.rank == 3 ? 5.5 : 0);
    EXPECT(differ(job.world, "op") == COHORT_ERR_MISMATCH);
}

static cohort_status refused_sum(void)
{
    return cohort_allreduce(NULL, job.recv, COUNT, COHORT_F64, COHORT_SUM, job.world, cohort_now());
}

/* The culprit's second call would fit the others' first. */
static void refused(void)
{
    EXPECT(refused_sum() == COHORT_ERR_ARGUMENT);
    EXPECT(sum(job.world, cohort_now()) == COHORT_OK);
    if (job.is_culprit)
        EXPECT(refused_sum() == COHORT_ERR_ARGUMENT);
    const cohort_status status = sum(job.world, cohort_now());
    printf("faults: rank %d got %s\n", job.rank, cohort_status_name(status));
    if (job.rank == 0)
        puts(cohort_last_error());
}

/* Only the culprit, a receiver, can tell. The others must not wait for it in their next call. */
static void short_message(void)
{
    cohort_status status = COHORT_OK;
    if (job.rank == 0)
        status = cohort_send(job.send, 3, COHORT_F64, job.culprit, job.world, cohort_now());
    if (job.is_culprit)
        status = cohort_recv(job.recv, 4, COHORT_F64, 0, job.world, cohort_now());
    if (status == COHORT_OK)
        status = sum(job.world, cohort_now());
    EXPECT(status == COHORT_ERR_MISMATCH);
    if (job.rank == 2)
        puts(cohort_last_error());
}

static void hook(cohort_status status, const char *report, void *context)
{
    if (variant_is("hangs"))
        stay_away();
    nap(variant_is("slow") ? 2 : 0);
    printf("faults: hook of rank %d got %s and \"%.*s\"\n", *(const int *)context,
           cohort_status_name(status), (int)strcspn(report, "\n"), report);
}

/* Only the culprit sees the error, and it has no hook. Rank 3 has taken its own away. */
static void hooked(void)
{
    EXPECT(!cohort_set_fatal_hook(job.world, job.is_culprit ? NULL : hook, &job.rank));
    if (job.rank == 3)
        EXPECT(!cohort_set_fatal_hook(job.world, NULL, NULL));
    MPI_Barrier(MPI_COMM_WORLD);
    if (job.is_culprit)
        refused_sum();
    sum(job.world, cohort_now());
}

static void hooked_without_group(void)
{
    EXPECT(!cohort_set_fatal_hook(job.world, hook, &job.rank));
    if (job.is_culprit)
        sum(NULL, cohort_now());
    stay_away();
}

const struct scenario mismatch_scenarios[] = {
    {"mismatch", mismatch, false},
    {"deferred-mismatch", deferred_mismatch, false},
    {"uneven", uneven, false},
    {"expects-more", expects_more, false},
    {"ends-mpi-first", ends_mpi_first, false},
    {"returned", returned, false},
    {"returned-late", returned_late, false},
    {"refused", refused, false},
    {"short-message", short_message, false},
    {"hooked", hooked, false},
    {"hooked-without-group", hooked_without_group, false},
    {"in-a-subgroup", in_a_subgroup, false},
    {0},
};
