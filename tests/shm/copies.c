#include "host/shm/copy.h"
#include "support/suite.h"

#include <stdbool.h>

enum { PAGE = 4096, MARGIN = 128, LONGEST = COPY_LARGE + 130, GUARD = 0xee };

static void every_way_copies_exactly_its_bytes_at_any_alignment(void)
{
    /* The way also depends on how far into their pages the two lie. */
    static _Alignas(PAGE) unsigned char from[LONGEST + MARGIN];
    static _Alignas(PAGE) unsigned char to[LONGEST + 2 * MARGIN];
    for (size_t i = 0; i < sizeof from; i++)
        from[i] = (unsigned char)(i % 223);

    /* Most copies follow the votes, which are put back each time; some are trials. */
    struct copy_tuner tuner = {0};
    for (size_t bytes = COPY_LARGE - 1; bytes < LONGEST; bytes++) {
        for (size_t start = 0; start < MARGIN; start++) {
            tuner.votes_for_streaming = start < MARGIN / 2 ? 0 : 3;
            memset(to, GUARD, sizeof to);
            copy_for_peers(&tuner, to + start, from + bytes % 64, bytes);
            bool is_right = memcmp(to + start, from + bytes % 64, bytes) == 0;
            for (size_t i = 0; i < sizeof to; i++)
                is_right = is_right && ((i >= start && i < start + bytes) || to[i] == GUARD);
            CU_ASSERT_FATAL(is_right);
        }
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(every_way_copies_exactly_its_bytes_at_any_alignment)};
    return SUITE_RUN(tests, argc, argv);
}
