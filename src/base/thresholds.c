#include "base/thresholds.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define K ((size_t)1 << 10)
#define M (K << 10)
#define NO_LIMIT (1024 * K * M)
#define THRESHOLD(name, preset, least, most)                          \
    {                                                                 \
#name, offsetof(struct thresholds, name), preset, least, most \
    }

/* docs/settings.md explains each. */
const struct threshold threshold_table[THRESHOLD_COUNT] = {
    THRESHOLD(tree, 1 * K, 16, 64 * K),
    THRESHOLD(pipeline, 8 * K, 1 * K, 64 * K),
    THRESHOLD(mapped, 16 * K, 1 * K, NO_LIMIT),
    THRESHOLD(kernel_copy, 128 * K, 1 * K, NO_LIMIT),
    THRESHOLD(mpi_copy, 128 * K, 1 * K, NO_LIMIT),
    THRESHOLD(streaming, 4 * M, 1 * K, NO_LIMIT),
    THRESHOLD(oversubscribed, 64 * K, 1 * K, NO_LIMIT),
    THRESHOLD(post, 4 * K, 16, 4 * K),
    THRESHOLD(link, 128 * K, 0, 2 * M),
    THRESHOLD(carry, 32 * K, 0, 512 * K),
    THRESHOLD(leaders, 8 * K, 0, 512 * K),
    THRESHOLD(leaders_gather, 32 * K, 0, 512 * K),
    THRESHOLD(slice, 256 * K, 1 * K, NO_LIMIT),
};

static const char units[] = "KMG";

static size_t *field_of(const struct thresholds *thresholds, const struct threshold *threshold)
{
    return (size_t *)((char *)thresholds + threshold->offset);
}

struct thresholds thresholds_preset(void)
{
    struct thresholds thresholds;
    for (size_t i = 0; i < THRESHOLD_COUNT; i++)
        *field_of(&thresholds, &threshold_table[i]) = threshold_table[i].preset;
    return thresholds;
}

void threshold_add_size(struct text *text, size_t bytes)
{
    size_t unit = 0;
    for (; bytes >= K && bytes % K == 0 && units[unit]; bytes /= K)
        unit++;
    text_add(text, "%zu", bytes);
    if (unit)
        text_add(text, "%c", units[unit - 1]);
}

void thresholds_show(const struct thresholds *thresholds, struct text *text)
{
    const char *separator = "";
    for (const struct threshold *each = threshold_table; each < threshold_table + THRESHOLD_COUNT;
         each++) {
        if (*field_of(thresholds, each) == each->preset)
            continue;
        text_add(text, "%s%s:", separator, each->name);
        threshold_add_size(text, *field_of(thresholds, each));
        separator = ",";
    }
    if (!*separator)
        text_add(text, "default");
}

/* ---- Reading ---- */

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static const struct threshold *find(const char *name, size_t length, struct text *problem)
{
    for (size_t i = 0; i < THRESHOLD_COUNT; i++)
        if (strlen(threshold_table[i].name) == length &&
            strncasecmp(threshold_table[i].name, name, length) == 0)
            return &threshold_table[i];
    text_add(problem, "there is no threshold \"%.*s\"; the names are", (int)length, name);
    for (size_t i = 0; i < THRESHOLD_COUNT; i++)
        text_add(problem, "%s %s", i ? "," : "", threshold_table[i].name);
    return NULL;
}

/* Reads ":4K" and the comma behind it. */
static bool take_size(const char **cursor, size_t *bytes)
{
    const char *text = skip_spaces(*cursor);
    if (*text != ':')
        return false;
    text = skip_spaces(text + 1);
    if (!isdigit((unsigned char)*text))
        return false;
    char *end = NULL;
    const size_t number = strtoull(text, &end, 10);
    text = skip_spaces(end);
    const char *unit = *text ? strchr(units, toupper((unsigned char)*text)) : NULL;
    const size_t factor = (size_t)1 << (unit ? 10 * (unit - units + 1) : 0);
    text = skip_spaces(text + (unit != NULL));
    *cursor = skip_spaces(text + (*text == ','));
    return !__builtin_mul_overflow(number, factor, bytes) && (*text == ',' || *text == '\0');
}

bool thresholds_read(struct thresholds *thresholds, const char *list, struct text *problem)
{
    const bool resets = strcasecmp(list, "default") == 0;
    struct thresholds read = resets ? thresholds_preset() : *thresholds;
    while (!resets) {
        const size_t length = strcspn(list, ":, \t\r\n");
        const struct threshold *threshold = find(list, length, problem);
        if (!threshold)
            return false;
        list += length;
        size_t *bytes = field_of(&read, threshold);
        if (!take_size(&list, bytes) || *bytes < threshold->least || *bytes > threshold->most) {
            text_add(problem, "%s needs a colon and then a size from ", threshold->name);
            threshold_add_size(problem, threshold->least);
            text_add(problem, " to ");
            threshold_add_size(problem, threshold->most);
            text_add(problem, ", in bytes, K, M or G, with a comma before any further name");
            return false;
        }
        if (!*list)
            break;
    }
    *thresholds = read;
    return true;
}
