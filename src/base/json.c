#include "base/json.h"

#include <string.h>

/* The length of the UTF-8 sequence of several bytes at `at`, or 0 if there is no valid one. */
static int sequence_length(const unsigned char *at)
{
    static const unsigned least_code[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    if (*at < 0xc0 || *at > 0xf7)
        return 0;
    const int length = 2 + (*at >= 0xe0) + (*at >= 0xf0);
    unsigned code = *at & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    const int is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least_code[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

void json_write_text(FILE *file, const char *text)
{
    if (*text == '\0') {
        fputs("null", file);
        return;
    }
    fputc('"', file);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const int length = sequence_length(at);
        if (length > 0)
            fwrite(at, 1, (size_t)length, file);
        else if (*at == '"' || *at == '\\')
            fprintf(file, "\\%c", *at);
        else if (*at < 0x20 || *at >= 0x80 || strchr("<>&", *at))
            fprintf(file, "\\u%04x", *at < 0x80 ? *at : 0xfffdU);
        else
            fputc(*at, file);
        at += length > 0 ? length : 1;
    }
    fputc('"', file);
}
