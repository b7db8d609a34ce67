#include "tools/run/failure.h"

#include "base/text.h"
#include "tools/run/output.h"
#include "tools/run/support.h"

#include <string.h>
#include <sys/wait.h>

enum { LINES_SHOWN = 15 };

const char *signal_name(int signal)
{
#define NAMED(signal) [signal] = #signal
    static const char *const names[] = {
        NAMED(SIGHUP),  NAMED(SIGINT),  NAMED(SIGQUIT), NAMED(SIGILL),  NAMED(SIGTRAP),
        NAMED(SIGABRT), NAMED(SIGBUS),  NAMED(SIGFPE),  NAMED(SIGKILL), NAMED(SIGUSR1),
        NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM), NAMED(SIGTERM),
        NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGSYS)};
    return (size_t)signal < COUNT_OF(names) && names[signal] ? names[signal] : strsignal(signal);
}

static void add_last_lines(struct text *report, const char *output)
{
    const char *end = output + strlen(output);
    while (end > output && strchr("\r\n", end[-1]))
        end--;
    const char *line = end;
    for (int lines = 0; line > output && (lines += line[-1] == '\n') < LINES_SHOWN;)
        line--;
    text_add(report, line < end ? "\n  Its last lines:" : "\n  It wrote nothing.");
    while (line < end) {
        const char *stop = strchrnul(line, '\n');
        const char *next = stop + (*stop != '\0');
        while (stop > line && stop[-1] == '\r')
            stop--;
        /* Of a progress bar, only what a terminal would be left showing. */
        const char *redrawn = memrchr(line, '\r', (size_t)(stop - line));
        line = redrawn ? redrawn + 1 : line;
        text_add(report, "\n  | %.*s", (int)(stop - line), line);
        line = next;
    }
}

void failure_report(const struct failure *failure, const char *log_dir)
{
    if (!failure->started) {
        say("rank %d on %s could not start: %s", failure->rank, failure->host, failure->text);
        return;
    }
    char buffer[2 * LAST_LINES_CAPACITY];
    struct text report = TEXT_OVER(buffer);
    const int status = failure->wait_status;
    if (WIFSIGNALED(status))
        text_add(&report, "was killed by signal %d (%s)", WTERMSIG(status),
                 signal_name(WTERMSIG(status)));
    else
        text_add(&report, "exited with status %d", WEXITSTATUS(status));
    add_last_lines(&report, failure->text);
    if (log_dir)
        text_add(&report, "\n  All of its output is in " LOG_PATH, log_dir, failure->rank);
    say("rank %d on %s %s", failure->rank, failure->host, buffer);
}
