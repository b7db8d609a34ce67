#include "tools/info/print.h"

#include "base/json.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const struct column {
    const char *name;    /* in the JSON */
    const char *heading; /* NULL keeps it out of the table */
    size_t offset;
    bool is_number;
    bool is_about_gpu; /* the table leaves these out of a job without GPUs */
} columns[] = {
#define COLUMN(field, title, ...)                                          \
    {                                                                      \
#field, .heading = title, offsetof(struct row, field), __VA_ARGS__ \
    }
    COLUMN(rank, "rank", .is_number = true),
    COLUMN(node, "node", .is_number = false),
    COLUMN(node_index, NULL, .is_number = true),
    COLUMN(local_rank, "local", .is_number = true),
    COLUMN(cpus, "cores", .is_number = false),
    COLUMN(numa, "NUMA", .is_number = false),
    COLUMN(gpu, "GPU", .is_number = false),
    COLUMN(gpu_id, "id", .is_about_gpu = true),
    COLUMN(device, "device", .is_number = true, .is_about_gpu = true),
    COLUMN(gpu_numa, "GPU NUMA", .is_about_gpu = true),
    COLUMN(affinity, "affinity", .is_about_gpu = true),
    COLUMN(route, "route", .is_number = false),
    COLUMN(host_route, "host route", .is_about_gpu = true),
};

struct number_text {
    char text[12];
};

/* "" where the field does not apply. */
static const char *cell(const struct row *row, const struct column *column,
                        struct number_text *scratch)
{
    const void *field = (const char *)row + column->offset;
    if (!column->is_number)
        return field;
    const int number = *(const int *)field;
    snprintf(scratch->text, sizeof scratch->text, "%d", number);
    return number < 0 ? "" : scratch->text;
}

/* A NULL `row` stands for the headings. Columns of width 0 are left out. */
static void print_line(const struct row *row, const int *widths)
{
    int gap = 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (widths[i] == 0)
            continue;
        struct number_text scratch;
        const char *text = row ? cell(row, &columns[i], &scratch) : columns[i].heading;
        printf("%*s", gap, "");
        gap = widths[i] + 2 - printf("%s", *text ? text : "-");
    }
    putchar('\n');
}

static void print_table(const struct report *report)
{
    bool has_gpus = false;
    for (int rank = 0; rank < report->size; rank++)
        has_gpus |= report->rows[rank].gpu[0] != '\0';
    int widths[COUNT_OF(columns)] = {0};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        if (!columns[i].heading || (columns[i].is_about_gpu && !has_gpus))
            continue;
        size_t width = strlen(columns[i].heading);
        struct number_text scratch;
        for (int rank = 0; rank < report->size; rank++)
            width = max_size(width, strlen(cell(&report->rows[rank], &columns[i], &scratch)));
        widths[i] = (int)width;
    }
    print_line(NULL, widths);
    for (int rank = 0; rank < report->size; rank++)
        print_line(&report->rows[rank], widths);
}

void print_report(const struct report *report)
{
    for (int i = 0; i < report->version_count; i++) {
        const struct version *version = &report->versions[i];
        printf("%-13s %s\n", version->library, version->text[0] ? version->text : "none");
    }
    if (report->version_count > 0)
        putchar('\n');
    print_table(report);
    for (int i = 0; i < report->warning_count; i++)
        printf("%swarning: %s\n", i == 0 ? "\n" : "", report->warnings[i]);
}

static void print_row_json(const struct row *row)
{
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        struct number_text scratch;
        const char *text = cell(row, &columns[i], &scratch);
        printf("%s\"%s\": ", i == 0 ? "{" : ", ", columns[i].name);
        if (columns[i].is_number && *text)
            fputs(text, stdout);
        else
            json_write_text(stdout, text);
    }
    putchar('}');
}

void print_report_json(const struct report *report)
{
    fputs("{\"ranks\": [", stdout);
    for (int rank = 0; rank < report->size; rank++) {
        fputs(rank == 0 ? "\n  " : ",\n  ", stdout);
        print_row_json(&report->rows[rank]);
    }
    fputs("],\n \"versions\": {", stdout);
    for (int i = 0; i < report->version_count; i++) {
        fputs(i == 0 ? "\"" : ", \"", stdout);
        for (const char *letter = report->versions[i].library; *letter; letter++)
            putchar(*letter == ' ' ? '_' : tolower((unsigned char)*letter));
        fputs("\": ", stdout);
        json_write_text(stdout, report->versions[i].text);
    }
    fputs("},\n \"warnings\": [", stdout);
    for (int i = 0; i < report->warning_count; i++) {
        fputs(i == 0 ? "\n  " : ",\n  ", stdout);
        json_write_text(stdout, report->warnings[i]);
    }
    puts("]}");
}

struct setting_texts {
    char variable[32], value[GPU_LIST_CAPACITY];
};

static struct setting_texts texts_of(const struct settings *settings, const struct setting *setting)
{
    struct setting_texts texts;
    struct text variable = TEXT_OVER(texts.variable);
    text_add(&variable, "COHORT_");
    for (const char *letter = setting->key; *letter; letter++)
        text_add(&variable, "%c", toupper((unsigned char)*letter));
    struct text value = TEXT_OVER(texts.value);
    settings_add_value(&value, settings, setting);
    return texts;
}

void print_settings(const struct settings *settings)
{
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++) {
        const struct setting_texts texts = texts_of(settings, setting);
        printf("%s=%s\n    %s\n    %s: %s (default: %s)\n", setting->key, texts.value,
               setting->help, texts.variable, setting->values, setting->preset);
    }
}

void print_settings_json(const struct settings *settings)
{
    fputs("{\"settings\": [", stdout);
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++) {
        const struct setting_texts texts = texts_of(settings, setting);
        const char *const fields[][2] = {{"key", setting->key},       {"variable", texts.variable},
                                         {"value", texts.value},      {"default", setting->preset},
                                         {"values", setting->values}, {"help", setting->help}};
        fputs(setting == setting_table ? "\n  " : ",\n  ", stdout);
        for (size_t i = 0; i < COUNT_OF(fields); i++) {
            printf("%s\"%s\": ", i == 0 ? "{" : ", ", fields[i][0]);
            json_write_text(stdout, fields[i][1]);
        }
        putchar('}');
    }
    puts("]}");
}
