#include "mutants/campaign/relocate.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support/files.h"

static bool add_spelling(dc_relocation *move, const char *spelling) {
    if (spelling && move->count < DC_MAX_SPELLINGS)
        move->spellings[move->count++] = spelling;
    return spelling != NULL;
}

static bool add_with_escapes(dc_relocation *move, dc_arena *arena, const char *path) {
    bool ok = add_spelling(move, dc_arena_text(arena, path));
    for (const char *escape = strchr(path, ' ') ? "\\$" : ""; ok && *escape; escape++) {
        char *escaped = dc_arena_alloc(arena, strlen(path) + 1, 2), *to = escaped;
        for (const char *at = path; escaped && *at; *to++ = *at++)
            if (*at == ' ')
                *to++ = *escape;
        ok = add_spelling(move, escaped);
    }
    return ok;
}

bool dc_relocation_init(dc_relocation *move, dc_arena *arena, const char *root, const char *copy) {
    *move = (dc_relocation){.root = root, .copy = copy};
    bool ok = add_with_escapes(move, arena, root);
    const char *logical = getenv("PWD"), *home = getenv("HOME");
    char *real = logical && *logical == '/' ? realpath(logical, NULL) : NULL;
    if (real && strcmp(real, root) == 0 && strcmp(logical, root) != 0)
        ok = ok && add_with_escapes(move, arena, logical);
    free(real);
    real = home ? realpath(home, NULL) : NULL;
    const char *below = real ? dc_path_below(real, root) : NULL;
    static const char *const HOMES[] = {"~", "$HOME", "${HOME}", "$(HOME)"};
    for (size_t i = 0; ok && below && *below && i < DC_COUNT(HOMES); i++)
        ok = add_spelling(move, dc_arena_printf(arena, "%s/%s", HOMES[i], below));
    free(real);
    return ok;
}

static bool is_in_name(char c) {
    return isalnum((unsigned char)c) || (c & 0x80) || (c && strchr("._-+~", c));
}

/* With the root /src, neither lib/src nor $(TOP)/src nor "$top"/src is meant, but -I/src is. */
static bool starts_path(const char *text, const char *at) {
    const char *word = at;
    while (word > text && isalpha((unsigned char)word[-1]))
        word--;
    const bool flag = word < at && word > text && word[-1] == '-';
    if (word < at && !flag)
        return false;
    word -= flag;
    if (word == text)
        return true;
    if (word[-1] == '"' || word[-1] == '\'')
        return word - 1 == text || !(is_in_name(word[-2]) || strchr(")}", word[-2])) ||
               (word - text >= 3 && word[-3] == '-');
    return strchr(" \t\r\n=:;,(<>[{|&@`!", word[-1]) != NULL;
}

static const char *next_use(const char *text, const char *from, const char *spelling) {
    for (const char *at = strstr(from, spelling); at; at = strstr(at + 1, spelling))
        if (!is_in_name(at[strlen(spelling)]) && starts_path(text, at))
            return at;
    return NULL;
}

static const char *replace(const dc_relocation *move, dc_arena *arena, const char *text,
                           const char *spelling) {
    const char *use = next_use(text, text, spelling);
    if (!use)
        return text;
    char *changed = NULL;
    size_t size;
    FILE *out = open_memstream(&changed, &size);
    if (!out)
        return NULL;
    const char *done = text;
    for (; use; use = next_use(text, done, spelling)) {
        fwrite(done, 1, (size_t)(use - done), out);
        fputs(move->copy, out);
        done = use + strlen(spelling);
    }
    fputs(done, out);
    const char *result = fclose(out) == 0 ? dc_arena_text(arena, changed) : NULL;
    free(changed);
    return result;
}

const char *dc_relocate(const dc_relocation *move, dc_arena *arena, const char *text) {
    for (size_t i = 0; text && i < move->count; i++)
        text = replace(move, arena, text, move->spellings[i]);
    for (size_t i = 0; text && move->other && i < move->other->count; i++)
        text = replace(move->other, arena, text, move->other->spellings[i]);
    return text;
}
