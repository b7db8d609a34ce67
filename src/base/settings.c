#include "base/settings.h"

#include "base/error.h"
#include "base/log.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#define PREFIX "COHORT_"
#define SPACES " \t\r\n"

struct setting_form {
    bool (*read)(const struct setting *setting, const char *value, void *field);
    void (*show)(const struct setting *setting, const void *field, struct text *text);
    void (*explain)(const char *value, struct text *text); /* a bad one; NULL to list the valid */
};

static int find_choice(const char *choices, const char *value)
{
    for (int index = 0; *choices; index++) {
        const size_t length = strcspn(choices, "|");
        if (strlen(value) == length && strncasecmp(choices, value, length) == 0)
            return index;
        choices += length + (choices[length] == '|');
    }
    return -1;
}

static bool read_choice(const struct setting *setting, const char *value, void *field)
{
    const int index = find_choice(setting->values, value);
    if (index >= 0)
        *(int *)field = index;
    return index >= 0;
}

static void show_choice(const struct setting *setting, const void *field, struct text *text)
{
    const char *choice = setting->values;
    for (int skip = *(const int *)field; skip > 0; skip--)
        choice += strcspn(choice, "|") + 1;
    text_add(text, "%.*s", (int)strcspn(choice, "|"), choice);
}

/* Not strtod, which follows the program's locale and takes "nan" and "0x10". */
static bool read_duration(const struct setting *setting, const char *value, void *field)
{
    static const double units[] = {1, 1, 60, 3600, 0.001};
    (void)setting;
    double number = 0;
    double scale = 1;
    int digits = 0;
    for (bool fraction = false; isdigit((unsigned char)*value) || (*value == '.' && !fraction);
         value++) {
        if (*value == '.') {
            fraction = true;
            continue;
        }
        number = number * 10 + (*value - '0');
        scale *= fraction ? 10 : 1;
        digits++;
    }
    const int unit = find_choice("|s|m|h|ms", value + strspn(value, SPACES));
    if (digits == 0 || digits > 15 || unit < 0)
        return false;
    *(double *)field = number * units[unit] / scale;
    return true;
}

static void show_duration(const struct setting *setting, const void *field, struct text *text)
{
    (void)setting;
    text_add(text, "%g", *(const double *)field);
}

static bool is_gpu_id(const char *id, size_t length)
{
    if (strncasecmp(id, "GPU-", 4) == 0 || strncasecmp(id, "MIG-", 4) == 0)
        return length > 4;
    return length > 0 && strspn(id, "0123456789") >= length;
}

static bool read_gpus(const struct setting *setting, const char *value, void *field)
{
    (void)setting;
    struct gpu_choice choice = {.mode = find_choice("all|current|none", value)};
    struct text list = TEXT_OVER(choice.list);
    while (choice.mode < 0) {
        value += strspn(value, SPACES);
        const size_t length = strcspn(value, "," SPACES);
        if (!is_gpu_id(value, length))
            return false;
        text_add(&list, "%s%.*s", list.length ? "," : "", (int)length, value);
        value += length + strspn(value + length, SPACES);
        if (*value == '\0')
            choice.mode = GPUS_LISTED;
        else if (*value++ != ',')
            return false;
    }
    *(struct gpu_choice *)field = choice;
    return true;
}

static void show_gpus(const struct setting *setting, const void *field, struct text *text)
{
    const struct gpu_choice *choice = field;
    if (choice->mode == GPUS_LISTED)
        text_add(text, "%s", choice->list);
    else
        show_choice(setting, &choice->mode, text);
}

static bool read_name(const struct setting *setting, const char *value, void *field)
{
    (void)setting;
    const size_t length = strlen(value);
    if (length == 0 || length >= NAME_CAPACITY || strcspn(value, SPACES) < length)
        return false;
    strncpy(field, value, NAME_CAPACITY);
    return true;
}

static void show_name(const struct setting *setting, const void *field, struct text *text)
{
    (void)setting;
    text_add(text, "%s", (const char *)field);
}

