/* The C entry points. Each notes its caller and goes on in entry_NAME, as the Fortran ones do. */
#include "pmpi/collectives.h"
#include "pmpi/completion.h"
#include "pmpi/entry/arguments.h"
#include "pmpi/messages.h"
#include "pmpi/observed.h"
#include "pmpi/profilers.h"

#include <string.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): each MPI has its own names. */

int MPI_Init(int *argc, char ***argv)
{
    return layer_start(PMPI_Init(argc, argv));
}

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided)
{
    return layer_start(PMPI_Init_thread(argc, argv, required, provided));
}

/* It is here for the request of a program's own copy of the library. */
int MPI_Pcontrol(const int level, ...)
{
    if (level != PROFILE_REQUEST)
        return PMPI_Pcontrol(level);
    va_list arguments;
    va_start(arguments, level);
    const char *version = va_arg(arguments, const char *);
    const size_t size = va_arg(arguments, size_t);
    if (strcmp(version, PACKAGE_VERSION) == 0 && size == sizeof *layer.profile)
        *va_arg(arguments, struct profile **) = layer.profile;
    va_end(arguments);
    return MPI_SUCCESS;
}

/* Runs `body` if the layer `is_needed`, and else goes straight to MPI. */
#define ENTRY(name, is_needed, body, ...)                                    \
    __typeof__(PMPI_##name) entry_##name;                                    \
    int MPI_##name(LIST(PARAMETER, __VA_ARGS__))                             \
    {                                                                        \
        activity_own()->caller = CALL_SITE();                                \
        return entry_##name(LIST(NAME, __VA_ARGS__));                        \
    }                                                                        \
    __attribute__((noinline)) int entry_##name(LIST(PARAMETER, __VA_ARGS__)) \
    {                                                                        \
        if (UNLIKELY(!(is_needed)))                                          \
            return PMPI_##name(LIST(NAME, __VA_ARGS__));                     \
        body                                                                 \
    }

/* Declares `call`, which points at a struct with the arguments. */
#define DESCRIBE(tag, name, ...)                    \
    struct tag described, *const call = &described; \
    tag##_clear(call);                              \
    call->function = &function_##name;              \
    JOINED(TO_CALL, __VA_ARGS__)

#define DEFINE_FUNCTION(name, label, kind, traits, forward) \
    static const struct mpi_function function_##name = {label, kind, traits, forward};

/* For a call that may reach MPI with other buffers than it was given. */
#define DEFINE_FORWARDED(name, label, kind, traits, ...)          \
    static inline int forward_##name(const struct mpi_call *call) \
    {                                                             \
        return PMPI_##name(LIST(FROM_CALL, __VA_ARGS__));         \
    }                                                             \
    DEFINE_FUNCTION(name, label, kind, traits, forward_##name)

/* ---- The paths ---- */

static ALWAYS_INLINE bool is_running_or_warns(void)
{
    if (UNLIKELY(!layer.is_running))
        profilers_warn_if_layer_is_off();
    return layer.is_running;
}

/* clang-format off */
#define COLLECTIVE_PATH(name, label, kind, traits, ...)                                          \
    DEFINE_FORWARDED(name, label, kind, traits, __VA_ARGS__)                                     \
    ENTRY(name, is_running_or_warns(),                                                           \
          DESCRIBE(mpi_call, name, __VA_ARGS__) return collective_run(call);, __VA_ARGS__)

/* The slow way is a function of its own, so that the quick one keeps its struct in registers. */
#define MESSAGE_PATH(name, label, kind, traits, ...)                                             \
    DEFINE_FORWARDED(name, label, kind, traits, __VA_ARGS__)                                     \
    __attribute__((noinline)) static int slowly_##name(LIST(PARAMETER, __VA_ARGS__))             \
    {                                                                                            \
        DESCRIBE(mpi_call, name, __VA_ARGS__) return message_run_slowly(call);                   \
    }                                                                                            \
    ENTRY(name, layer.sees_messages,                                                             \
          DESCRIBE(mpi_call, name, __VA_ARGS__)                                                  \
          if (UNLIKELY(!message_is_quick(call)))                                                 \
              return slowly_##name(LIST(NAME, __VA_ARGS__));                                     \
          return MESSAGE_RUN(&first_activity, call, PMPI_##name(LIST(NAME, __VA_ARGS__)));,      \
          __VA_ARGS__)

#define LOCAL_PATH(name, label, kind, traits, ...)                                               \
    DEFINE_FORWARDED(name, label, kind, traits, __VA_ARGS__)                                     \
    ENTRY(name, layer.stages,                                                                    \
          DESCRIBE(mpi_call, name, __VA_ARGS__) return staging_forward(call);, __VA_ARGS__)

#define PROBE_PATH(name, label, kind, traits, ...)                                               \
    DEFINE_FUNCTION(name, label, kind, traits, NULL)                                             \
    ENTRY(name, layer.sees_messages,                                                             \
          DESCRIBE(mpi_call, name, __VA_ARGS__) return message_probe(call);, __VA_ARGS__)

#define COMPLETION_PATH(name, label, quorum, traits, ...)                                        \
    DEFINE_FUNCTION(name, label, CALL_NONE, traits, NULL)                                        \
    ENTRY(name, layer.sees_messages,                                                             \
          DESCRIBE(completion, name, __VA_ARGS__) return completion_run(QUORUM_##quorum, call);, \
          __VA_ARGS__)

#define OWN_PATH(name, label, function, traits, ...)                                             \
    ENTRY(name, layer.is_running, return function(LIST(NAME, __VA_ARGS__));, __VA_ARGS__)

#define OBSERVED_PATH(name, label, kind, traits, ...)                                            \
    DEFINE_FUNCTION(name, label, kind, traits, NULL)                                             \
    ENTRY(name, layer.is_running,                                                                \
          DESCRIBE(observed_call, name, __VA_ARGS__)                                             \
          observed_begin(call);                                                                  \
          return observed_end(call, PMPI_##name(LIST(NAME, __VA_ARGS__)));, __VA_ARGS__)
/* clang-format on */

/* ---- The table, and once more for the forms with large counts ---- */

#define COUNT_TYPE int
#define DISPLACEMENT_TYPE int
#define FUNCTION(name, lower, upper, path, ...) path(name, "MPI_" #name, __VA_ARGS__)
#define WITH_ADDRESS FUNCTION
#define WITH_COUNTS FUNCTION
#define ONLY_IN_C(...) __VA_ARGS__
#include "pmpi/entry/functions.h"

#if MPI_VERSION >= 4
#undef COUNT_TYPE
#undef DISPLACEMENT_TYPE
#undef FUNCTION
#undef WITH_COUNTS
#define COUNT_TYPE MPI_Count
#define DISPLACEMENT_TYPE MPI_Aint
#define FUNCTION(...)
#define WITH_COUNTS(name, lower, upper, path, kind, traits, ...) \
    path(name##_c, "MPI_" #name, kind, (traits) | LARGE_COUNTS, __VA_ARGS__)
#include "pmpi/entry/functions.h"
#endif

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
