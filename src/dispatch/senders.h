/* The sparse exchange: each rank sends letters to ranks that do not expect them. Its cost grows
 * with the letters, and only with the logarithm of the group's size. */
#pragma once

#include "core/group.h"

/* Records of `size` bytes, each of which starts with an int: the rank at its other end. */
struct letters {
    size_t size, count;
    struct buffer items;
};
#define LETTERS_OF(type) ((struct letters){.size = sizeof(type)})

cohort_status letters_add(struct letters *letters, const void *letter);

/* As qsort. */
void letters_sort(struct letters *letters, int (*compare)(const void *, const void *));

void letters_free(struct letters *letters);

/* Collective, in a call that the monitor has begun. Replaces this rank's letters with those that
 * were sent to it, by rising sender and then in each sender's order.
 *
 * `status` is this rank's verdict so far. If any rank has failed, all get its error as from
 * error_agree. If the exchange itself fails, it abandons the group. Either way the caller sends
 * nothing more, frees the letters, and hands the status to group_end_together. */
cohort_status senders_exchange(cohort_group *group, cohort_status status, struct letters *letters);