static bool read_profile(const struct setting *setting, const char *value, void *field)
{
    (void)setting;
    const char *extension = strrchr(value, '.');
    const bool is_none = find_choice("none", value) == 0;
    if (!is_none && (!extension || find_choice(".html|.json", extension) < 0))
        return false;
    snprintf(field, PATH_CAPACITY, "%s", is_none ? "" : value);
    return true;
}

static void show_profile(const struct setting *setting, const void *field, struct text *text)
{
    text_add(text, "%s", *(const char *)field ? (const char *)field : setting->preset);
}

static bool read_thresholds(const struct setting *setting, const char *value, void *field)
{
    (void)setting;
    char unused[1];
    struct text problem = TEXT_OVER(unused);
    return thresholds_read(field, value, &problem);
}

static void show_thresholds(const struct setting *setting, const void *field, struct text *text)
{
    (void)setting;
    thresholds_show(field, text);
}

static void explain_thresholds(const char *value, struct text *text)
{
    struct thresholds unused = {0};
    thresholds_read(&unused, value, text);
}

static const struct setting_form choice = {read_choice, show_choice, NULL};
static const struct setting_form duration = {read_duration, show_duration, NULL};
static const struct setting_form gpus = {read_gpus, show_gpus, NULL};
static const struct setting_form name = {read_name, show_name, NULL};
static const struct setting_form profile = {read_profile, show_profile, NULL};
static const struct setting_form thresholds = {read_thresholds, show_thresholds,
                                               explain_thresholds};

#define DURATIONS "seconds|90s|10m|2h|0 for never"
#define SETTING(key, preset, values, form, scope, shared, help)        \
    {                                                                  \
#key, preset, values, &(form), offsetof(struct settings, key), \
            sizeof((struct settings){0}.key), scope, shared, help      \
    }
const struct setting setting_table[SETTING_COUNT] = {
    SETTING(backend, "auto", "auto|mpi|nccl", choice, SCOPE_GROUP, true,
            "For device buffers: mpi never uses NCCL; nccl fails instead of staging."),
    SETTING(shm, "on", "off|on", choice, SCOPE_GROUP, true,
            "Use shared memory within a node; off gives plain MPI collectives."),
    SETTING(memory, "any", "any|host|device", choice, SCOPE_GROUP, true,
            "A promise about every buffer in the group, which saves a check per call."),
    SETTING(gpus, "all", "all|current|none|a list such as 4,5", gpus, SCOPE_INIT, false,
            "The GPUs to use, by their CUDA_VISIBLE_DEVICES ids; current keeps the program's own "
            "choice."),
    SETTING(bind, "off", "off|gpu", choice, SCOPE_INIT, false,
            "Narrow the rank's cpuset to the cores near its GPU."),
    SETTING(timeout, "1800", DURATIONS, duration, SCOPE_ANY_TIME, false,
            "End the job when a call has waited this long."),
    SETTING(warn_after, "300", DURATIONS, duration, SCOPE_ANY_TIME, false,
            "Name the late ranks when a call has waited this long."),
    SETTING(check, "node", "node|all|off", choice, SCOPE_GROUP, true,
            "Compare the ranks' calls within each node or across all nodes; off compares little "
            "but sizes."),
    SETTING(errors, "abort", "abort|return", choice, SCOPE_GROUP, false,
            "On an error, report it and end the job, or return its status."),
    SETTING(log, "warn", "error|warn|info|debug", choice, SCOPE_ANY_TIME, false,
            "info adds a start-up summary; debug adds a line per call and NCCL's own log."),
    SETTING(stats, "off", "off|on", choice, SCOPE_GROUP, true,
            "At finalize, print where the time went and which rank was waited for."),
    SETTING(profile, "none", "none|a file that ends in .html or .json", profile, SCOPE_INIT, false,
            "Write the full statistics there, as a page or as data; it implies stats=on."),
    SETTING(name, "world", "one word of up to 63 characters", name, SCOPE_GROUP, false,
            "The group's name, for reports and cohort_group_find; not inherited."),
    SETTING(env, "on", "off|on", choice, SCOPE_INIT, false,
            "off ignores the COHORT_* variables, for a library that embeds cohort."),
    SETTING(launch_check, "on", "off|on", choice, SCOPE_INIT, false,
            "Fail when the launcher started many tasks but MPI sees one; off suits task farms."),
    SETTING(cuda_aware, "auto", "auto|off|on", choice, SCOPE_INIT, false,
            "For unmodified MPI programs: whether MPI takes device buffers; auto asks it."),
    SETTING(thresholds, "default", "default|a list such as tree:4K,carry:0", thresholds,
            SCOPE_GROUP, true, "The sizes at which host calls change their algorithm."),
    SETTING(nccl_start, "eager", "eager|lazy", choice, SCOPE_GROUP, true,
            "Start NCCL when the group is made, or at its first use of device memory."),
    SETTING(nccl_overlap, "auto", "auto|off|on", choice, SCOPE_INIT, false,
            "Let the NCCL calls of different groups overlap; auto follows "
            "NCCL_LAUNCH_ORDER_IMPLICIT."),
};

