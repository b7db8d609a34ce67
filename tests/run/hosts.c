/* Node lists and host files. The property tests write a random list out in two ways, as the
 * parser's input and as the plain names that it stands for. */
#include "tools/run/hosts.h"

#include "base/error.h"
#include "base/text.h"
#include "support/suite.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 400, TEXT_CAPACITY = 1 << 16 };
#define PATH "hostfile"
#define PICK(array) ((array)[below((int)COUNT_OF(array))])

static unsigned short seed[3] = {2, 7, 1};

static int below(int limit)
{
    return (int)(nrand48(seed) % limit);
}

/* "a b:4 c*2" for hosts without a count, with one, and named twice; or the error. Frees them. */
static const char *spelled(cohort_status status, struct hosts *hosts)
{
    static char buffer[TEXT_CAPACITY];
    struct text text = TEXT_OVER(buffer);
    for (const struct listed_host *host = hosts->at; host && host < hosts->at + hosts->count;
         host++) {
        text_add(&text, "%s", host->name);
        if (host->limited || host->slots > 1)
            text_add(&text, "%c%d", host->limited ? ':' : '*', host->slots);
        text_add(&text, " ");
    }
    hosts_free(hosts);
    return status == COHORT_OK ? buffer : error_text();
}

static const char *from_list(const char *list)
{
    struct hosts hosts = {0};
    return spelled(hosts_add_list(&hosts, list), &hosts);
}

static const char *from_path(const char *path)
{
    struct hosts hosts = {0};
    return spelled(hosts_add_file(&hosts, path), &hosts);
}

static const char *from_bytes(const char *bytes, size_t size)
{
    remove(PATH); /* overwriting would wait for the disk */
    FILE *file = fopen(PATH, "w");
    CU_ASSERT_PTR_NOT_NULL_FATAL(file);
    fwrite(bytes, 1, size, file);
    fclose(file);
    return from_path(PATH);
}

static const char *from_file(const char *text)
{
    return from_bytes(text, strlen(text));
}

static void expect(const char *input, const char *got, const char *wanted)
{
    if (strcmp(got, wanted) != 0)
        fprintf(stderr, "input:  %s\ngot:    %s\nwanted: %s\n", input, got, wanted);
    CU_ASSERT_STRING_EQUAL(got, wanted);
}

struct example {
    const char *input, *wanted;
};

static void node_lists_expand_or_name_their_fault(void)
{
    static const struct example examples[] = {
        {"gpu-a-[008-011],head", "gpu-a-008 gpu-a-009 gpu-a-010 gpu-a-011 head "},
        {"r[1-2]n[01-02]", "r1n01 r1n02 r2n01 r2n02 "},
        {"n[9-10,3]-ib.x", "n9-ib.x n10-ib.x n3-ib.x "},
        {"10.0.0.[1-2]", "10.0.0.1 10.0.0.2 "},
        {"n[2147483647]", "n2147483647 "},
        {" b, a ,,B,", "b*2 a "},
        {"n[1-2]:4,me@c", "n1:4 n2:4 me@c "},
        {",", "\",\" names no host"},
        {"a,n[1-3", "\"n[1-3\" has a [ without its ]"},
        {"n1]", "\"n1]\" is not a host name"},
        {"n[3-1]", "\"n[3-1]\" has a bad range; write it as in node[01-04,07]"},
        {"n[]", "\"n[]\" has a bad range; write it as in node[01-04,07]"},
        {"n[1,]", "\"n[1,]\" has a bad range; write it as in node[01-04,07]"},
        {"n[1-9999999999]", "\"n[1-9999999999]\" has a bad range; write it as in node[01-04,07]"},
        {"n[0-99999999]", "\"n[0-99999999]\" names too many hosts"},
        {"a:0", "\"a:0\" needs a slot count of 1 or more after its colon"},
        {"a:4x", "\"a:4x\" needs a slot count of 1 or more after its colon"},
        {"a:4:core", "\"a:4:core\" has \":core\" after its slot count; write only HOST:4, and give "
                     "any binding to the launcher"},
        {"fd00:1::2", "\"fd00:1::2\" is an IPv6 address; give the host's name instead"},
        {"a:2147483647,a", "a has more than 2147483647 slots"},
        {"a,4", "\"4\" is not a host name; give a count as HOST:4"},
        {"-oops", "\"-oops\" is not a host name"},
        {"a;b", "\"a;b\" is not a host name"}};
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++)
        expect(each->input, from_list(each->input), each->wanted);
}

