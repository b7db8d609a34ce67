/* Slurm's node lists. */
#include "tools/run/hosts.h"

#include "base/error.h"
#include "base/number.h"
#include "launch/network.h"
#include "tools/run/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SEPARATORS ", \t\r\n"

struct expansion {
    struct hosts *hosts;
    const char *entry; /* for errors */
    int slots;
    int made;
    char name[HOST_CAPACITY];
};

struct range {
    int first, last, width;
};

static cohort_status refuse(const struct expansion *expansion, const char *problem)
{
    return FAIL(COHORT_ERR_ARGUMENT, "\"%s\" %s", expansion->entry, problem);
}

/* Reads "7" or "008-011", and stops at the comma or bracket after it. */
static bool take_range(const char **cursor, struct range *range)
{
    const char *start = *cursor;
    range->first = range->last = number_take(cursor);
    range->width = (int)(*cursor - start);
    if (**cursor == '-') {
        ++*cursor;
        range->last = number_take(cursor);
    }
    return range->first >= 0 && range->last >= range->first && (**cursor == ',' || **cursor == ']');
}

/* Adds every name that is the first `length` characters so far and then an expansion of `rest`.
 * Each level lengthens the name, which bounds the depth. */
// NOLINTNEXTLINE(misc-no-recursion)
static cohort_status expand(struct expansion *expansion, size_t length, const char *rest)
{
    const size_t plain = strcspn(rest, "[");
    if (length + plain >= HOST_CAPACITY)
        return refuse(expansion, "is too long for a host name");
    memcpy(expansion->name + length, rest, plain);
    length += plain;
    expansion->name[length] = '\0';
    if (rest[plain] == '\0') {
        if (++expansion->made > MAX_HOSTS)
            return refuse(expansion, "names too many hosts");
        return hosts_add(expansion->hosts, expansion->name, expansion->slots);
    }

    const char *close = strchr(rest + plain, ']');
    if (!close)
        return refuse(expansion, "has a [ without its ]");
    for (const char *cursor = rest + plain; cursor < close;) {
        cursor++;
        struct range range;
        if (!take_range(&cursor, &range))
            return refuse(expansion, "has a bad range; write it as in node[01-04,07]");
        if (range.last - range.first >= MAX_HOSTS)
            return refuse(expansion, "names too many hosts");
        for (long long number = range.first; number <= range.last; number++) {
            const int digits = snprintf(expansion->name + length, HOST_CAPACITY - length, "%0*lld",
                                        range.width, number);
            TRY(expand(expansion, length + (size_t)digits, close + 1));
        }
    }
    return COHORT_OK;
}

/* Reads the ":N" that starts at `colon`. */
static cohort_status take_slots(struct expansion *expansion, const char *colon)
{
    if (network_is_numeric(expansion->entry))
        return refuse(expansion, "is an IPv6 address; give the host's name instead");
    const char *rest = colon + 1;
    expansion->slots = number_take(&rest);
    if (expansion->slots >= 1 && *rest == ':')
        return FAIL(COHORT_ERR_ARGUMENT,
                    "\"%s\" has \"%s\" after its slot count; write only HOST:%d, and give any "
                    "binding to the launcher",
                    expansion->entry, rest, expansion->slots);
    if (expansion->slots < 1 || *rest)
        return refuse(expansion, "needs a slot count of 1 or more after its colon");
    return COHORT_OK;
}

static cohort_status add_entry(struct hosts *hosts, char *entry)
{
    struct expansion expansion = {.hosts = hosts, .entry = entry};
    char *colon = strchr(entry, ':');
    if (colon) {
        TRY(take_slots(&expansion, colon));
        *colon = '\0';
    }
    return expand(&expansion, 0, entry);
}

static size_t entry_length(const char *list)
{
    size_t length = 0;
    for (bool bracketed = false; list[length] && (bracketed || !strchr(SEPARATORS, list[length]));
         length++)
        bracketed = list[length] == '[' || (bracketed && list[length] != ']');
    return length;
}

cohort_status hosts_add_list(struct hosts *hosts, const char *list)
{
    const char *cursor = list + strspn(list, SEPARATORS);
    if (*cursor == '\0')
        return FAIL(COHORT_ERR_ARGUMENT, "\"%s\" names no host", list);
    while (*cursor) {
        const size_t length = entry_length(cursor);
        char *entry = must(strndup(cursor, length));
        const cohort_status status = add_entry(hosts, entry);
        free(entry);
        TRY(status);
        cursor += length + strspn(cursor + length, SEPARATORS);
    }
    return COHORT_OK;
}
