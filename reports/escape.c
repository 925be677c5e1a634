#include "reports/escape.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "support/utf8.h"

/* Characters that move the cursor, reorder the text or are illegal in XML. */
static bool is_invisible(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static void put_ascii(FILE *out, dc_markup markup, char previous, const char *at) {
    const char *entity = *at == '<' ? "&lt;" : *at == '>' ? "&gt;" : *at == '&' ? "&amp;" : NULL;
    if (markup == DC_XML && !entity)
        entity = *at == '"' ? "&quot;" : *at == '\'' ? "&#39;" : NULL;
    if (markup != DC_TERMINAL && entity) {
        fputs(entity, out);
        return;
    }
    const bool within_word = isalnum((unsigned char)previous) && isalnum((unsigned char)at[1]);
    const bool starts_link = strncmp(at, "://", 3) == 0 || (*at == '.' && previous == 'w');
    if (markup == DC_MARKDOWN && (strchr("\\`*[]|~#!$@", *at) || (*at == '_' && !within_word) || starts_link))
        fputc('\\', out);
    fputc(*at, out);
}

/* Writes up to the end of the text, or with `one_line` false of its first line. Returns where it stopped. */
static const char *put(FILE *out, dc_markup markup, const char *text, bool one_line) {
    const char *at = text;
    while (*at && (one_line || *at != '\n')) {
        uint32_t code;
        const size_t length = dc_utf8_decode(at, &code);
        if (length == 0)
            fprintf(out, "\\x%02x", (unsigned char)*at);
        else if (is_invisible(code) && (one_line || code != '\t'))
            fprintf(out, code < 0x80 ? "\\x%02x" : "\\u%04x", (unsigned)code);
        else if (length == 1)
            put_ascii(out, markup, at == text ? ' ' : at[-1], at);
        else
            fwrite(at, 1, length, out);
        at += length ? length : 1;
    }
    return at;
}

void dc_put_text(FILE *out, dc_markup markup, const char *text) {
    put(out, markup, text, true);
}

void dc_put_lines(FILE *out, dc_markup markup, const char *indent, const char *text) {
    while (*text) {
        fputs(indent, out);
        text = put(out, markup, text, false);
        text += *text == '\n';
        fputc('\n', out);
    }
}

void dc_put_message(FILE *out, const char *format, va_list args) {
    char message[4096];
    vsnprintf(message, sizeof message, format, args);
    fputs("decodecheck: ", out);
    dc_put_text(out, DC_TERMINAL, message);
    fputc('\n', out);
}
