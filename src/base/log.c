#include "base/log.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <unistd.h>

void log_at(int threshold, enum log_level level, const char *format, ...)
{
    if ((int)level > threshold)
        return;
    char buffer[2 * ERROR_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    text_add(&text, level == LOG_WARN ? "cohort: warning: " : "cohort: ");
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    buffer[text.length++] = '\n';

    /* One write keeps the ranks' lines apart, and takes no lock that a stuck thread may hold. */
    for (size_t done = 0; done < text.length;) {
        const ssize_t written = write(STDERR_FILENO, buffer + done, text.length - done);
        if (written > 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return;
    }
}
