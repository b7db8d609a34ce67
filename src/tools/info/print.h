/* cohort-info's output, for people or as JSON, on standard output. */
#ifndef INFO_PRINT_H
#define INFO_PRINT_H

#include "base/settings.h"
#include "tools/info/report.h"

void print_report(const struct report *report);
void print_report_json(const struct report *report);

void print_settings(const struct settings *settings);
void print_settings_json(const struct settings *settings);

#endif
