/* Handles, counts of objects and calls, and the report at exit. */
#include "gpusim/cuda/process.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *const kind_names[KIND_COUNT] = {
    "allocation", "stream", "event",  "graph",        "executable", "communicator",
    "group",      "module", "kernel", "registration", "built-in"};
static long live[KIND_COUNT];

/* A handle is a serial number above an index into this table. */
enum { INDEX_BITS = 24 };
static struct entry {
    uintptr_t handle;
    enum kind kind;
    void *object;
    size_t next_free;
} * entries;
static size_t entry_count, first_free = SIZE_MAX;

static struct {
    const char *function;
    long count;
} calls[256];
static size_t call_count;
static _Thread_local const char *current_call = "a stream";
static pid_t owner;

void sim_tally(enum kind kind, int change)
{
    live[kind] += change;
}

void *sim_handle_new(enum kind kind, void *object)
{
    static uintptr_t serial;
    size_t index = first_free;
    if (index == SIZE_MAX) {
        entries = sim_grow(entries, entry_count, sizeof *entries);
        index = entry_count++;
    } else {
        first_free = entries[index].next_free;
    }
    entries[index] = (struct entry){++serial << INDEX_BITS | index, kind, object, 0};
    live[kind]++;
    void *handle = NULL;
    memcpy(&handle, &entries[index].handle, sizeof handle);
    return handle;
}

static size_t index_of(const void *handle)
{
    return (uintptr_t)handle & ((1U << INDEX_BITS) - 1);
}

void *sim_handle_object(enum kind kind, const void *handle)
{
    const size_t index = index_of(handle);
    if (!handle || index >= entry_count || entries[index].handle != (uintptr_t)handle ||
        entries[index].kind != kind)
        sim_violation("%s was given a freed or unknown %s (%p)", current_call, kind_names[kind],
                      handle);
    return entries[index].object;
}

void sim_handle_free(const void *handle)
{
    struct entry *entry = &entries[index_of(handle)];
    live[entry->kind]--;
    *entry = (struct entry){.next_free = first_free};
    first_free = index_of(handle);
}

void sim_count_call(const char *function)
{
    size_t i = 0;
    while (i < call_count && calls[i].function != function)
        i++;
    if (call_count == 0)
        owner = getpid();
    if (i == call_count)
        calls[call_count++].function = function;
    calls[i].count++;
    current_call = function;
}

const char *sim_current_call(void)
{
    return current_call;
}

long sim_calls(const char *prefix)
{
    LOCKED;
    const size_t length = strcspn(prefix, "$");
    long total = 0;
    for (size_t i = 0; i < call_count; i++) {
        const char *name = calls[i].function;
        if (strncmp(name, prefix, length) == 0 && (!prefix[length] || !name[length]))
            total += calls[i].count;
    }
    return total;
}

long sim_live(const char *kind)
{
    LOCKED;
    long total = 0;
    for (int i = 0; i < KIND_BUILT_IN; i++)
        if (!*kind || strcmp(kind, kind_names[i]) == 0)
            total += live[i];
    return total;
}

__attribute__((destructor)) static void report(void)
{
    /* A forked child has only a copy of the ledger, and perhaps of a held lock. */
    if (owner != getpid())
        return;
    LOCKED;
    for (size_t i = 0; i < call_count && sim_number("GPUSIM_COUNT_CALLS", 0); i++)
        sim_say("calls %s %ld", calls[i].function, calls[i].count);
    bool leaked = false;
    for (int i = 0; i < KIND_BUILT_IN && sim_number("GPUSIM_CHECK_LEAKS", 0); i++) {
        if (live[i])
            sim_say("leaked %ld %s%s", live[i], kind_names[i], live[i] == 1 ? "" : "s");
        leaked |= live[i] != 0;
    }
    if (leaked) {
        fflush(NULL);
        _exit(VIOLATION_STATUS);
    }
}
