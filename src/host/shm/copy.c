#include "host/shm/copy.h"

#ifdef __x86_64__
#include "base/clock.h"

#include <cpuid.h>
#include <immintrin.h>
#include <stdint.h>

enum { LINE = 64, PAGE = 4096, PREFETCH_AHEAD = 2048, MAX_VOTES = 3 };

/* Copies between trials, while the votes are split and once they agree. A trial's slower half costs
 * as much as a copy or two. With the trial they make a prime, so that trials meet every chunk. */
enum { SHORT_REST = 10, LONG_REST = 126 };

__attribute__((target("avx2,prfchw"))) static void copy_by_vectors(char *to, const char *from,
                                                                   size_t bytes, bool prefetches)
{
    size_t done = -(uintptr_t)to % LINE;
    memcpy(to, from, LINE);
    for (; done + LINE <= bytes; done += LINE) {
        /* Not past the end, where a peer may be writing. */
        if (prefetches && done + PREFETCH_AHEAD < bytes) {
            __builtin_prefetch(from + done + PREFETCH_AHEAD);
            __builtin_prefetch(to + done + PREFETCH_AHEAD, 1);
        }
        const __m256i low = _mm256_loadu_si256((const void *)(from + done));
        const __m256i high = _mm256_loadu_si256((const void *)(from + done + sizeof low));
        _mm256_store_si256((void *)(to + done), low);
        _mm256_store_si256((void *)(to + done + sizeof low), high);
    }
    memcpy(to + bytes - LINE, from + bytes - LINE, LINE);
    _mm256_zeroupper(); /* GCC does so by itself only from -O2 on */
}

static void copy_through_caches(char *to, const char *from, size_t bytes, bool prefetches)
{
    /* memcpy waits for each line that another core holds. On AMD's processors it can also be ten
     * times slower when the target lies a few bytes further into its page than the source, which
     * is just where malloc puts large buffers. */
    if (__builtin_cpu_supports("avx2"))
        copy_by_vectors(to, from, bytes, prefetches);
    else
        memcpy(to, from, bytes);
}

/* From Zen 5 on, the string instruction moves data between cores faster than vectors do, and
 * faster than streaming does even where the cores are distant. */
static bool has_fast_string_copy;

/* Once, since cpuid is slow in a virtual machine. */
__attribute__((constructor)) static void identify_processor(void)
{
    enum { ZEN_5_FAMILY = 0x1a };
    unsigned version = 0, unused = 0;
    __get_cpuid(1, &version, &unused, &unused, &unused);
    const unsigned family = (version >> 8 & 0xf) + (version >> 20 & 0xff);
    __builtin_cpu_init();
    has_fast_string_copy = __builtin_cpu_is("amd") && family >= ZEN_5_FAMILY;
}

/* It loses its lead if the target lies less than a line further into its page than the source. */
static bool suits_string_copy(const char *to, const char *from)
{
    const size_t lead = ((uintptr_t)to - (uintptr_t)from) % PAGE;
    return has_fast_string_copy && (lead == 0 || lead >= LINE);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the instruction writes there. */
static void copy_as_string(char *to, const char *from, size_t bytes)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes) : : "memory");
}

void copy_large(char *to, const char *from, size_t bytes)
{
    /* An EPYC reads from a distant core a sixth faster if it is left to prefetch by itself. */
    const bool prefetches = !__builtin_cpu_is("amd");
    if (suits_string_copy(to, from))
        copy_as_string(to, from, bytes);
    else
        copy_through_caches(to, from, bytes, prefetches);
}

void copy_streaming(char *to, const char *from, size_t bytes)
{
    const size_t head = -(uintptr_t)to % LINE;
    const size_t end = bytes - (bytes - head) % LINE;
    memcpy(to, from, head);
    for (size_t line = head; line < end; line += LINE)
#pragma GCC unroll 4
        for (size_t part = 0; part < LINE; part += sizeof(__m128i))
            _mm_stream_si128((void *)(to + line + part),
                             _mm_loadu_si128((const void *)(from + line + part)));
    memcpy(to + end, from + end, bytes - end);
    /* A release store alone does not order these. */
    _mm_sfence();
}

/* The seconds that streaming must save the writer, since it slows the reader. Between cores that
 * share a cache it loses overall, yet can seem to save 0.1 ns a byte. On an EPYC that is only the
 * trial's fixed cost, while between distant cores it wins from a saving of 0.09 ns a byte. */
static double least_saving(size_t bytes)
{
    return __builtin_cpu_is("amd") ? 100e-9 + 0.06e-9 * (double)bytes : 0.2e-9 * (double)bytes;
}

/* Copies one half each way, and votes for the faster. */
static void copy_on_trial(struct copy_tuner *tuner, char *to, const char *from, size_t bytes)
{
    const size_t half = bytes / 2;
    const double start = clock_seconds();
    copy_through_caches(to, from, half, true);
    _mm_mfence();
    const double middle = clock_seconds();
    copy_streaming(to + half, from + half, bytes - half);
    const double saving = (middle - start) - (clock_seconds() - middle);
    const bool streaming_won = saving > least_saving(half);
    const int votes = tuner->votes_for_streaming + (streaming_won ? 1 : -1);
    const bool is_settled = votes < 0 || votes > MAX_VOTES;
    tuner->votes_for_streaming = is_settled ? tuner->votes_for_streaming : votes;
    tuner->rest = is_settled ? LONG_REST : SHORT_REST;
}

static bool streams(const struct copy_tuner *tuner)
{
    return 2 * tuner->votes_for_streaming > MAX_VOTES;
}

void copy_large_for_peers(struct copy_tuner *tuner, char *to, const char *from, size_t bytes)
{
    if (--tuner->rest < 0)
        copy_on_trial(tuner, to, from, bytes);
    else if (suits_string_copy(to, from))
        copy_as_string(to, from, bytes);
    else if (streams(tuner))
        copy_streaming(to, from, bytes);
    else
        copy_through_caches(to, from, bytes, true);
}

bool copy_can_be_skipped(struct copy_tuner *tuner, size_t bytes)
{
    if (bytes < COPY_LARGE || streams(tuner) || tuner->rest == 0)
        return false;
    tuner->rest--;
    return true;
}

#else

void copy_streaming(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void copy_large(char *to, const char *from, size_t bytes)
{
    memcpy(to, from, bytes);
}

void copy_large_for_peers(struct copy_tuner *tuner, char *to, const char *from, size_t bytes)
{
    (void)tuner;
    memcpy(to, from, bytes);
}

bool copy_can_be_skipped(struct copy_tuner *tuner, size_t bytes)
{
    (void)tuner, (void)bytes;
    return false;
}

#endif
