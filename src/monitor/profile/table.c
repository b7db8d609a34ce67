#include "monitor/profile/table.h"

#include <math.h>
#include <stdio.h>

/* Past the first limit new calls lose their site, and past the second their name too. */
enum { MAX_WITH_SITE = TABLE_SIZE * 3 / 4, MAX_USED = TABLE_SIZE * 15 / 16 };

void tally_add(struct tally *sum, const struct tally *more)
{
    sum->fastest = sum->calls > 0 ? fmin(sum->fastest, more->fastest) : more->fastest;
    sum->calls += more->calls;
    sum->bytes += more->bytes;
    sum->seconds += more->seconds;
    sum->slow_calls += more->slow_calls;
    sum->slow_seconds += more->slow_seconds;
}

static struct table_entry *fill(struct table_entry *entry, const void *site, const char *name,
                                struct call_variant variant)
{
    *entry = (struct table_entry){site, name, .class.variant = variant, .tally.fastest = INFINITY};
    snprintf(entry->class.name, sizeof entry->class.name, "%s", name);
    return entry;
}

struct table_entry *table_add(struct table *table, struct table_entry *free_entry,
                              const struct timed_call *call, struct call_variant variant)
{
    if (call->site && table->used >= MAX_WITH_SITE) {
        struct timed_call anywhere = *call;
        anywhere.site = NULL;
        return table_find(table, &anywhere);
    }
    if (table->used < MAX_USED) {
        table->used++;
        return fill(free_entry, call->site, call->name, variant);
    }
    struct table_entry *rest = &table->entries[TABLE_SIZE];
    return rest->name ? rest
                      : fill(rest, NULL, "others", (struct call_variant){.traits = MAY_BE_SLOW});
}