struct bracket {
    int count;
    char numbers[16][8];
};

static struct bracket add_random_bracket(struct text *list)
{
    static const int starts[] = {0, 7, 96, 995};
    struct bracket bracket = {0};
    const int width = below(5);
    int number = PICK(starts);
    for (int ranges = 1 + below(3), i = 0; i < ranges; i++, number += below(3)) {
        const int length = 1 + below(4);
        text_add(list, "%c%0*d", i ? ',' : '[', width, number);
        if (length > 1)
            text_add(list, "-%0*d", width, number + length - 1);
        for (int j = 0; j < length; j++)
            snprintf(bracket.numbers[bracket.count++], sizeof *bracket.numbers, "%0*d", width,
                     number++ % 10000);
    }
    text_add(list, "]");
    return bracket;
}

static void random_node_lists_give_their_names_in_order(void)
{
    static const char *const suffixes[] = {"", "-ib", ".cluster.example"};
    for (int trial = 0; trial < TRIALS; trial++) {
        char input[1024];
        char wanted[TEXT_CAPACITY];
        struct text list = TEXT_OVER(input);
        struct text names = TEXT_OVER(wanted);
        for (int entry = 1 + below(4); entry > 0; entry--) {
            const struct bracket none = {.count = 1};
            const char *suffix = PICK(suffixes);
            text_add(&list, "%sr%d-", list.length ? "," : "", entry);
            const struct bracket rack = below(2) ? add_random_bracket(&list) : none;
            text_add(&list, "n");
            const struct bracket node = below(4) ? add_random_bracket(&list) : none;
            text_add(&list, "%s", suffix);
            for (int i = 0; i < rack.count * node.count; i++)
                text_add(&names, "r%d-%sn%s%s ", entry, rack.numbers[i / node.count],
                         node.numbers[i % node.count], suffix);
        }
        expect(input, from_list(input), wanted);
    }
}

static void host_files_are_read_or_name_the_bad_line(void)
{
    static const struct example examples[] = {
        {"a\nb\na\n", "a*2 b "},
        {"a slots=2\na slots=3", "a:5 "},
        {"a max_slots=3\nb slots=1 max-slots=8", "a:3 b:1 "},
        {"n[1-2]\xC2\xA0slots=2", "n1:2 n2:2 "},
        {"# nothing\n\n", PATH " names no host"},
        {"a\r\n\r\nb 4\r\n", PATH ":3: expected slots=N after the host, not \"4\""},
        {"a slot=4", PATH ":1: expected slots=N after the host, not \"slot=4\""},
        {"a:4 binding=rr",
         PATH ":1: \"binding=rr\" is not supported here; give any binding to the launcher"},
        {"a slots=", PATH ":1: \"slots=\" needs a whole number of 1 or more"},
        {"a slots=0", PATH ":1: \"slots=0\" needs a whole number of 1 or more"},
        {"a slots=2.5", PATH ":1: \"slots=2.5\" needs a whole number of 1 or more"},
        {"a slots=2 slots=3", PATH ":1: slots is given twice"},
        {"a:2 slots=3", PATH ":1: a is given two slot counts; write either HOST:N or HOST slots=N"},
        {"a slots=4 max_slots=2", PATH ":1: slots=4 is more than max_slots=2"},
        {"slots=4", PATH ":1: \"slots=4\" is not a host name"}};
    for (const struct example *each = examples; each < examples + COUNT_OF(examples); each++)
        expect(each->input, from_file(each->input), each->wanted);
    expect("a NUL", from_bytes("a\n\0b\n", 5), PATH " is not a text file");
    expect("a folder", from_path("."), "cannot read .: Is a directory");
    expect("no file", from_path("absent"), "cannot read absent: No such file or directory");
}

/* Returns the number of lines. */
static int add_random_lines(struct text *file, struct text *hosts, const char *newline)
{
    static const char *const blanks[] = {"", " ", "\t", "  \t"};
    static const char *const comments[] = {"", "", "#", " # old slots=9"};
    static const char *const counts[] = {":", " slots=", "\tSLOTS = ", "  max_slots="};
    const int lines = 1 + below(12);
    for (int line = 0; line < lines; line++) {
        text_add(file, "%s", PICK(blanks));
        if (line == lines - 1 || below(3)) {
            const int slots = below(2) * below(200);
            text_add(file, "node%d", line);
            if (slots)
                text_add(file, "%s%d", PICK(counts), slots);
            slots ? text_add(hosts, "node%d:%d ", line, slots) : text_add(hosts, "node%d ", line);
        }
        text_add(file, "%s", PICK(blanks));
        text_add(file, "%s%s", PICK(comments), newline);
    }
    return lines;
}

