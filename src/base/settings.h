/* One table drives the settings string, the COHORT_* variables and their documentation. */
#pragma once

#include "base/text.h"
#include "base/thresholds.h"
#include "cohort.h"

/* Each enum follows the order of its choices in the table. */
enum { BACKEND_AUTO, BACKEND_MPI, BACKEND_NCCL };
enum { MEMORY_ANY, MEMORY_HOST, MEMORY_DEVICE };
enum { GPUS_ALL, GPUS_CURRENT, GPUS_NONE, GPUS_LISTED };
enum { BIND_OFF, BIND_GPU };
enum { CHECK_NODE, CHECK_ALL, CHECK_OFF };
enum { ERRORS_ABORT, ERRORS_RETURN };
enum { NCCL_START_EAGER, NCCL_START_LAZY };
enum { NCCL_OVERLAP_AUTO, NCCL_OVERLAP_OFF, NCCL_OVERLAP_ON };
enum { CUDA_AWARE_AUTO, CUDA_AWARE_OFF, CUDA_AWARE_ON };

enum { NAME_CAPACITY = 64, GPU_LIST_CAPACITY = 1024, PATH_CAPACITY = 1024 };

struct gpu_choice {
    int mode;
    char list[GPU_LIST_CAPACITY]; /* GPUS_LISTED: ids joined by commas, none empty, no spaces */
};

struct settings {
    int backend, memory, bind, check, errors, cuda_aware, nccl_start, nccl_overlap;
    int log;                           /* an enum log_level */
    int shm, stats, env, launch_check; /* 0 or 1 */
    double timeout, warn_after;        /* seconds; 0 is never */
    struct thresholds thresholds;
    struct gpu_choice gpus;
    char name[NAME_CAPACITY];
    char profile[PATH_CAPACITY]; /* "" for none; any other sets `stats` */
};

/* The latest point at which a setting can be given. */
enum setting_scope { SCOPE_INIT, SCOPE_GROUP, SCOPE_ANY_TIME };

struct setting_form;
struct setting {
    const char *key;
    const char *preset;
    const char *values; /* "a|b|c" */
    const struct setting_form *form;
    size_t offset, bytes;
    enum setting_scope scope;
    bool shared; /* all ranks of a group must agree; it lies ahead of `gpus` */
    const char *help;
};
enum { SETTING_COUNT = 19 };
extern const struct setting setting_table[SETTING_COUNT];

/* Defaults, then COHORT_* unless env=off, then `text`, which may be NULL. After an error every
 * valid entry has still been applied, so that `errors=return` holds. */
cohort_status settings_load(struct settings *settings, const char *text);

/* Applies `text` over `settings` at the point `when`. Errors are as for settings_load. */
cohort_status settings_apply(struct settings *settings, const char *text, enum setting_scope when);

void settings_add_value(struct text *text, const struct settings *settings,
                        const struct setting *setting);

/* Warns of COHORT_* variables that name no setting. */
void settings_warn_of_unknown_variables(const struct settings *settings);

/* Collective: an error on every rank unless they agree on the shared settings. */
cohort_status settings_compare(const struct settings *settings, MPI_Comm comm);
