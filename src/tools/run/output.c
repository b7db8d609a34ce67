#include "tools/run/output.h"

#include "base/error.h"
#include "tools/run/support.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

/* More than a pipe or a terminal holds, and yet an end for a writer that never pauses. */
enum { MAX_AT_ONCE = 1 << 20 };

static cohort_status open_log(struct output *output, const char *log_dir)
{
    char *path = formatted(LOG_PATH, log_dir, output->rank);
    int error = 0;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        error = mkdir(path, 0777) != 0 && errno != EEXIST && !error ? errno : error;
        *slash = '/';
    }
    output->log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (output->log < 0)
        error_set("cannot write %s: %s", path, strerror(error && errno == ENOENT ? error : errno));
    free(path);
    return output->log < 0 ? COHORT_ERR_LAUNCH : COHORT_OK;
}

/* A terminal that changes no byte. */
static bool open_terminal(int ends[2])
{
    ends[0] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    if (ends[0] < 0)
        return false;
    ends[1] = unlockpt(ends[0]) == 0 ? open(ptsname(ends[0]), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    if (ends[1] < 0) {
        close(ends[0]);
        return false;
    }
    struct termios mode;
    if (tcgetattr(ends[1], &mode) == 0) {
        cfmakeraw(&mode);
        tcsetattr(ends[1], TCSANOW, &mode);
    }
    struct winsize window;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
        ioctl(ends[1], TIOCSWINSZ, &window);
    return true;
}

static cohort_status open_stream(struct stream *stream, bool as_terminal, int shown_on)
{
    int ends[2];
    if (!(as_terminal && open_terminal(ends)) && pipe2(ends, O_CLOEXEC) != 0)
        return FAIL(COHORT_ERR_LAUNCH, "cannot make a pipe: %s", strerror(errno));
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    *stream = (struct stream){.our_end = ends[0], .program_end = ends[1], .shown_on = shown_on};
    return COHORT_OK;
}

/* stdio sends each line to a terminal at once, where for a pipe it would hold lines back and lose
 * them in a crash. Output that is only logged takes one stream, which keeps it in order. */
cohort_status output_open(struct output *output, const char *log_dir, int rank)
{
    *output = (struct output){
        .streams[1] = {-1, -1, -1}, .log = -1, .rank = rank, .traceback_at = -INFINITY};
    if (log_dir)
        TRY(open_log(output, log_dir));
    if (log_dir && rank > 0)
        return open_stream(&output->streams[0], true, -1);
    TRY(open_stream(&output->streams[0], log_dir || isatty(STDOUT_FILENO), STDOUT_FILENO));
    return open_stream(&output->streams[1], isatty(STDERR_FILENO), STDERR_FILENO);
}

void output_become_programs(const struct output *output)
{
    dup2(output->streams[0].program_end, STDOUT_FILENO);
    dup2(output->streams[output->streams[1].program_end >= 0].program_end, STDERR_FILENO);
}

static void close_end(int *end)
{
    if (*end >= 0)
        close(*end);
    *end = -1;
}

void output_leave_to_program(struct output *output)
{
    for (int i = 0; i < STREAM_COUNT; i++)
        close_end(&output->streams[i].program_end);
}

void output_close(struct output *output)
{
    output_leave_to_program(output);
    for (int i = 0; i < STREAM_COUNT; i++)
        close_end(&output->streams[i].our_end);
    close_end(&output->log);
}

static void remember(struct output *output, const char *data, size_t size)
{
    const size_t room = sizeof output->recent - 1;
    const size_t added = min_size(size, room);
    const size_t kept = min_size(output->recent_length, room - added);
    memmove(output->recent, output->recent + output->recent_length - kept, kept);
    for (size_t i = 0; i < added; i++) {
        const char byte = data[size - added + i];
        output->recent[kept + i] = (char)(byte ? byte : ' ');
    }
    output->recent_length = kept + added;
    output->recent[output->recent_length] = '\0';
}

static void deliver(struct output *output, struct stream *stream, const char *data, size_t size)
{
    static const char traceback[] = "Traceback (most recent call last)";
    if (memmem(data, size, traceback, strlen(traceback)))
        output->traceback_at = clock_seconds();
    remember(output, data, size);
    if (output->log >= 0 && !write_all(output->log, data, size)) {
        say("rank %d cannot write its log (%s), so its output goes here", output->rank,
            strerror(errno));
        close_end(&output->log);
        output->streams[0].shown_on = STDOUT_FILENO;
    }
    /* Unless there is a log to write, the program should learn that its reader has gone. */
    if (stream->shown_on >= 0 && !write_all(stream->shown_on, data, size) && output->log < 0)
        close_end(&stream->our_end);
}

void output_carry(struct output *output)
{
    static char buffer[1 << 16];
    for (struct stream *stream = output->streams; stream < output->streams + STREAM_COUNT;
         stream++) {
        for (size_t total = 0; stream->our_end >= 0 && total < MAX_AT_ONCE;) {
            const ssize_t got = read(stream->our_end, buffer, sizeof buffer);
            if (got < 0 && errno == EAGAIN)
                break;
            if (got <= 0) {
                close_end(&stream->our_end);
                break;
            }
            deliver(output, stream, buffer, (size_t)got);
            total += (size_t)got;
        }
    }
}
