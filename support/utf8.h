#ifndef DC_SUPPORT_UTF8_H
#define DC_SUPPORT_UTF8_H

#include <stddef.h>
#include <stdint.h>

/* The length of the well-formed character that starts NUL-terminated `text`, or 0 if there is none. */
static inline size_t dc_utf8_decode(const char *text, uint32_t *code) {
    const unsigned char *bytes = (const unsigned char *)text;
    *code = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    const size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    *code &= 0x7fu >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    const uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    return *code < least || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000) ? 0 : length;
}

/* Writes `code` to `out`, and returns its length; 0 for a surrogate or a value past U+10FFFF. */
static inline size_t dc_utf8_encode(uint32_t code, char out[4]) {
    static const unsigned char LEAD[] = {0, 0, 0xc0, 0xe0, 0xf0};
    if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        return 0;
    const size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t i = length - 1; i > 0; i--, code >>= 6)
        out[i] = (char)(0x80 | (code & 0x3f));
    out[0] = (char)(LEAD[length] | code);
    return length;
}

#endif
