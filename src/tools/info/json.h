#ifndef INFO_JSON_H
#define INFO_JSON_H

/* Prints `text` as a JSON string, or null if it is empty. Bytes that are not UTF-8 become U+FFFD.
 */
void json_print_text(const char *text);

#endif
