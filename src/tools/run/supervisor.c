#include "tools/run/supervisor.h"

#include "base/error.h"
#include "launch/framework.h"
#include "tools/run/command.h"
#include "tools/run/environment.h"
#include "tools/run/process_tree.h"
#include "tools/run/roster.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* What each step of a stop may take beyond the grace period, before the next one is tried. */
enum { PATIENCE_SECONDS = 10, TICK_MILLISECONDS = 100 };

enum phase { RUNNING, STOPPING_RANKS, RANKS_RELEASED, ENDING_LAUNCHER };

struct supervisor {
    const struct options *options;
    struct roster roster;
    int signals;
    pid_t launcher; /* 0 once it has ended */
    int launcher_status;
    enum phase phase;
    double deadline;
    int interruption; /* the signal that began the stop, or 0 */
};

static void enter(struct supervisor *self, enum phase phase)
{
    self->phase = phase;
    self->deadline = clock_seconds() + PATIENCE_SECONDS;
    if (phase == STOPPING_RANKS) {
        self->deadline += self->options->number[OPTION_GRACE];
        roster_order_stop(&self->roster);
    } else if (phase == RANKS_RELEASED) {
        roster_release(&self->roster);
    } else if (self->launcher) {
        kill(self->launcher, SIGTERM);
    }
}

static void begin_stop(struct supervisor *self)
{
    enter(self, self->roster.arrived == self->roster.size ? STOPPING_RANKS : ENDING_LAUNCHER);
}

static void interrupt(struct supervisor *self, int signal)
{
    if (self->phase == RUNNING) {
        say("stopping the job on %s", signal_name(signal));
        self->interruption = signal;
        begin_stop(self);
    } else if (signal == SIGINT && self->phase < ENDING_LAUNCHER) {
        enter(self, ENDING_LAUNCHER);
    }
}

static void take_signals(struct supervisor *self)
{
    struct signalfd_siginfo info;
    while (read(self->signals, &info, sizeof info) == sizeof info) {
        const int signal = (int)info.ssi_signo;
        if (asks_to_stop(signal))
            interrupt(self, signal);
        else if ((signal == SIGUSR1 || signal == SIGUSR2) && self->launcher)
            kill(self->launcher, signal);
    }
    if (self->launcher && waitpid(self->launcher, &self->launcher_status, WNOHANG) > 0)
        self->launcher = 0;
}

/* Returns false when nothing is left to wait for. */
static bool advance(struct supervisor *self)
{
    const struct roster *roster = &self->roster;
    if (!self->launcher && roster->busy == 0)
        return false;
    if (self->phase == RUNNING) {
        if (!roster->failed && !roster->lost && self->launcher)
            return true;
        begin_stop(self);
    }
    if (self->phase == STOPPING_RANKS && roster->busy == 0)
        enter(self, RANKS_RELEASED);
    if (clock_seconds() < self->deadline)
        return true;
    if (self->phase == ENDING_LAUNCHER) {
        process_tree_kill();
        return false;
    }
    enter(self, self->phase + 1);
    return true;
}

static int conclude(const struct supervisor *self, const char *launcher)
{
    const struct roster *roster = &self->roster;
    const int code = exit_code_of(self->launcher_status);
    if (self->interruption)
        return EXIT_SIGNAL + self->interruption;
    if (roster->failed) {
        failure_report(&roster->first_failure, self->options->text[OPTION_LOG_DIR]);
        const int ranks_code = exit_code_of(roster->first_failure.wait_status);
        if (ranks_code == EXIT_SIGNAL + SIGKILL && roster->lost && code != 0)
            say("%s ended with status %d, and may itself have killed that rank; look for its "
                "message above",
                launcher, code);
        return ranks_code;
    }
    if (code != 0)
        say("%s ended with status %d%s", launcher, code,
            roster->arrived < roster->size ? " before all the ranks had started" : "");
    else if (roster->lost)
        say("lost contact with rank %d on %s", roster->first_loss.rank, roster->first_loss.host);
    return code == 0 && roster->lost ? EXIT_FAILURE : code;
}

/* The launcher shares the terminal, but Ctrl-C is for the supervisor to act on. */
static pid_t start_launcher(char *const *command, sigset_t mask)
{
    const pid_t child = fork();
    if (child != 0)
        return child;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigaddset(&mask, SIGINT);
    sigprocmask(SIG_SETMASK, &mask, NULL);
    become(command);
}

static cohort_status supervise(const struct options *options, const struct command *command,
                               int *exit_code)
{
    const char *launcher = command->words.at[0];
    struct supervisor self = {.options = options};
    TRY(roster_open(&self.roster, options->number[OPTION_RANKS], command->extent));
    sigset_t before;
    const sigset_t blocked = block_signals(&before);
    self.signals = signalfd(-1, &blocked, SFD_NONBLOCK | SFD_CLOEXEC);
    self.launcher = self.signals < 0 ? -1 : start_launcher(command->words.at, before);
    cohort_status status = COHORT_OK;
    if (self.launcher < 0) {
        status = FAIL(COHORT_ERR_LAUNCH, "cannot start %s: %s", launcher, strerror(errno));
    } else {
        do {
            roster_serve(&self.roster, self.signals,
                         self.phase == RUNNING ? -1 : TICK_MILLISECONDS);
            take_signals(&self);
        } while (advance(&self));
        *exit_code = conclude(&self, launcher);
    }
    roster_close(&self.roster);
    return status;
}

/* What every rank would refuse is better refused once, before any is started. */
static cohort_status prepare(const struct options *options)
{
    for (int i = 0; i < options->exports.count; i++) {
        char *entry = options->exports.at[i];
        if (strchr(entry, '='))
            putenv(entry);
        else if (!getenv(entry))
            return FAIL(COHORT_ERR_ARGUMENT,
                        "--export names %s, which is not set; set it, or give -x %s=VALUE", entry,
                        entry);
    }
    struct master master;
    TRY(framework_read_master(&master, options->text[OPTION_MASTER_ADDR],
                              options->text[OPTION_MASTER_PORT], false));
    return environment_check(options);
}

cohort_status supervisor_run(const struct options *options, int *exit_code)
{
    TRY(prepare(options));
    const bool dry = options->text[OPTION_DRY_RUN];
    struct command command = {0};
    cohort_status status = command_build(options, &command);
    if (status == COHORT_OK && options->text[OPTION_VERBOSE])
        command_explain(options, &command);
    if (status == COHORT_OK && dry)
        command_print(stdout, options, &command);
    else if (status == COHORT_OK)
        status = supervise(options, &command, exit_code);
    words_free(&command.words);
    return status;
}
