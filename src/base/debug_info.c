#include "base/debug_info.h"

#include "base/helper_thread.h"
#include "base/library.h"

#include <elf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- libdw, declared here since many machines have the library but not its headers ---- */

typedef struct Dwfl Dwfl;
typedef struct Dwfl_Module Dwfl_Module;
typedef struct Dwarf_Die Dwarf_Die;
typedef struct Dwarf_Line Dwarf_Line;

static struct dwfl_callbacks {
    void (*find_elf)(void), (*find_debuginfo)(void), (*section_address)(void);
    char **debuginfo_path;
} callbacks;

/* clang-format off */
#define LIBDW_FUNCTIONS(X)                                                                        \
    X(Dwfl *, dwfl_begin, const struct dwfl_callbacks *)                                          \
    X(void, dwfl_end, Dwfl *)                                                                     \
    X(Dwfl_Module *, dwfl_report_elf, Dwfl *, const char *, const char *, int, uint64_t, bool)    \
    X(int, dwfl_report_end, Dwfl *, void *, void *)                                               \
    X(const char *, dwfl_module_info, Dwfl_Module *, void *, uint64_t *, void *, void *, void *,  \
      void *, void *)                                                                             \
    X(const char *, dwfl_module_addrinfo, Dwfl_Module *, uint64_t, uint64_t *, Elf64_Sym *,       \
      void *, void *, void *)                                                                     \
    X(Dwarf_Die *, dwfl_module_nextcu, Dwfl_Module *, Dwarf_Die *, uint64_t *)                    \
    X(int, dwarf_haspc, Dwarf_Die *, uint64_t)                                                    \
    X(Dwarf_Line *, dwarf_getsrc_die, Dwarf_Die *, uint64_t)                                      \
    X(const char *, dwarf_linesrc, Dwarf_Line *, void *, void *)                                  \
    X(int, dwarf_lineno, Dwarf_Line *, int *)
/* clang-format on */

static struct {
    bool is_loaded;
#define DECLARE(result, name, ...) result (*(name))(__VA_ARGS__);
    LIBDW_FUNCTIONS(DECLARE)
} libdw;

static void load_libdw(void)
{
    /* Not libdw's standard search for separate debug files, which may ask a server. */
#define SYMBOL(result, name, ...) {#name, (void *)&libdw.name},
    const struct symbol symbols[] = {
        {"dwfl_build_id_find_debuginfo", (void *)&callbacks.find_debuginfo},
        LIBDW_FUNCTIONS(SYMBOL)};
    libdw.is_loaded = library_bind(library_open((const char *const[]){"libdw.so.1"}, 1, NULL),
                                   symbols, COUNT_OF(symbols));
}

/* ---- Looking up ---- */

void debug_info_close(struct debug_info *info)
{
    if (info->session)
        libdw.dwfl_end(info->session);
    *info = (struct debug_info){0};
}

static void open_module(struct debug_info *info, const char *path)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_libdw);
    debug_info_close(info);
    snprintf(info->path, sizeof info->path, "%s", path);
    if (!libdw.is_loaded || !(info->session = libdw.dwfl_begin(&callbacks)))
        return;
    info->module = libdw.dwfl_report_elf(info->session, path, path, -1, 0, false);
    libdw.dwfl_report_end(info->session, NULL, NULL);
}

/* Unit by unit, since Clang leaves out the index that dwfl_module_getsrc needs. */
static void find_line(Dwfl_Module *module, uint64_t address, struct source_location *location)
{
    uint64_t bias = 0;
    Dwarf_Die *unit = libdw.dwfl_module_nextcu(module, NULL, &bias);
    while (unit && libdw.dwarf_haspc(unit, address - bias) <= 0)
        unit = libdw.dwfl_module_nextcu(module, unit, &bias);
    Dwarf_Line *line = unit ? libdw.dwarf_getsrc_die(unit, address - bias) : NULL;
    const char *file = line ? libdw.dwarf_linesrc(line, NULL, NULL) : NULL;
    if (file && libdw.dwarf_lineno(line, &location->line) == 0 && location->line > 0)
        snprintf(location->file, sizeof location->file, "%s", file);
}

static void find_function(Dwfl_Module *module, uint64_t address, struct source_location *location)
{
    Elf64_Sym symbol = {0};
    const char *name = libdw.dwfl_module_addrinfo(module, address, &location->offset_in_function,
                                                  &symbol, NULL, NULL, NULL);
    if (!name || location->offset_in_function >= symbol.st_size)
        return;
    /* A program that has C++ names has loaded the C++ runtime too. */
    char *(*demangle)(const char *name, char *buffer, size_t *length, int *status) = NULL;
    char *readable = strncmp(name, "_Z", 2) == 0 && library_find("__cxa_demangle", &demangle)
                         ? demangle(name, NULL, NULL, NULL)
                         : NULL;
    snprintf(location->function, sizeof location->function, "%s", readable ? readable : name);
    free(readable);
}

void debug_info_locate(struct debug_info *info, const struct code_address *address,
                       struct source_location *location)
{
    *location = (struct source_location){0};
    if (strcmp(info->path, address->module) != 0)
        open_module(info, address->module);
    if (!info->module)
        return;
    uint64_t start = 0;
    libdw.dwfl_module_info(info->module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
    find_line(info->module, start + address->offset, location);
    find_function(info->module, start + address->offset, location);
}

/* ---- Wording ---- */

void text_add_location(struct text *text, const struct code_address *address,
                       const struct source_location *location)
{
    if (location->file[0])
        text_add(text, "%s:%d", basename(location->file), location->line);
    else if (location->function[0])
        text_add(text, "%s+0x%" PRIx64, location->function, location->offset_in_function);
    else if (address->module[0])
        text_add(text, "%s+0x%" PRIx64, basename(address->module), address->offset);
    else
        text_add(text, "other sites");
}

struct lookup {
    struct code_address address;
    struct source_location location;
};

static cohort_status look_up(void *argument)
{
    struct lookup *lookup = argument;
    struct debug_info info = {0};
    debug_info_locate(&info, &lookup->address, &lookup->location);
    debug_info_close(&info);
    return COHORT_OK;
}

void text_add_site(struct text *text, const char *lead, const struct code_address *address)
{
    static const double seconds = 1;
    static _Atomic bool has_given_up; /* so that a report loses that time only once */
    struct lookup *lookup = address->module[0] ? malloc(sizeof *lookup) : NULL;
    if (!lookup)
        return;
    lookup->address = *address;
    const bool tries = !has_given_up, is_done = tries && helper_try(look_up, lookup, seconds);
    has_given_up = !is_done;
    text_add(text, "%s", lead);
    text_add_location(text, address, is_done ? &lookup->location : &(struct source_location){0});
    if (is_done || !tries)
        free(lookup);
} /* NOLINT(clang-analyzer-unix.Malloc): a helper that is not done still uses it. */
