/* Host files as Open MPI, MPICH and batch systems write them, saved by any editor. */
#include "tools/run/hosts.h"

#include "base/error.h"
#include "base/number.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\f\v"

enum { LARGEST_FILE = 16 << 20 };

struct slot_counts {
    int slots, max_slots;
};

static bool is_key(const char *word, size_t length, const char *key)
{
    return strlen(key) == length && strncasecmp(word, key, length) == 0;
}

/* Reads "slots=N" or "max_slots=N". */
static cohort_status take_count(const char **cursor, struct slot_counts *counts)
{
    const char *word = *cursor;
    const size_t length = strcspn(word, "=" BLANKS);
    int *count = NULL;
    if (is_key(word, length, "slots"))
        count = &counts->slots;
    else if (is_key(word, length, "max_slots") || is_key(word, length, "max-slots"))
        count = &counts->max_slots;
    else if (is_key(word, length, "binding"))
        return FAIL(COHORT_ERR_ARGUMENT,
                    "\"%s\" is not supported here; give any binding to the launcher", word);
    *cursor += length + strspn(word + length, BLANKS);
    if (!count || **cursor != '=')
        return FAIL(COHORT_ERR_ARGUMENT, "expected slots=N after the host, not \"%s\"", word);
    if (*count)
        return FAIL(COHORT_ERR_ARGUMENT, "%.*s is given twice", (int)length, word);
    *cursor += 1 + strspn(*cursor + 1, BLANKS);
    *count = number_take(cursor);
    if (*count < 1 || !strchr(BLANKS, **cursor))
        return FAIL(COHORT_ERR_ARGUMENT, "\"%s\" needs a whole number of 1 or more", word);
    *cursor += strspn(*cursor, BLANKS);
    return COHORT_OK;
}

static cohort_status add_with_slots(struct hosts *hosts, const char *list, int slots)
{
    struct hosts named = {0};
    cohort_status status = hosts_add_list(&named, list);
    for (int i = 0; i < named.count && status == COHORT_OK; i++) {
        if (named.at[i].limited)
            status = FAIL(COHORT_ERR_ARGUMENT,
                          "%s is given two slot counts; write either HOST:N or HOST slots=N",
                          named.at[i].name);
        else
            status = hosts_add(hosts, named.at[i].name, slots);
    }
    hosts_free(&named);
    return status;
}

static cohort_status add_line(struct hosts *hosts, char *line)
{
    line[strcspn(line, "#")] = '\0';
    line += strspn(line, BLANKS);
    if (*line == '\0')
        return COHORT_OK;
    const size_t length = strcspn(line, BLANKS);
    struct slot_counts counts = {0};
    for (const char *cursor = line + length + strspn(line + length, BLANKS); *cursor;)
        TRY(take_count(&cursor, &counts));
    if (counts.max_slots && counts.max_slots < counts.slots)
        return FAIL(COHORT_ERR_ARGUMENT, "slots=%d is more than max_slots=%d", counts.slots,
                    counts.max_slots);
    line[length] = '\0';
    const int slots = counts.slots ? counts.slots : counts.max_slots;
    return slots ? add_with_slots(hosts, line, slots) : hosts_add_list(hosts, line);
}

/* Windows saves UTF-16 after a byte-order mark. Only comments can need more than ASCII. */
static size_t narrow_utf16(char *text, size_t length)
{
    const bool little = strncmp(text, "\xFF\xFE", 2) == 0;
    if (!little && strncmp(text, "\xFE\xFF", 2) != 0)
        return length;
    size_t kept = 0;
    for (size_t i = 2; i + 1 < length; i += 2)
        text[kept++] = (char)(text[i + little] ? '?' : text[i + !little]);
    text[kept] = '\0';
    return kept;
}

/* A byte-order mark, also where files were joined, and a no-break space from a web page. */
static void blank_invisibles(char *text)
{
    static const char *const invisibles[] = {"\xEF\xBB\xBF", "\xC2\xA0"};
    for (size_t i = 0; i < COUNT_OF(invisibles); i++)
        for (char *found = text; (found = strstr(found, invisibles[i]));)
            memset(found, ' ', strlen(invisibles[i]));
}

static cohort_status add_text(struct hosts *hosts, const char *path, char *text, size_t length)
{
    length = narrow_utf16(text, length);
    if (strlen(text) < length)
        return FAIL(COHORT_ERR_ARGUMENT, "%s is not a text file", path);
    blank_invisibles(text);
    for (int number = 1; *text; number++) {
        char *line = text;
        char *end = line + strcspn(line, "\r\n");
        text = end + (strncmp(end, "\r\n", 2) == 0 ? 2 : *end != '\0');
        *end = '\0';
        const cohort_status status = add_line(hosts, line);
        if (status != COHORT_OK)
            return FAIL(status, "%s:%d: %s", path, number, error_text());
    }
    return hosts->count ? COHORT_OK : FAIL(COHORT_ERR_ARGUMENT, "%s names no host", path);
}

static cohort_status read_file(const char *path, char *text, size_t *length)
{
    FILE *file = fopen(path, "re");
    int error = errno;
    if (file) {
        *length = fread(text, 1, LARGEST_FILE, file);
        error = ferror(file) ? errno : 0;
        fclose(file);
    }
    text[*length] = '\0';
    if (*length == LARGEST_FILE)
        error = EFBIG;
    return error ? FAIL(COHORT_ERR_ARGUMENT, "cannot read %s: %s", path, strerror(error))
                 : COHORT_OK;
}

cohort_status hosts_add_file(struct hosts *hosts, const char *path)
{
    char *text = malloc(LARGEST_FILE + 1);
    if (!text)
        return FAIL(COHORT_ERR_MEMORY, "no memory to read %s", path);
    size_t length = 0;
    cohort_status status = read_file(path, text, &length);
    if (status == COHORT_OK)
        status = add_text(hosts, path, text, length);
    free(text);
    return status;
}
