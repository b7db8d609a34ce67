/* cohort-info's output, for people or as JSON, on standard output. */
#pragma once

#include "base/settings.h"
#include "tools/info/report.h"

void print_report(const struct report *report);
void print_report_json(const struct report *report);

void print_settings(const struct settings *settings);
void print_settings_json(const struct settings *settings);
