#include "tools/run/command.h"

#include "base/error.h"
#include "base/number.h"
#include "tools/run/allocation.h"
#include "tools/run/channel.h"
#include "tools/run/mpirun.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* srun and Hydra pass every variable on; Open MPI gives remote ranks only those it is told to. */
static const char *const forwarded[] = {"COHORT_*", "MASTER_*",        "NCCL_*",     "TORCH_*",
                                        "GLOO_*",   "CUDA_*",          "OMP_*",      "PYTHON*",
                                        "PATH",     "LD_LIBRARY_PATH", "LD_PRELOAD", "FLAGS_*"};
static const char *const forwarded_for_accelerate[] = {"ACCELERATE_*", "FSDP_*"};

/* The options by which a launcher takes hosts. One that ends with = is joined to its value. */
struct host_options {
    const char *list, *file;
};
static const struct host_options srun_hosts = {"--nodelist=", "--nodelist="};
static const struct host_options hydra_hosts = {"-hosts", "-f"};
static const struct host_options open_mpi_hosts = {"--host", "--hostfile"};

static cohort_status add_hosts(struct words *words, const struct options *options,
                               const struct plan *plan, const struct host_options *form)
{
    const bool fits = plan_fits_in_argument(plan);
    const char *option = fits ? form->list : form->file;
    char *value = NULL;
    if (fits)
        value = plan_as_list(plan);
    else
        TRY(plan_as_file(plan, options->text[OPTION_DRY_RUN], &value));
    const bool joined = strchr(option, '=');
    if (!joined)
        words_add(words, "%s", option);
    words_add(words, "%s%s", joined ? option : "", value);
    free(value);
    return COHORT_OK;
}

static cohort_status add_srun(struct command *command, const struct options *options,
                              struct plan *plan)
{
    const int ranks = options->number[OPTION_RANKS];
    struct hosts nodes = allocation_nodes();
    const int used = allocation_rename(&nodes, plan);
    const int cpus = allocation_cpus_per_task(&nodes, plan, ranks);
    command->extent = allocation_stays_here(&nodes, plan) ? ON_THIS_HOST : ON_OTHER_HOSTS;
    hosts_free(&nodes);

    struct words *words = &command->words;
    const char *mpi = getenv("SLURM_MPI_TYPE");
    words_add(words, "srun");
    words_add(words, "--mpi=%s", mpi && *mpi ? mpi : "pmix");
    words_add(words, "--ntasks=%d", ranks);
    if (cpus > 0)
        words_add(words, "--cpus-per-task=%d", cpus);
    words_add(words, "--kill-on-bad-exit=1");
    words_add(words, "--export=ALL");
    if (number_of(getenv("SLURM_STEP_ID")) >= 0)
        words_add(words, "--overlap"); /* else it waits for the step that it is in */
    if (used == 0)
        return COHORT_OK;
    words_add(words, "--nodes=%d", used);
    words_add(words, "--distribution=arbitrary");
    return add_hosts(words, options, plan, &srun_hosts);
}

static void add_forwarded(struct words *command, const char *entry)
{
    words_add(command, "-x");
    words_add(command, "%.*s", (int)strcspn(entry, "="), entry);
}

static bool is_forwarded(const struct options *options, const char *entry)
{
    char *name = must(strndup(entry, strcspn(entry, "=")));
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(forwarded) && !found; i++)
        found = fnmatch(forwarded[i], name, i == 0 ? FNM_CASEFOLD : 0) == 0;
    for (size_t i = 0; options->text[OPTION_ACCELERATE] && i < COUNT_OF(forwarded_for_accelerate);
         i++)
        found |= fnmatch(forwarded_for_accelerate[i], name, 0) == 0;
    free(name);
    return found;
}

static cohort_status add_for_open_mpi(struct words *words, const struct options *options,
                                      struct plan *plan)
{
    if (plan->hosts.count > 0) {
        mpirun_rename_for_open_mpi(plan);
        TRY(add_hosts(words, options, plan, &open_mpi_hosts));
        words_add(words, "--map-by");
        words_add(words, "seq");
    } else {
        words_add(words, "--oversubscribe");
    }
    for (char **entry = environ; *entry; entry++)
        if (is_forwarded(options, *entry))
            add_forwarded(words, *entry);
    for (int i = 0; i < options->exports.count; i++)
        if (!is_forwarded(options, options->exports.at[i]))
            add_forwarded(words, options->exports.at[i]);
    if (!options->text[OPTION_DRY_RUN])
        add_forwarded(words, CONTACT_VARIABLE);
    return COHORT_OK;
}

static enum extent extent_under_mpirun(const struct plan *plan)
{
    if (plan->hosts.count == 0)
        return mpirun_has_host_file() ? ON_OTHER_HOSTS : PROBABLY_ON_THIS_HOST;
    for (int host = 0; host < plan->hosts.count; host++)
        if (!names_this_host(plan->hosts.at[host]))
            return ON_OTHER_HOSTS;
    return ON_THIS_HOST;
}

static cohort_status add_mpirun(struct command *command, const struct options *options,
                                struct plan *plan)
{
    struct words *words = &command->words;
    command->extent = extent_under_mpirun(plan);
    words_add(words, "mpirun");
    words_add(words, "-np");
    words_add(words, "%d", options->number[OPTION_RANKS]);
    if (!mpirun_is_hydra())
        return add_for_open_mpi(words, options, plan);
    return plan->hosts.count > 0 ? add_hosts(words, options, plan, &hydra_hosts) : COHORT_OK;
}

cohort_status command_build(const struct options *options, struct command *command)
{
    struct plan plan = {0};
    cohort_status status = plan_make(&plan, options);
    if (status == COHORT_OK)
        status = allocation_exists() ? add_srun(command, options, &plan)
                                     : add_mpirun(command, options, &plan);
    plan_free(&plan);
    TRY(status);
    words_add(&command->words, "%s", this_program());
    options_add_for_ranks(options, &command->words);
    return COHORT_OK;
}

/* Through env, which takes any name; a shell would run an odd one as a command. */
void command_print(FILE *file, const struct options *options, const struct command *command)
{
    bool first = true;
    for (int i = 0; i < options->exports.count; i++) {
        const char *entry = options->exports.at[i];
        if (!strchr(entry, '='))
            continue;
        if (first)
            fputs(entry[0] == '-' ? "env -- " : "env ", file);
        first = false;
        print_quoted(file, entry);
        fputc(' ', file);
    }
    print_command(file, command->words.at);
}

void command_explain(const struct options *options, const struct command *command)
{
    const enum option_id from = options->text[OPTION_HOSTS] ? OPTION_HOSTS : OPTION_HOSTFILE;
    const char *hosts = options->text[from];
    say("starting the job\n  ranks: %d (-n)\n  hosts: %s (%s)\n  launcher: %s (%s)",
        options->number[OPTION_RANKS], hosts ? hosts : "the launcher's choice",
        hosts ? option_name(from) : "default", command->words.at[0],
        allocation_exists() ? "SLURM_JOB_ID is set" : "not in a Slurm allocation");
    fputs("  command: ", stderr);
    command_print(stderr, options, command);
}
