#include "io/report/markup.h"

#include "kernels/base/sizes.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct character {
    size_t bytes;
    uint32_t code; /* 0 if it is a control character, or not UTF-8 */
};

static struct character first_of(const char *text)
{
    static const uint32_t LEAST[] = {0, 0x20, 0xa0, 0x800, 0x10000};
    const unsigned char *s = (const unsigned char *)text;
    size_t bytes = s[0] < 0xc0 ? 1 : s[0] < 0xe0 ? 2 : s[0] < 0xf0 ? 3 : 4;
    uint32_t code = bytes == 1 ? (s[0] < 0x7f ? s[0] : 0) : s[0] & (0xffU >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if ((s[i] & 0xc0) != 0x80)
            return (struct character){i, 0};
        code = code << 6 | (s[i] & 0x3f);
    }
    bool barred = code > 0x10ffff || (code >= 0xd800 && code < 0xe000) || (code | 1) == 0xffff;
    return (struct character){bytes, code < LEAST[bytes] || barred ? 0 : code};
}

void markup_span(FILE *out, const char *text, size_t bytes)
{
    for (size_t at = 0; at < bytes;) {
        struct character c = first_of(text + at);
        if (c.code == 0 || (c.bytes == 1 && strchr("<>&\"'", text[at])))
            fprintf(out, "&#%u;", c.code ? (unsigned)c.code : 0xfffdU);
        else
            fwrite(text + at, 1, c.bytes, out);
        at += c.bytes;
    }
}

void markup_text(FILE *out, const char *text)
{
    markup_span(out, text, strlen(text));
}

void markup_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    markup_text(out, text);
    fprintf(out, "</%s>", tag);
}

/* From U+2E80 on, most characters are East Asian or pictures, and twice as wide. */
static size_t columns_of(struct character c)
{
    return c.code >= 0x2e80 ? 2 : 1;
}

size_t markup_columns(const char *text, size_t bytes)
{
    size_t columns = 0;
    for (size_t at = 0; at < bytes; at += first_of(text + at).bytes)
        columns += columns_of(first_of(text + at));
    return columns;
}

size_t markup_line(const char *text, size_t columns)
{
    size_t at = 0, used = 0, seam = 0;
    for (; text[at]; at += first_of(text + at).bytes) {
        if (2 * used >= columns && ((text[at] == '.' && text[at + 1] > '9') || strchr(" /_-", text[at - 1])))
            seam = at;
        used += columns_of(first_of(text + at));
        if (used > columns)
            return seam ? seam : at;
    }
    return at;
}

void markup_gif(FILE *out, const unsigned char *bytes, size_t size)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    fputs("data:image/gif;base64,", out);
    for (size_t at = 0; at < size; at += 3) {
        size_t count = size_min(3, size - at);
        uint32_t bits = 0;
        char four[] = "====";
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
        for (size_t i = 0; i <= count; i++)
            four[i] = DIGITS[bits >> (18 - 6 * i) & 63];
        fputs(four, out);
    }
}
