/* Small things that every part of cohort-run needs. The tool is short-lived: it ends when memory
 * runs out, and leaves what it keeps to the end unfreed. */
#pragma once

#include "base/clock.h"
#include "base/util.h"

#include <signal.h>
#include <stdbool.h>
#include <stdio.h>

enum { EXIT_USAGE = 2, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNAL = 128 };

/* What Linux allows one argument or variable, with its NUL. */
enum { LONGEST_ARGUMENT = 128 << 10 };

/* Returns `allocated`, unless it is NULL. */
__attribute__((returns_nonnull)) void *must(void *allocated);
PRINTF_LIKE(1) char *formatted(const char *format, ...);

/* Writes "cohort-run: ...\n" to standard error, in one piece. */
PRINTF_LIKE(1) void say(const char *format, ...);
bool write_all(int descriptor, const void *data, size_t size);

/* A list that ends with NULL, as exec wants it. Starts zeroed, and keeps copies. */
struct words {
    char **at;
    int count;
};
PRINTF_LIKE(2) void words_add(struct words *words, const char *format, ...);
void words_free(struct words *words);

/* Writes `word` so that a shell reads it back unchanged. */
void print_quoted(FILE *file, const char *word);
void print_command(FILE *file, char *const *command);

const char *this_host(void);
const char *this_program(void);

/* A status from waitpid, as a shell would give it. */
int exit_code_of(int wait_status);

/* Becomes `command`, or says why not and exits as a shell would. */
_Noreturn void become(char *const *command);

/* Returns what it read, followed by a NUL. The caller frees that. */
char *read_to_end(int descriptor);

/* Runs `probe` in a child, so that the libraries it starts leave nothing in this process. Returns
 * what it wrote, followed by a NUL, or NULL if it returned false or died. The caller frees that. */
char *probe_in_child(bool (*probe)(FILE *answer, const void *context), const void *context);

/* What `command` prints, or NULL if it is missing, fails or takes too long. The caller frees it. */
char *output_of(const char *const *command);

/* Blocks the signals that cohort-run acts on. `before`, unless NULL, gets the mask that a child
 * should have. */
sigset_t block_signals(sigset_t *before);
bool asks_to_stop(int signal);
