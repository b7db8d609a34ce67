#include "tools/run/shepherd.h"

#include "base/error.h"
#include "base/number.h"
#include "tools/run/ask_pmix.h"
#include "tools/run/output.h"
#include "tools/run/process_tree.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SCANCEL_SECONDS = 10 };
/* A launcher's signal may end the program a moment before it gets here. */
static const double SIGNAL_LAG = 0.3;
/* Open MPI sends CONT a second before TERM; ranks that fail in between are not the first. */
static const double CONT_TO_TERM = 2;
/* Python closes its connections long before it exits, so a peer that fails for that reason may exit
 * sooner. The order of their tracebacks is the true one. */
static const double PYTHON_TEARDOWN = 2;
/* The kernel closes a crashed program's connections before it reports the death, so a peer's
 * traceback may come sooner. */
static const double CRASH_LAG = 1;
/* For what a program that succeeded leaves behind, such as a `tee`, to finish by itself. */
static const double LINGER_SECONDS = 1;

struct shepherd {
    const struct options *options;
    const struct launcher *launcher;
    struct channel *channel;
    struct output output;
    int signals;
    pid_t parent;
    pid_t program; /* 0 once it has ended */
    int status;
    bool childless;
    bool asked_to_stop, ordered_to_stop; /* by anyone; by the supervisor */
    double continued_at;
};

/* mpirun ends the job when a rank fails, but srun lets the other tasks wait for ever. */
static void stop_slurm_step(void)
{
    const int job = number_of(getenv("SLURM_JOB_ID"));
    if (job < 0 || number_of(getenv("SLURM_TASK_PID")) < 0)
        return;
    char *step = formatted("%d.%d", job, number_of(getenv("SLURM_STEP_ID")));
    const pid_t child = fork();
    if (child == 0) {
        alarm(SCANCEL_SECONDS);
        execlp("scancel", "scancel", "--quiet", "--signal=TERM", step, (char *)NULL);
        say("cannot run scancel to stop the other ranks: %s", strerror(errno));
        _exit(EXIT_NOT_FOUND);
    }
    if (child > 0)
        waitpid(child, NULL, 0);
    free(step);
}

void shepherd_announce(const struct options *options, const struct launcher *launcher,
                       struct channel *channel)
{
    if (channel->socket >= 0) {
        channel_send(channel, MESSAGE_FAILED);
        return;
    }
    failure_report(&channel->message.about, options->text[OPTION_LOG_DIR]);
    if (launcher->is_slurm && launcher->size > 1)
        stop_slurm_step();
}

static bool is_orphaned(const struct shepherd *self)
{
    return getppid() != self->parent;
}

static void take_signals(struct shepherd *self)
{
    struct signalfd_siginfo info;
    while (read(self->signals, &info, sizeof info) == sizeof info) {
        const int signal = (int)info.ssi_signo;
        self->asked_to_stop |= asks_to_stop(signal);
        if (signal == SIGCONT && self->launcher->name && !self->launcher->is_slurm)
            self->continued_at = clock_seconds();
        /* A launcher signals the program too. */
        if ((signal == SIGUSR1 || signal == SIGUSR2) && !self->launcher->name && self->program)
            kill(self->program, signal);
    }
    self->asked_to_stop |= is_orphaned(self);
}

static void reap(struct shepherd *self)
{
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
        if (child == self->program) {
            self->status = status;
            self->program = 0;
        }
    }
    self->childless = child < 0;
}

/* Carries output and takes note of events, until `done` holds or `seconds` have passed. */
static void serve(struct shepherd *self, bool (*done)(const struct shepherd *), double seconds)
{
    const double deadline = clock_seconds() + seconds;
    while (!done(self)) {
        const double left = deadline - clock_seconds();
        if (left <= 0)
            break;
        struct pollfd watched[] = {
            {.fd = self->ordered_to_stop ? -1 : self->channel->socket, .events = POLLIN},
            {.fd = self->signals, .events = POLLIN},
            {.fd = self->output.streams[0].our_end, .events = POLLIN},
            {.fd = self->output.streams[1].our_end, .events = POLLIN}};
        poll(watched, COUNT_OF(watched), isinf(left) ? -1 : (int)ceil(1000 * left));
        if (watched[0].revents)
            self->asked_to_stop = self->ordered_to_stop = true;
        take_signals(self);
        reap(self);
        output_carry(&self->output);
    }
}

static bool is_stopping(const struct shepherd *self)
{
    return self->asked_to_stop || clock_seconds() < self->continued_at + CONT_TO_TERM;
}

static bool has_ended(const struct shepherd *self)
{
    return !self->program || self->asked_to_stop;
}

static bool needs_no_more_time(const struct shepherd *self)
{
    return self->childless || is_orphaned(self);
}

static bool is_over(const struct shepherd *self)
{
    return !self->program || is_orphaned(self);
}

/* The time since a traceback that is recent enough to be the start of the failure, or 0. */
static double traceback_age(const struct shepherd *self)
{
    const double age = clock_seconds() - self->output.traceback_at;
    return age < 2 * PYTHON_TEARDOWN ? age : 0;
}

