#include "tools/run/support.h"

#include "launch/network.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { QUERY_SECONDS = 20 };

void *must(void *allocated)
{
    if (!allocated) {
        perror("cohort-run");
        _exit(EXIT_FAILURE);
    }
    return allocated;
}

__attribute__((format(printf, 1, 0))) static char *formatted_list(const char *format,
                                                                  va_list arguments)
{
    char *text = NULL;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *formatted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted_list(format, arguments);
    va_end(arguments);
    return text;
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = formatted_list(format, arguments);
    va_end(arguments);
    char *line = formatted("cohort-run: %s\n", text);
    write_all(STDERR_FILENO, line, strlen(line));
    free(line);
    free(text);
}

bool write_all(int descriptor, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t written = write(descriptor, (const char *)data + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

void words_add(struct words *words, const char *format, ...)
{
    words->at = must(realloc(words->at, ((size_t)words->count + 2) * sizeof *words->at));
    va_list arguments;
    va_start(arguments, format);
    words->at[words->count++] = formatted_list(format, arguments);
    va_end(arguments);
    words->at[words->count] = NULL;
}

void words_free(struct words *words)
{
    for (int i = 0; i < words->count; i++)
        free(words->at[i]);
    free(words->at);
    *words = (struct words){0};
}

void print_quoted(FILE *file, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    if (*word && word[strspn(word, plain)] == '\0') {
        fputs(word, file);
        return;
    }
    fputc('\'', file);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", file) : fputc(*word, file);
    fputc('\'', file);
}

void print_command(FILE *file, char *const *command)
{
    for (; *command; command++) {
        print_quoted(file, *command);
        fputc(command[1] ? ' ' : '\n', file);
    }
}

const char *this_host(void)
{
    static char name[HOST_CAPACITY];
    if (!name[0])
        gethostname(name, sizeof name - 1);
    return name;
}

const char *this_program(void)
{
    static char path[PATH_MAX];
    return path[0] || realpath("/proc/self/exe", path) ? path : program_invocation_name;
}

int exit_code_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? EXIT_SIGNAL + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

void become(char *const *command)
{
    execvp(command[0], command);
    const int error = errno;
    say("cannot run %s: %s", command[0], strerror(error));
    _exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

char *read_to_end(int descriptor)
{
    char *data = NULL;
    size_t size = 0;
    FILE *collected = must(open_memstream(&data, &size));
    char buffer[BUFSIZ];
    for (ssize_t got = 0; (got = read(descriptor, buffer, sizeof buffer)) > 0;)
        fwrite(buffer, 1, (size_t)got, collected);
    fclose(collected);
    return data;
}

char *probe_in_child(bool (*probe)(FILE *answer, const void *context), const void *context)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return NULL;
    const pid_t child = fork();
    if (child == 0) {
        FILE *answer = must(fdopen(ends[1], "w"));
        _exit(probe(answer, context) && fclose(answer) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    close(ends[1]);
    char *answer = read_to_end(ends[0]);
    close(ends[0]);
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return answer;
    free(answer);
    return NULL;
}

static bool write_output(FILE *answer, const void *context)
{
    char *const *command = context;
    const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(fileno(answer), STDOUT_FILENO);
    dup2(nowhere, STDIN_FILENO);
    dup2(nowhere, STDERR_FILENO);
    alarm(QUERY_SECONDS);
    become(command);
}

char *output_of(const char *const *command)
{
    return probe_in_child(write_output, command);
}

bool asks_to_stop(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGQUIT || signal == SIGHUP;
}

sigset_t block_signals(sigset_t *before)
{
    static const int signals[] = {SIGINT,  SIGTERM, SIGQUIT, SIGHUP,  SIGUSR1,
                                  SIGUSR2, SIGCHLD, SIGCONT, SIGPIPE, SIGTTOU};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&blocked, signals[i]);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
        sigdelset(&blocked, SIGHUP); /* nohup */
    sigprocmask(SIG_BLOCK, &blocked, before);
    return blocked;
}
