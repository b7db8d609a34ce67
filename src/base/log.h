#pragma once

#include "base/util.h"

enum log_level { LOG_ERROR, LOG_WARN, LOG_INFO, LOG_DEBUG };

/* Writes "cohort: ...\n" to standard error if `threshold`, the `log` setting, admits `level`. */
PRINTF_LIKE(3) void log_at(int threshold, enum log_level level, const char *format, ...);