/* Not SIGABRT, which is often a library's answer to a lost connection. */
static bool has_crashed(const struct shepherd *self)
{
    const int signal = exit_code_of(self->status) - EXIT_SIGNAL;
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL ||
           signal == SIGKILL;
}

/* The supervisor compares the failures' ages, so it must hear of one that is under way too. */
static bool failed_under_supervisor(struct shepherd *self)
{
    const bool under_way = self->ordered_to_stop && traceback_age(self) > 0;
    if (under_way)
        serve(self, is_over, PYTHON_TEARDOWN - traceback_age(self));
    return !self->program && self->status != 0 && (under_way || !self->asked_to_stop);
}

/* With nobody to compare them, all ranks wait equally long from their tracebacks, and so the first
 * to fail is the first to speak. */
static bool failed_first(struct shepherd *self)
{
    if (self->program || self->status == 0 || self->asked_to_stop)
        return false;
    const int signal = exit_code_of(self->status) - EXIT_SIGNAL;
    const bool held = traceback_age(self) > 0 && self->launcher->size > 1;
    if (held)
        serve(self, is_stopping, PYTHON_TEARDOWN - traceback_age(self));
    else if (asks_to_stop(signal) || signal == SIGKILL)
        serve(self, is_stopping, SIGNAL_LAG);
    if (held && is_stopping(self))
        say("rank %d on %s also failed", self->output.rank, this_host());
    return !is_stopping(self);
}

/* Waits for the program, reports a failure, and ends the process tree. Returns the exit code. */
static int watch_program(struct shepherd *self)
{
    serve(self, has_ended, INFINITY);
    const bool succeeded = !self->program && self->status == 0 && !self->asked_to_stop;
    const bool failed =
        self->channel->socket >= 0 ? failed_under_supervisor(self) : failed_first(self);
    if (failed) {
        struct failure *failure = &self->channel->message.about;
        failure->started = true;
        failure->wait_status = self->status;
        failure->age = fmax(traceback_age(self), has_crashed(self) ? CRASH_LAG : 0);
        memcpy(failure->text, self->output.recent, sizeof failure->text);
        shepherd_announce(self->options, self->launcher, self->channel);
    }
    if (succeeded)
        serve(self, needs_no_more_time, LINGER_SECONDS);
    if (!needs_no_more_time(self)) {
        process_tree_signal(SIGTERM);
        process_tree_signal(SIGCONT);
        serve(self, needs_no_more_time, self->options->number[OPTION_GRACE]);
    }
    process_tree_kill();
    output_carry(&self->output);

    channel_send(self->channel, MESSAGE_CLEAN);
    if (!failed && !self->ordered_to_stop)
        return self->program ? EXIT_SIGNAL + SIGKILL : exit_code_of(self->status);
    /* A supervisor has the news already, and the launcher would only bury its report. */
    channel_await_close(self->channel);
    return self->channel->socket >= 0 ? EXIT_SUCCESS : exit_code_of(self->status);
}

static _Noreturn void become_shepherd(struct shepherd *self, const sigset_t *blocked,
                                      sigset_t before)
{
    process_tree_adopt_orphans();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    self->signals = signalfd(-1, blocked, SFD_NONBLOCK | SFD_CLOEXEC);
    self->program = self->signals < 0 || is_orphaned(self) ? -1 : fork();
    if (self->program == 0) {
        output_become_programs(&self->output);
        if (self->channel->socket >= 0)
            sigdelset(&before, SIGINT); /* the supervisor blocked it for the launcher */
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(self->options->command);
    }
    if (self->program < 0) {
        say("cannot start a process on %s: %s", this_host(), strerror(errno));
        _exit(EXIT_CANNOT_RUN);
    }
    setpgid(0, 0);
    output_leave_to_program(&self->output);
    _exit(watch_program(self));
}

/* Stays in the launcher's process group, to hear what the launcher says. */
static int relay_signals(pid_t shepherd, const sigset_t *blocked)
{
    int status = 0;
    while (waitpid(shepherd, &status, WNOHANG) == 0) {
        const int signal = sigwaitinfo(blocked, NULL);
        if (signal > 0 && signal != SIGCHLD)
            kill(shepherd, signal);
    }
    ask_pmix_disconnect(); /* or its process would be killed with the rest */
    process_tree_kill();
    return exit_code_of(status);
}

cohort_status shepherd_run(const struct options *options, const struct launcher *launcher,
                           struct channel *channel, int *exit_code)
{
    struct shepherd self = {.options = options,
                            .launcher = launcher,
                            .channel = channel,
                            .parent = getpid(),
                            .continued_at = -INFINITY};
    TRY(output_open(&self.output, options->text[OPTION_LOG_DIR], channel->message.about.rank));
    sigset_t before;
    const sigset_t blocked = block_signals(&before);
    process_tree_adopt_orphans();
    const pid_t shepherd = fork();
    if (shepherd < 0)
        return FAIL(COHORT_ERR_LAUNCH, "cannot start a process: %s", strerror(errno));
    if (shepherd == 0)
        become_shepherd(&self, &blocked, before);
    output_close(&self.output);
    *exit_code = relay_signals(shepherd, &blocked);
    return COHORT_OK;
}