static const char *from_random_encoding(const char *text)
{
    char bytes[TEXT_CAPACITY] = "";
    const int encoding = below(4);
    if (encoding >= 2) {
        snprintf(bytes, sizeof bytes, "%s%s", encoding == 2 ? "\xEF\xBB\xBF" : "", text);
        return from_file(bytes);
    }
    bytes[encoding] = '\xFF'; /* UTF-16, with the low byte at this place in each pair */
    bytes[!encoding] = '\xFE';
    for (size_t i = 0; text[i]; i++)
        bytes[2 * i + 2 + (size_t)encoding] = text[i];
    return from_bytes(bytes, 2 * strlen(text) + 2);
}

static void random_host_files_read_alike_in_any_style(void)
{
    static const char *const newlines[] = {"\n", "\r\n", "\r"};
    for (int trial = 0; trial < TRIALS; trial++) {
        char input[2048];
        char wanted[1024];
        struct text file = TEXT_OVER(input);
        struct text hosts = TEXT_OVER(wanted);
        const int lines = add_random_lines(&file, &hosts, PICK(newlines));
        expect(input, from_random_encoding(input), wanted);

        text_add(&file, "bad!");
        snprintf(wanted, sizeof wanted, PATH ":%d: \"bad!\" is not a host name", lines + 1);
        expect(input, from_random_encoding(input), wanted);
    }
}

static void noise_gives_an_error_or_only_harmless_names(void)
{
    static const char *const pieces[] = {"a", "n1", "7", "[", "]",  "-", ",", ":",    "[1-2]",
                                         " ", "\n", "#", "$", "\"", "=", ".", "slots"};
    int accepted = 0;
    for (int trial = 0; trial < 20 * TRIALS; trial++) {
        char input[256];
        struct text noise = TEXT_OVER(input);
        for (int count = below(9); count > 0; count--)
            text_add(&noise, "%s", PICK(pieces));
        const char *got = trial % 8 ? from_list(input) : from_file(input);
        if (got == error_text())
            continue;
        accepted++;
        CU_ASSERT(got[0] && got[0] != '-' && !strstr(got, " -") && !strpbrk(got, "[],#$\"=\n"));
    }
    CU_ASSERT(accepted > TRIALS);
}

static void ranks_spread_evenly_within_the_slots(void)
{
    for (int trial = 0; trial < TRIALS; trial++) {
        struct hosts hosts = {0};
        int slots[8];
        int shares[8];
        const int count = 1 + below(8);
        const int ranks = 1 + below(30);
        int room = 0;
        for (int i = 0; i < count; i++) {
            slots[i] = trial % 2 ? 1 + below(8) : 0;
            room += slots[i] ? slots[i] : ranks;
            CU_ASSERT_EQUAL(hosts_add(&hosts, (char[]){(char)('a' + i), '\0'}, slots[i]),
                            COHORT_OK);
        }
        CU_ASSERT_EQUAL(hosts_spread(&hosts, ranks, shares) == COHORT_OK, ranks <= room);
        int total = 0;
        for (int i = 0; i < count && ranks <= room; i++) {
            total += shares[i];
            CU_ASSERT(slots[i] ? shares[i] <= slots[i]
                               : shares[i] == ranks / count + (i < ranks % count));
            for (int j = 0; j < count; j++)
                CU_ASSERT(shares[i] == slots[i] || shares[j] <= shares[i] + (j < i));
        }
        CU_ASSERT(ranks > room || total == ranks);
        hosts_free(&hosts);
    }
}

int main(int argc, char **argv)
{
    static const struct test tests[] = {TEST(node_lists_expand_or_name_their_fault),
                                        TEST(random_node_lists_give_their_names_in_order),
                                        TEST(host_files_are_read_or_name_the_bad_line),
                                        TEST(random_host_files_read_alike_in_any_style),
                                        TEST(noise_gives_an_error_or_only_harmless_names),
                                        TEST(ranks_spread_evenly_within_the_slots)};
    return SUITE_RUN(tests, argc, argv);
}
