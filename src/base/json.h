#pragma once

#include <stdio.h>

/* Writes a JSON string, or null if `text` is empty. It is safe inside an HTML script element too.
 * Bytes that are not UTF-8 become U+FFFD. */
void json_write_text(FILE *file, const char *text);
