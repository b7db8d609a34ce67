#include "tools/info/check/fail.h"

#include "api/internal.h"
#include "base/error.h"

#include <stdlib.h>

static char activity[NAME_CAPACITY];

void name_activity(cohort_group *group, const char *format, ...)
{
    struct text text = TEXT_OVER(activity);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    internal_rename(group, activity);
}

void fail(const char *format, ...)
{
    char message[ERROR_CAPACITY];
    struct text text = TEXT_OVER(message);
    text_add(&text, "in \"%s\", ", activity);
    va_list arguments;
    va_start(arguments, format);
    text_add_list(&text, format, arguments);
    va_end(arguments);
    cohort_abort(EXIT_FAILURE, message, NULL);
    abort();
}

void *allocate_or_fail(size_t bytes)
{
    void *memory = calloc(max_size(bytes, 1), 1);
    if (!memory)
        fail("there is no memory for %zu bytes", bytes);
    return memory;
}
