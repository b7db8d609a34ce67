#include "base/settings.h"

#include "base/error.h"
#include "base/log.h"
#include "support/suite.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct settings settings;

static bool refuses(const char *text, const char *value, const char *hint)
{
    return settings_load(&settings, text) == COHORT_ERR_SETTING && strstr(error_text(), value) &&
           strstr(error_text(), hint);
}

static void defaults_are_those_of_the_manual(void)
{
    CU_ASSERT(settings_load(&settings, NULL) == COHORT_OK);
    CU_ASSERT(settings.backend == BACKEND_AUTO && settings.shm && settings.memory == MEMORY_ANY);
    CU_ASSERT(settings.gpus.mode == GPUS_ALL && settings.bind == BIND_OFF && !settings.stats);
    CU_ASSERT(settings.timeout == 1800 && settings.warn_after == 300 && settings.log == LOG_WARN);
    CU_ASSERT(settings.check == CHECK_NODE && settings.errors == ERRORS_ABORT && settings.env);
}

static void durations_take_units(void)
{
    static const struct {
        const char *text;
        double seconds;
    } cases[] = {{"timeout=0", 0},     {"timeout=90s", 90},    {"timeout=10 M", 600},
                 {"timeout=2h", 7200}, {"timeout=1.5m", 90.0}, {"timeout=250ms", 0.25}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CU_ASSERT(settings_load(&settings, cases[i].text) == COHORT_OK &&
                  settings.timeout == cases[i].seconds);
}

static void a_bad_entry_is_named_with_the_valid_ones(void)
{
    CU_ASSERT(refuses("backend=gloo", "\"gloo\"", "auto, mpi, nccl"));
    CU_ASSERT(refuses("bakend=mpi", "\"bakend\"", "backend, shm"));
    CU_ASSERT(refuses("stats", "\"stats\"", "key=value"));
    CU_ASSERT(refuses("shm=off stats", "\"off stats\"", "off, on"));
    CU_ASSERT(refuses("shm= log=info", "shm is \"\"", "off, on"));
    CU_ASSERT(refuses("timeout=-1", "\"-1\"", "90s"));
    CU_ASSERT(refuses("timeout=nan", "\"nan\"", "90s"));
    CU_ASSERT(refuses("timeout=1,5", "\"1,5\"", "90s"));
    CU_ASSERT(refuses("gpus=4,,5", "\"4,,5\"", "4,5"));
    CU_ASSERT(refuses("gpus=4 5", "\"4 5\"", "4,5"));
    CU_ASSERT(refuses("name=a b", "\"a b\"", "one word"));
}

static void thresholds_change_one_by_one_and_are_shown_as_typed(void)
{
    CU_ASSERT(settings_load(&settings, "thresholds=Tree : 4k, carry:0,slice:2M shm=off") ==
              COHORT_OK);
    CU_ASSERT(settings_apply(&settings, "thresholds=link:1000,mapped:3221225472", SCOPE_GROUP) ==
              COHORT_OK);
    const struct thresholds *found = &settings.thresholds;
    CU_ASSERT(found->tree == 4096 && found->carry == 0 && found->slice == 2097152 && !settings.shm);
    CU_ASSERT(found->link == 1000 && found->mapped == 3221225472 && found->pipeline == 8192);
    char buffer[256];
    struct text text = TEXT_OVER(buffer);
    thresholds_show(found, &text);
    CU_ASSERT_STRING_EQUAL(buffer, "tree:4K,mapped:3G,link:1000,carry:0,slice:2M");
    CU_ASSERT(settings_apply(&settings, "thresholds=default", SCOPE_GROUP) == COHORT_OK &&
              found->tree == 1024);
}

static void a_bad_threshold_is_named_and_changes_no_other(void)
{
    CU_ASSERT(refuses("thresholds=carry:0,tre:4K", "no threshold \"tre\"", "tree, pipeline"));
    CU_ASSERT_EQUAL(settings.thresholds.carry, 32768);
    CU_ASSERT(refuses("thresholds=tree:1M", "\"tree:1M\"", "from 16 to 64K"));
    CU_ASSERT(refuses("thresholds=pipeline:0", "pipeline needs", "from 1K to 64K"));
    CU_ASSERT(refuses("thresholds=tree", "tree needs", "colon"));
    CU_ASSERT(refuses("thresholds=carry:-1", "\"carry:-1\"", "from 0 to"));
    CU_ASSERT(refuses("thresholds=slice:99999999999G", "slice needs", "1024G"));
    CU_ASSERT(refuses("thresholds=tree:4KB", "\"tree:4KB\"", "K, M or G"));
    CU_ASSERT(refuses("thresholds=tree:4K slice:1M", "tree needs", "comma"));
}

/* For base.test, as the rows of the manual's table begin. */
static int print_thresholds(void)
{
    for (size_t i = 0; i < THRESHOLD_COUNT; i++) {
        const size_t sizes[] = {threshold_table[i].preset, threshold_table[i].least,
                                threshold_table[i].most};
        char buffer[128];
        struct text text = TEXT_OVER(buffer);
        for (size_t j = 0; j < COUNT_OF(sizes); j++) {
            text_add(&text, j < 2 ? " | " : " to ");
            threshold_add_size(&text, sizes[j]);
        }
        printf("| `%s`%s \n", threshold_table[i].name, buffer);
    }
    return 0;
}

static void the_first_error_is_kept_and_errors_return_still_holds(void)
{
    CU_ASSERT(refuses("shm=maybe check=some errors=return", "\"maybe\"", "off, on"));
    CU_ASSERT(settings.errors == ERRORS_RETURN);
}

static void the_string_beats_the_variables_which_env_off_hides(void)
{
    setenv("COHORT_TIMEOUT", " 5m ", 1);
    setenv("COHORT_CHECK", "ALL", 1);
    setenv("COHORT_LOG", "", 1);
    CU_ASSERT(settings_load(&settings, "timeout=7") == COHORT_OK);
    CU_ASSERT(settings.timeout == 7 && settings.check == CHECK_ALL && settings.log == LOG_WARN);
    setenv("COHORT_LOG", "loud", 1);
    CU_ASSERT(refuses(NULL, "COHORT_LOG is \"loud\"", "error, warn, info, debug"));
    CU_ASSERT(settings_load(&settings, "env=off") == COHORT_OK);
    CU_ASSERT(settings.timeout == 1800 && settings.check == CHECK_NODE);
    unsetenv("COHORT_TIMEOUT");
    unsetenv("COHORT_CHECK");
    unsetenv("COHORT_LOG");
}

static void a_setting_is_refused_once_it_is_too_late(void)
{
    settings_load(&settings, NULL);
    CU_ASSERT(settings_apply(&settings, "shm=off", SCOPE_GROUP) == COHORT_OK && !settings.shm);
    CU_ASSERT(settings_apply(&settings, "gpus=1", SCOPE_GROUP) == COHORT_ERR_SETTING);
    CU_ASSERT(settings_apply(&settings, "shm=on", SCOPE_ANY_TIME) == COHORT_ERR_SETTING);
    CU_ASSERT(!settings.shm && settings.gpus.mode == GPUS_ALL);
}

static void add_spaces(struct text *text, unsigned *seed, int least)
{
    for (int left = least + rand_r(seed) % 3; left > 0; left--)
        text_add(text, "%c", " \t\n"[rand_r(seed) % 3]);
}

static void add_in_any_case(struct text *text, unsigned *seed, const char *word)
{
    add_spaces(text, seed, 0);
    for (; *word; word++)
        text_add(text, "%c", rand_r(seed) % 2 ? toupper(*word) : *word);
    add_spaces(text, seed, 0);
}

static void case_spaces_and_order_do_not_matter(void)
{
    /* A key, a value as typed, and the value as shown. */
    static const char *const entries[][3] = {
        {"backend", "nccl", "nccl"}, {"shm", "off", "off"},     {"memory", "device", "device"},
        {"gpus", "4 , 5", "4,5"},    {"timeout", "2 m", "120"}, {"warn_after", ".5", "0.5"},
        {"check", "off", "off"},     {"log", "debug", "debug"}};
    for (unsigned trial = 0, seed = 1; trial < 2000; trial++) {
        char buffer[512];
        struct text text = TEXT_OVER(buffer);
        const size_t first = (size_t)rand_r(&seed);
        for (size_t i = 0; i < COUNT_OF(entries); i++) {
            const char *const *entry = entries[(first + i) % COUNT_OF(entries)];
            add_in_any_case(&text, &seed, entry[0]);
            text_add(&text, "=");
            add_in_any_case(&text, &seed, entry[1]);
            add_spaces(&text, &seed, 1);
        }
        CU_ASSERT_FATAL(settings_load(&settings, buffer) == COHORT_OK);
        for (size_t i = 0; i < COUNT_OF(entries); i++) {
            const struct setting *setting = setting_table;
            while (strcmp(setting->key, entries[i][0]) != 0)
                setting++;
            text = TEXT_OVER(buffer);
            settings_add_value(&text, &settings, setting);
            CU_ASSERT_STRING_EQUAL(buffer, entries[i][2]);
        }
    }
}

static void any_text_gives_settings_that_can_be_read_back(void)
{
    static const char *const parts[] = {"gpus", "name", "timeout", "shm", "=",    "=",  " ",
                                        ",",    ";",    "on",      "1",   "GPU-", "%n", "\xff"};
    for (unsigned trial = 0, seed = 2; trial < 20000; trial++) {
        char buffer[4096];
        struct text text = TEXT_OVER(buffer);
        for (int left = rand_r(&seed) % 8; left > 0; left--) {
            const char *part = parts[(size_t)rand_r(&seed) % COUNT_OF(parts)];
            for (int copies = rand_r(&seed) % 200 ? 1 : 1100; copies > 0; copies--)
                text_add(&text, "%s", part);
        }
        const cohort_status status = settings_load(&settings, buffer);
        CU_ASSERT(status == COHORT_OK || status == COHORT_ERR_SETTING);

        text = TEXT_OVER(buffer);
        for (size_t i = 0; i < SETTING_COUNT; i++) {
            text_add(&text, " %s=", setting_table[i].key);
            settings_add_value(&text, &settings, &setting_table[i]);
        }
        struct settings again;
        CU_ASSERT(settings_load(&again, buffer) == COHORT_OK && again.shm == settings.shm &&
                  again.timeout == settings.timeout && strcmp(again.name, settings.name) == 0 &&
                  strcmp(again.gpus.list, settings.gpus.list) == 0);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(defaults_are_those_of_the_manual),
                                        TEST(durations_take_units),
                                        TEST(thresholds_change_one_by_one_and_are_shown_as_typed),
                                        TEST(a_bad_threshold_is_named_and_changes_no_other),
                                        TEST(a_bad_entry_is_named_with_the_valid_ones),
                                        TEST(the_first_error_is_kept_and_errors_return_still_holds),
                                        TEST(the_string_beats_the_variables_which_env_off_hides),
                                        TEST(a_setting_is_refused_once_it_is_too_late),
                                        TEST(case_spaces_and_order_do_not_matter),
                                        TEST(any_text_gives_settings_that_can_be_read_back)};
    return argc == 2 && strcmp(argv[1], "--thresholds") == 0 ? print_thresholds()
                                                             : SUITE_RUN(tests, argc, argv);
}
