/* The one parameter of every kernel. The C compiler and nvcc both read this file.
 *
 * A packed buffer is a row of slots, and a slot holds one point of every field. So the points of a
 * neighbour are one block, however many fields there are. */
#pragma once

#include <assert.h>
#include <stdint.h>

#define KERNELS(X) X(PACK, pack) X(UNPACK, unpack) X(COMBINE, combine)

#define KERNEL_ENUMERATOR(NAME, name) KERNEL_##NAME,
enum kernel { KERNELS(KERNEL_ENUMERATOR) KERNEL_COUNT };

enum { FIELDS_PER_LAUNCH = 128 };

enum word_format { WORD_UNSIGNED, WORD_SIGNED, WORD_F16, WORD_BF16, WORD_REAL, WORD_INDEXED };
enum word_op { WORD_SUM, WORD_MIN, WORD_MAX };

/* An element of a job is one word of one point of one field. */
struct kernel_job {
    char *packed;           /* where the first of these fields lies in slot 0 */
    const uint64_t *points; /* the nth is packed in slot n, unless the kernel combines */
    /* The nth point is combined with slots[starts[n]] and on, up to slots[starts[n + 1]]. */
    const uint64_t *starts, *slots;
    uint64_t point_count, slot_bytes;
    uint64_t words;      /* of a point */
    uint32_t word_bytes; /* 1, 2, 4 or 8; 16 for WORD_INDEXED */
    uint32_t format, op; /* of combining */
    uint32_t field_count;
    char *fields[FIELDS_PER_LAUNCH];
};

static_assert(sizeof(struct kernel_job) == 72 + 8 * FIELDS_PER_LAUNCH,
              "both compilers must lay out a job without padding");

#define JOB_ELEMENTS(job) ((job)->point_count * (job)->field_count * (job)->words)