static const struct setting *find_setting(const char *key, size_t length)
{
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++)
        if (strlen(setting->key) == length && strncasecmp(setting->key, key, length) == 0)
            return setting;
    return NULL;
}

static cohort_status fail_for_key(const char *problem, const char *key, size_t length)
{
    char buffer[256];
    struct text keys = TEXT_OVER(buffer);
    for (size_t i = 0; i < SETTING_COUNT; i++)
        text_add(&keys, "%s%s", i ? ", " : "", setting_table[i].key);
    return FAIL(COHORT_ERR_SETTING, "%s \"%.*s\"; the settings are %s", problem, (int)length, key,
                buffer);
}

/* `label` is the key as the user wrote it. Neither it nor `value` need end with a NUL. */
static cohort_status assign(struct settings *settings, const struct setting *setting,
                            const char *label, size_t label_length, const char *value,
                            size_t length)
{
    while (length > 0 && strchr(SPACES ",;", value[length - 1]))
        length--;
    const size_t indent = min_size(strspn(value, SPACES), length);
    char trimmed[GPU_LIST_CAPACITY];
    snprintf(trimmed, sizeof trimmed, "%.*s", (int)(length - indent), value + indent);
    if (length - indent < sizeof trimmed &&
        setting->form->read(setting, trimmed, (char *)settings + setting->offset))
        return COHORT_OK;

    char buffer[256];
    struct text problem = TEXT_OVER(buffer);
    if (setting->form->explain)
        setting->form->explain(trimmed, &problem);
    if (!problem.length) {
        text_add(&problem, "it can be ");
        for (const char *c = setting->values; *c; c++)
            *c == '|' ? text_add(&problem, ", ") : text_add(&problem, "%c", *c);
    }
    return FAIL(COHORT_ERR_SETTING, "%.*s is \"%s\"; %s", (int)label_length, label, trimmed,
                buffer);
}

/* A value runs up to the word before the next '=', which lets it hold stray spaces. */
static const char *end_of_value(const char *value)
{
    const char *end = strchr(value, '=');
    if (!end)
        return value + strlen(value);
    while (end > value && strchr(SPACES, end[-1]))
        end--;
    while (end > value && !strchr(SPACES ",;", end[-1]))
        end--;
    return end;
}

static cohort_status apply_entry(struct settings *settings, const char **cursor,
                                 enum setting_scope when)
{
    const char *key = *cursor;
    const size_t length = strcspn(key, "=" SPACES);
    const char *equals = key + length + strspn(key + length, SPACES);
    if (*equals != '=') {
        *cursor = equals;
        return fail_for_key("expected key=value at", key, length);
    }
    *cursor = end_of_value(equals + 1);
    const struct setting *setting = find_setting(key, length);
    if (!setting)
        return fail_for_key("unknown setting", key, length);
    if (setting->scope < when)
        return FAIL(COHORT_ERR_SETTING, "%s can only be set %s", setting->key,
                    setting->scope == SCOPE_INIT ? "in cohort_init" : "when a group is made");
    return assign(settings, setting, key, length, equals + 1, (size_t)(*cursor - equals - 1));
}

