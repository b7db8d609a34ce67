/* cohort_abort, at each stage of a program's life. CODE gives its code, 42 by default. */
#include "failure/faults/faults.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static const char *message(void)
{
    static char endless[100000];
    memset(endless, 'x', sizeof endless - 1);
    return variant_is("null") ? NULL : variant_is("long") ? endless : "cell 7 is 100%s %n inverted";
}

static void culprit_aborts(cohort_group *group)
{
    note_fault();
    if (job.is_culprit)
        cohort_abort(number_in("CODE", 42), message(), group);
}

static void hook(cohort_status status, const char *report, void *context)
{
    (void)context;
    printf("faults: hook of rank %d got %s and \"%.200s\"\n", job.rank, cohort_status_name(status),
           report);
}

/* The others wait for the culprit, but for the last, which is busy with its own work. */
static void aborts(void)
{
    cohort_group *group = variant_is("null") ? NULL : job.world;
    EXPECT(!cohort_set_fatal_hook(job.world, hook, NULL));
    if (variant_is("rows"))
        EXPECT(!cohort_group_split(job.world, 0, -job.rank, "name=rows", &group));
    MPI_Barrier(MPI_COMM_WORLD);
    culprit_aborts(group);
    if (job.rank == job.size - 1)
        stay_away();
    sum(job.world, cohort_now());
}

static void aborts_before_init(void)
{
    await_pids(4);
    culprit_aborts(NULL);
    start();
}

static void aborts_after_finalize(void)
{
    if (variant_is("MPI_Finalize"))
        MPI_Finalize();
    else
        cohort_finalize(&job.world);
    culprit_aborts(job.world);
    stay_away();
}

/* The variant is a library, whose names stay out of the global scope. */
static void aborts_with_library(void)
{
    EXPECT(dlopen(job.variant, RTLD_LAZY | RTLD_LOCAL) != NULL);
    cohort_abort(42, NULL, NULL);
}

const struct scenario abort_scenarios[] = {
    {"aborts", aborts, false},
    {"aborts-before-init", aborts_before_init, true},
    {"aborts-after-finalize", aborts_after_finalize, false},
    {"aborts-with-library", aborts_with_library, true},
    {0},
};
