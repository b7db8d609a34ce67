/* The file that profile= asks for. Only rank 0 of an instance touches it. */
#pragma once

#include "monitor/profile/figures.h"

/* Fails unless the file could be written now, and leaves an old one as it is. The caller frees
 * `*path`, which is absolute, and is not that of another instance's profile. */
cohort_status profile_file_choose(const char *given, const struct identity *directory, int ranks,
                                  char **path);

/* A page or JSON, by the path's extension. */
cohort_status profile_file_write(const char *path, const struct figures *figures);
