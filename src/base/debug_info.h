/* Finds the line and the function of a code address, with libdw if that is installed. */
#pragma once

#include "base/code_address.h"
#include "base/text.h"

struct source_location {
    char file[MODULE_PATH_CAPACITY]; /* "" without debug information */
    int line;
    char function[256]; /* "" without a symbol */
    uint64_t offset_in_function;
};

/* Keeps the latest module open, so ask for addresses in the order of their modules. It starts
 * zeroed. */
struct debug_info {
    char path[MODULE_PATH_CAPACITY];
    struct Dwfl *session;
    struct Dwfl_Module *module;
};

void debug_info_locate(struct debug_info *info, const struct code_address *address,
                       struct source_location *location);
void debug_info_close(struct debug_info *info);

/* Adds the best that is known: "halo.c:123", "exchange+0x4f" or "app+0x12a4". */
void text_add_location(struct text *text, const struct code_address *address,
                       const struct source_location *location);

/* For a report: adds `lead` and the location, unless the address is not known. It takes a bounded
 * time, even if a thread that hangs holds the dynamic loader's lock. */
void text_add_site(struct text *text, const char *lead, const struct code_address *address);
