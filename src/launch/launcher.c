#include "launch/launcher.h"

#include "base/error.h"
#include "base/log.h"
#include "base/number.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MATCHING_MPIRUN "Start it with the mpirun of the MPI that it was built with"

/* The names of one launcher's variables. */
struct dialect {
    const char *name, *rank, *size, *local_rank, *local_size;
    const char *fix; /* for a program whose MPI does not understand this launcher */
};

static const struct dialect open_mpi = {"Open MPI's mpirun",          "OMPI_COMM_WORLD_RANK",
                                        "OMPI_COMM_WORLD_SIZE",       "OMPI_COMM_WORLD_LOCAL_RANK",
                                        "OMPI_COMM_WORLD_LOCAL_SIZE", MATCHING_MPIRUN};
static const struct dialect hydra = {"Hydra's mpiexec", "PMI_RANK",        "PMI_SIZE",
                                     "MPI_LOCALRANKID", "MPI_LOCALNRANKS", MATCHING_MPIRUN};
static const struct dialect pmi = {"a PMI launcher", "PMI_RANK",       "PMI_SIZE",
                                   "PMI_LOCAL_RANK", "PMI_LOCAL_SIZE", MATCHING_MPIRUN};
static const struct dialect slurm = {
    "srun",
    "SLURM_PROCID",
    "SLURM_STEP_NUM_TASKS",
    "SLURM_LOCALID",
    NULL,
    "Start it with srun --mpi=pmix (srun --mpi=list shows the alternatives)"};

static int variable(const char *name)
{
    return name ? number_of(getenv(name)) : -1;
}

static bool is_present(const struct dialect *dialect)
{
    return variable(dialect->rank) >= 0 && variable(dialect->size) >= 0;
}

/* `srun -n 8 --pty bash` is a step of 8 tasks, but what is typed there is no part of it. */
static bool typed_at_a_steps_terminal(void)
{
    if (!getenv("SLURM_PTY_PORT") || variable("SLURM_TASK_PID") == getpid())
        return false;
    const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    if (terminal >= 0)
        close(terminal);
    return terminal >= 0;
}

/* A batch shell has no step id, and salloc's shell has one beyond INT_MAX. */
static bool in_slurm_step(void)
{
    return is_present(&slurm) && variable("SLURM_STEP_ID") >= 0 && !typed_at_a_steps_terminal();
}

/* True if Slurm's task had this value from its start, so that srun ran inside whatever set it. */
static bool predates_slurm_task(const char *name)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/environ", variable("SLURM_TASK_PID"));
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char wanted[64];
    snprintf(wanted, sizeof wanted, "%s=%d", name, variable(name));
    char *entry = NULL;
    size_t capacity = 0;
    bool found = false;
    while (!found && getdelim(&entry, &capacity, '\0', file) > 0)
        found = strcmp(entry, wanted) == 0;
    free(entry);
    fclose(file);
    return found;
}

/* An mpirun inside an allocation leaves its ranks the variables of the step that runs its daemons,
 * and srun --mpi=pmi2 sets PMI's variables too. */
static const struct dialect *innermost(void)
{
    const struct dialect *mpirun = NULL;
    if (is_present(&open_mpi))
        mpirun = &open_mpi;
    else if (is_present(&hydra) && variable(hydra.local_rank) >= 0)
        mpirun = &hydra;
    if (in_slurm_step() && (!mpirun || predates_slurm_task(mpirun->local_rank)))
        return &slurm;
    if (mpirun)
        return mpirun;
    return is_present(&pmi) ? &pmi : NULL;
}

int launcher_next_count(struct slurm_counts *counts)
{
    if (counts->repeats == 0 && counts->rest) {
        const char *cursor = counts->rest;
        counts->count = number_take(&cursor);
        counts->repeats = 1;
        if (strncmp(cursor, "(x", 2) == 0) {
            cursor += 2;
            counts->repeats = number_take(&cursor);
        }
        cursor = strchr(cursor, ',');
        counts->rest = cursor ? cursor + 1 : NULL;
    }
    if (counts->repeats < 1)
        return -1;
    counts->repeats--;
    return counts->count;
}

struct slurm_counts launcher_slurm_tasks(void)
{
    return (struct slurm_counts){.rest = getenv("SLURM_STEP_TASKS_PER_NODE")};
}

static int slurm_tasks_on(int node)
{
    struct slurm_counts counts = launcher_slurm_tasks();
    int tasks = -1;
    while (node-- >= 0 && (tasks = launcher_next_count(&counts)) >= 0)
        continue;
    return tasks;
}

struct launcher launcher_detect(void)
{
    const struct dialect *dialect = innermost();
    if (!dialect)
        return (struct launcher){.rank = -1, .size = -1, .local_rank = -1, .local_size = -1};
    struct launcher launcher = {.name = dialect->name,
                                .rank = variable(dialect->rank),
                                .size = variable(dialect->size),
                                .local_rank = variable(dialect->local_rank),
                                .local_size = variable(dialect->local_size),
                                .is_slurm = dialect == &slurm};
    if (launcher.is_slurm)
        launcher.local_size = slurm_tasks_on(variable("SLURM_NODEID"));
    return launcher;
}

void launcher_warn_before_mpi(int log_threshold)
{
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
    if (innermost() == &slurm && variable(slurm.rank) == 0 && !getenv("PMIX_NAMESPACE") &&
        !getenv("PMI_FD"))
        log_at(log_threshold, LOG_WARN,
               "srun offers neither PMIx nor PMI-2, so MPI may fail to start\n  %s.", slurm.fix);
#else
    (void)log_threshold;
#endif
}

cohort_status launcher_check(int world_size)
{
    const struct dialect *dialect = innermost();
    if (world_size > 1 || !dialect || variable(dialect->size) <= 1)
        return COHORT_OK;
    return FAIL(COHORT_ERR_LAUNCH,
                "%s started %d tasks, but MPI_COMM_WORLD has only this one, so each would run the "
                "whole job alone\n  %s.\n  If the tasks are meant to be separate jobs, set "
                "COHORT_LAUNCH_CHECK=off (the setting launch_check=off).",
                dialect->name, variable(dialect->size), dialect->fix);
}
