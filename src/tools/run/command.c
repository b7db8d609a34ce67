#include "tools/run/command.h"

#include "base/error.h"
#include "place/hosts.h"
#include "place/number.h"
#include "tools/run/channel.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* srun and Hydra pass every variable on; Open MPI gives remote ranks only those it is told to. */
static const char *const forwarded[] = {"COHORT_*", "MASTER_*",        "NCCL_*",     "TORCH_*",
                                        "GLOO_*",   "CUDA_*",          "OMP_*",      "PYTHON*",
                                        "PATH",     "LD_LIBRARY_PATH", "LD_PRELOAD", "FLAGS_*"};

/* The hosts that get ranks, in order. */
struct plan {
    struct hosts hosts;
    int *shares;
    int used;
};

static cohort_status make_plan(const struct options *options, struct plan *plan)
{
    if (options->text[OPTION_HOSTFILE])
        TRY(hosts_add_file(&plan->hosts, options->text[OPTION_HOSTFILE]));
    else if (!options->text[OPTION_HOSTS])
        return COHORT_OK;
    else if (hosts_add_list(&plan->hosts, options->text[OPTION_HOSTS]) != COHORT_OK)
        return FAIL(COHORT_ERR_ARGUMENT, "--hosts: %s", error_text());
    plan->shares = must(calloc((size_t)plan->hosts.count, sizeof *plan->shares));
    TRY(hosts_spread(&plan->hosts, options->number[OPTION_RANKS], plan->shares));
    while (plan->used < plan->hosts.count && plan->shares[plan->used] > 0)
        plan->used++;
    return COHORT_OK;
}

/* Adds `prefix` and each rank's host. Given counts instead, launchers reorder the hosts. */
static void add_host_of_each_rank(struct words *command, const char *prefix,
                                  const struct plan *plan)
{
    char *list = NULL;
    size_t size = 0;
    FILE *file = must(open_memstream(&list, &size));
    for (int host = 0; host < plan->used; host++)
        for (int i = 0; i < plan->shares[host]; i++)
            fprintf(file, "%s%s", host + i ? "," : "", plan->hosts.at[host].name);
    fclose(file);
    words_add(command, "%s%s", prefix, list);
    free(list);
}

static bool in_allocation(void)
{
    return number_of(getenv("SLURM_JOB_ID")) >= 0;
}

static void add_srun(struct words *command, int ranks, const struct plan *plan)
{
    words_add(command, "srun");
    words_add(command, "--mpi=pmix");
    words_add(command, "--ntasks=%d", ranks);
    words_add(command, "--kill-on-bad-exit=1");
    words_add(command, "--export=ALL");
    if (number_of(getenv("SLURM_STEP_ID")) >= 0)
        words_add(command, "--overlap"); /* else it waits for the step that it is in */
    if (plan->used == 0)
        return;
    words_add(command, "--nodes=%d", plan->used);
    words_add(command, "--distribution=arbitrary");
    add_host_of_each_rank(command, "--nodelist=", plan);
}

static bool mpirun_is_hydra(void)
{
    for (const char *path = getenv("PATH"); path && *path; path += *path == ':') {
        const int length = (int)strcspn(path, ":");
        char *mpirun = formatted("%.*s/mpirun", length, path);
        char *hydra = formatted("%.*s/mpiexec.hydra", length, path);
        char *real = realpath(mpirun, NULL);
        const bool found = real;
        /* MPICH links it to Hydra; Intel MPI has a script beside Hydra. */
        const bool is_hydra =
            found && (strstr(real, "hydra") || (strcmp(real, mpirun) == 0 && !access(hydra, X_OK)));
        free(real);
        free(hydra);
        free(mpirun);
        if (found)
            return is_hydra;
        path += length;
    }
    return false;
}

static void add_forwarded(struct words *command, const char *entry)
{
    words_add(command, "-x");
    words_add(command, "%.*s", (int)strcspn(entry, "="), entry);
}

static bool is_forwarded(const char *entry)
{
    char *name = must(strndup(entry, strcspn(entry, "=")));
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(forwarded) && !found; i++)
        found = fnmatch(forwarded[i], name, i == 0 ? FNM_CASEFOLD : 0) == 0;
    free(name);
    return found;
}

static void add_mpirun(struct words *command, const struct options *options, bool supervised,
                       const struct plan *plan)
{
    const bool hydra = mpirun_is_hydra();
    words_add(command, "mpirun");
    words_add(command, "-np");
    words_add(command, "%d", options->number[OPTION_RANKS]);
    if (plan->used > 0) {
        words_add(command, hydra ? "-hosts" : "--host");
        add_host_of_each_rank(command, "", plan);
    }
    if (hydra)
        return;
    if (plan->used > 0) {
        words_add(command, "--map-by");
        words_add(command, "seq");
    } else {
        words_add(command, "--oversubscribe");
    }
    for (char **entry = environ; *entry; entry++)
        if (is_forwarded(*entry))
            add_forwarded(command, *entry);
    for (int i = 0; i < options->exports.count; i++)
        if (!is_forwarded(options->exports.at[i]))
            add_forwarded(command, options->exports.at[i]);
    if (supervised)
        add_forwarded(command, CONTACT_VARIABLE);
}

cohort_status command_build(const struct options *options, bool supervised, struct words *command)
{
    struct plan plan = {0};
    const cohort_status status = make_plan(options, &plan);
    if (status == COHORT_OK) {
        if (in_allocation())
            add_srun(command, options->number[OPTION_RANKS], &plan);
        else
            add_mpirun(command, options, supervised, &plan);
        words_add(command, "%s", this_program());
        options_add_for_ranks(options, command);
    }
    hosts_free(&plan.hosts);
    free(plan.shares);
    return status;
}

void command_explain(const struct options *options, const struct words *command)
{
    const enum option_id from = options->text[OPTION_HOSTS] ? OPTION_HOSTS : OPTION_HOSTFILE;
    const char *hosts = options->text[from];
    say("starting the job\n  ranks: %d (-n)\n  hosts: %s (%s)\n  launcher: %s (%s)",
        options->number[OPTION_RANKS], hosts ? hosts : "the launcher's choice",
        hosts ? option_name(from) : "default", command->at[0],
        in_allocation() ? "SLURM_JOB_ID is set" : "not in a Slurm allocation");
    fputs("  command: ", stderr);
    print_command(stderr, command->at);
}
