/* cohort-run has two roles. With -n it supervises: it has srun or mpirun start one copy of itself
 * per rank. Without, it wraps one rank. */
#include "base/error.h"
#include "base/log.h"
#include "tools/run/ask_pmix.h"
#include "tools/run/environment.h"
#include "tools/run/shepherd.h"
#include "tools/run/supervisor.h"

#include <stdlib.h>
#include <sys/wait.h>

static cohort_status run_rank(const struct options *options, struct identity *identity,
                              struct channel *channel, int free_port, int *exit_code)
{
    TRY(identity_finish(identity, options, free_port));
    TRY(environment_set(options, identity));
    if (options->text[OPTION_VERBOSE])
        environment_explain(options, identity);
    if (options->text[OPTION_DRY_RUN]) {
        environment_print(stdout);
        print_command(stdout, options->command);
        return COHORT_OK;
    }
    if (identity->job.rank == 0)
        framework_doubt_master(&identity->job.master, LOG_WARN);
    return shepherd_run(options, &identity->launcher, channel, exit_code);
}

static cohort_status wrap(const struct options *options, int *exit_code)
{
    static struct identity identity;
    struct channel channel;
    int free_port = 0;
    TRY(identity_begin(&identity, options));
    TRY(channel_join(&channel, identity.job.rank, &identity.map, &free_port));
    const cohort_status status = run_rank(options, &identity, &channel, free_port, exit_code);
    ask_pmix_disconnect();
    if (status == COHORT_OK)
        return COHORT_OK;

    struct failure *failure = &channel.message.about;
    failure->wait_status = W_EXITCODE(EXIT_USAGE, 0);
    snprintf(failure->text, sizeof failure->text, "%s", error_text());
    shepherd_announce(options, &identity.launcher, &channel);
    channel_send(&channel, MESSAGE_CLEAN);
    channel_await_close(&channel);
    *exit_code = channel.socket >= 0 ? EXIT_SUCCESS : EXIT_USAGE;
    return COHORT_OK;
}

static cohort_status run(const struct options *options, int *exit_code)
{
    if (options->text[OPTION_HELP]) {
        options_print_help();
        return COHORT_OK;
    }
    if (options->text[OPTION_VERSION]) {
        puts("cohort-run " PACKAGE_VERSION);
        return COHORT_OK;
    }
    if (!options->text[OPTION_RANKS])
        return wrap(options, exit_code);
    const struct launcher launcher = launcher_detect();
    if (launcher.size > 1)
        return FAIL(COHORT_ERR_LAUNCH,
                    "%s has started %d tasks already, and each would start %d more; leave out "
                    "cohort-run's -n",
                    launcher.name, launcher.size, options->number[OPTION_RANKS]);
    return supervisor_run(options, exit_code);
}

int main(int argc, char **argv)
{
    static struct options options;
    int exit_code = EXIT_SUCCESS;
    signal(SIGCHLD, SIG_DFL); /* if it came in ignored, no child could be waited for */
    if (options_parse(&options, argc, argv) == COHORT_OK && run(&options, &exit_code) == COHORT_OK)
        return exit_code;
    say("%s", error_text());
    return EXIT_USAGE;
}
