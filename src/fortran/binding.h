/* One communication call on its way from Fortran to the C API. */
#pragma once

#include "base/call_site.h"
#include "base/refusal.h"
#include "base/util.h"
#include "fortran/section.h"

/* Declares and starts to define a function that the module has an interface for. */
#define FORTRAN_ENTRY(result, name, ...)       \
    result cohort_fortran_##name(__VA_ARGS__); \
    result cohort_fortran_##name(__VA_ARGS__)

typedef const CFI_cdesc_t *array; /* type(*), dimension(..) */
typedef void *const *address;     /* type(c_ptr) */

/* type(cohort_request) */
struct fortran_request {
    cohort_request *handle;
    struct temporary *temporaries;
};

/* Each communication call is compiled twice: with the arguments in when_arguments.inc, and under
 * PLANNED with those in plan_arguments.inc. Fortran passes NULL for an absent one. */
#ifdef PLANNED
#define FORTRAN_CALL(name, ...) FORTRAN_ENTRY(void, plan_##name, __VA_ARGS__)
#define WHEN_ARGUMENTS cohort_plan **plan, int *stat
#define WHEN_VALUES NULL, NULL, plan, stat
#else
#define FORTRAN_CALL(name, ...) FORTRAN_ENTRY(void, name, __VA_ARGS__)
#define WHEN_ARGUMENTS struct fortran_request *request, address stream, int *stat
#define WHEN_VALUES request, stream, NULL, stat
#endif
#define SHARED_ARGUMENTS cohort_group *const *group, WHEN_ARGUMENTS

struct binding {
    struct fortran_request *request;
    address stream;
    cohort_plan **plan;
    int *stat;
    int rank;
    size_t size;
    struct temporary *temporaries;
    struct refusal refusal;
};

/* Where the program has made the call that is under way. Settling the call clears it. */
extern HIDDEN _Thread_local const void *binding_site;
#define NOTE_SITE() (binding_site = CALL_SITE())

/* `group` is NULL for a call on a halo or a plan. */
void binding_begin(struct binding *call, cohort_group *const *group,
                   struct fortran_request *request, address stream, cohort_plan **plan, int *stat);
#define BEGIN_ON(call, group) \
    struct binding call;      \
    NOTE_SITE();              \
    binding_begin(&call, group, WHEN_VALUES)
#define BEGIN(call) BEGIN_ON(call, group)

/* The first refusal stands. The functions below stay safe after one, but their results are void. */
PRINTF_LIKE(2) void binding_refuse(struct binding *call, const char *format, ...);

enum access {
    READS = 1,
    WRITES = 2,     /* all of it, unless it also READS */
    SHORT_LIVED = 4 /* it may be the value of an expression, gone when the call returns */
};

/* The section's elements, adjacent in memory for as long as the call needs them. */
void *binding_buffer(struct binding *call, const char *name, const struct section *section,
                     unsigned access);

/* Memory that lasts as long as the call, or NULL after a refusal. */
void *binding_allocate(struct binding *call, size_t bytes);

/* From a scalar of any integer kind. */
size_t binding_count(struct binding *call, const char *name, array count);

/* From an array of any integer kind with an entry for each rank. NULL stays NULL. */
const size_t *binding_counts(struct binding *call, const char *name, array counts);

/* The last argument of the C call, to be made once all the others are ready. */
cohort_when binding_when(struct binding *call);

/* The same for a C call that has no `when`: its first list, or a refusal in its place. */
struct list {
    const void *items;
    ptrdiff_t count;
};
struct list binding_list(const struct binding *call, const void *items, ptrdiff_t count);

/* Takes the C call's status. */
void binding_end(struct binding *call, cohort_status status);

/* Stores the status, or ends the job if it is an error and there is nowhere to store it. */
void cohort_fortran_settle(cohort_status status, int *stat);