/* Keeps the first of several errors. */
struct first_error {
    cohort_status status;
    char text[ERROR_CAPACITY];
};

static void note(struct first_error *first, cohort_status status)
{
    if (status == COHORT_OK)
        return;
    if (first->status == COHORT_OK)
        snprintf(first->text, sizeof first->text, "%s", error_text());
    first->status = FAIL(status, "%s", first->text);
}

cohort_status settings_apply(struct settings *settings, const char *text, enum setting_scope when)
{
    struct first_error first = {.status = COHORT_OK};
    while (text && *(text += strspn(text, SPACES ",;")))
        note(&first, apply_entry(settings, &text, when));
    return first.status;
}

/* The setting that an environment entry names, if it starts with the prefix. */
static bool is_our_variable(const char *entry, const struct setting **setting)
{
    const size_t prefix = strlen(PREFIX);
    if (strncasecmp(entry, PREFIX, prefix) != 0 || !strchr(entry, '='))
        return false;
    *setting = find_setting(entry + prefix, strcspn(entry, "=") - prefix);
    return true;
}

static void apply_environment(struct settings *settings, struct first_error *first)
{
    for (char **entry = environ; entry && *entry; entry++) {
        const struct setting *setting = NULL;
        if (!is_our_variable(*entry, &setting) || !setting)
            continue;
        const size_t length = strcspn(*entry, "=");
        const char *value = *entry + length + 1;
        if (value[strspn(value, SPACES)])
            note(first, assign(settings, setting, *entry, length, value, strlen(value)));
    }
}

cohort_status settings_load(struct settings *settings, const char *text)
{
    *settings = (struct settings){0};
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++)
        setting->form->read(setting, setting->preset, (char *)settings + setting->offset);

    /* Either source may turn the variables off, so try them on a copy first. */
    struct settings with_variables = *settings;
    struct first_error first = {.status = COHORT_OK};
    apply_environment(&with_variables, &first);
    note(&first, settings_apply(&with_variables, text, SCOPE_INIT));
    if (with_variables.env) {
        *settings = with_variables;
    } else {
        settings->env = 0;
        first.status = settings_apply(settings, text, SCOPE_INIT);
    }
    settings->stats |= settings->profile[0] != '\0';
    return first.status;
}

void settings_add_value(struct text *text, const struct settings *settings,
                        const struct setting *setting)
{
    setting->form->show(setting, (const char *)settings + setting->offset, text);
}

void settings_warn_of_unknown_variables(const struct settings *settings)
{
    for (char **entry = environ; settings->env && entry && *entry; entry++) {
        const struct setting *setting = NULL;
        if (is_our_variable(*entry, &setting) && !setting)
            log_at(settings->log, LOG_WARN,
                   "%.*s is not a setting; cohort-info --settings lists them",
                   (int)strcspn(*entry, "="), *entry);
    }
}

cohort_status settings_compare(const struct settings *settings, MPI_Comm comm)
{
    struct settings first = *settings;
    TRY_MPI(MPI_Bcast, &first, offsetof(struct settings, gpus), MPI_BYTE, 0, comm);
    cohort_status status = COHORT_OK;
    for (const struct setting *setting = setting_table; setting < setting_table + SETTING_COUNT;
         setting++) {
        if (!setting->shared || memcmp((const char *)settings + setting->offset,
                                       (const char *)&first + setting->offset, setting->bytes) == 0)
            continue;
        char buffer[512];
        struct text text = TEXT_OVER(buffer);
        settings_add_value(&text, settings, setting);
        text_add(&text, ", but rank 0 has %s=", setting->key);
        settings_add_value(&text, &first, setting);
        status =
            FAIL(COHORT_ERR_SETTING, "%s=%s; all ranks must agree on it", setting->key, buffer);
    }
    return error_agree(status, comm);
}
