#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runners/tools/suite/loader.h"
#include "support/nearest.h"

static const char *in_arena(dc_suite_loader *loader, const char *text) {
    const char *copy = text ? dc_arena_text(loader->arena, text) : NULL;
    if (!copy)
        dc_error_set(loader->error, "out of memory");
    return copy;
}

static const char *number_text(dc_suite_loader *loader, double number) {
    cJSON *list = cJSON_CreateArray();
    const bool whole = number == floor(number) && fabs(number) < 0x1p53;
    const cJSON *digits =
        whole ? dc_json_int(list, NULL, (int64_t)number) : dc_json_double(list, NULL, number);
    const char *text = in_arena(loader, digits ? digits->valuestring : NULL);
    cJSON_Delete(list);
    return text;
}

const char *dc_suite_scalar(dc_suite_loader *loader, const cJSON *item, const char *what) {
    if (cJSON_IsString(item))
        return in_arena(loader, item->valuestring);
    if (cJSON_IsBool(item))
        return cJSON_IsTrue(item) ? "true" : "false";
    if (!cJSON_IsNumber(item))
        (void)dc_suite_refuse(loader, item, "%s: expected a string, a number or a boolean", what);
    else if (!(fabs(item->valuedouble) < 0x1p53))
        (void)dc_suite_refuse(loader, item, "%s: a number this large loses digits; write it as a string",
                              what);
    else
        return number_text(loader, item->valuedouble);
    return NULL;
}

static size_t name_length(const char *text) {
    if (!isalpha((unsigned char)*text) && *text != '_')
        return 0;
    size_t length = 1;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] == '-')
        length++;
    return length;
}

bool dc_suite_check_name(dc_suite_loader *loader, const cJSON *member) {
    static const char *const built_in[] = {"trace", "cell_folder", "suite_folder", "decodecheck"};
    const char *name = member->string;
    if (!*name || name[name_length(name)])
        return dc_suite_refuse(
            loader, member, "the name \"%s\" must start with a letter and hold only letters, digits, _ and -",
            name);
    for (size_t i = 0; i < DC_COUNT(built_in); i++)
        if (strcmp(name, built_in[i]) == 0)
            return dc_suite_refuse(loader, member, "the name \"%s\" belongs to a built-in placeholder", name);
    return true;
}

/* The length of the name in a "{NAME}" at `text`, or 0. */
static size_t placeholder_at(const char *text) {
    const size_t length = *text == '{' ? name_length(text + 1) : 0;
    return length && text[length + 1] == '}' ? length : 0;
}

static bool put_value(dc_suite_loader *loader, FILE *out, const char *at, size_t length,
                      const dc_map *values) {
    const char *name = dc_arena_printf(loader->arena, "%.*s", (int)length, at);
    if (!name)
        return dc_fail_memory(loader->error);
    const dc_map_entry *entry = dc_map_find(values, name);
    if (entry)
        return fputs(entry->value, out) >= 0 || dc_fail_memory(loader->error);
    dc_nearest nearest = {.word = name};
    for (size_t i = 0; i < values->count; i++)
        dc_nearest_offer(&nearest, values->entries[i].key);
    if (nearest.name)
        return dc_fail(loader->error, "{%s} has no value; did you mean {%s}?", name, nearest.name);
    return dc_fail(loader->error,
                   "{%s} has no value; give it one in \"values\", or write {{%s}} for the text itself", name,
                   name);
}

static bool put_expanded(dc_suite_loader *loader, FILE *out, const char *text, const dc_map *values) {
    while (*text) {
        const size_t quoted = *text == '{' ? placeholder_at(text + 1) : 0, plain = placeholder_at(text);
        if (quoted && text[quoted + 3] == '}') {
            fwrite(text + 1, 1, quoted + 2, out);
            text += quoted + 4;
        } else if (plain) {
            if (!put_value(loader, out, text + 1, plain, values))
                return false;
            text += plain + 2;
        } else {
            fputc(*text++, out);
        }
    }
    return true;
}

const char *dc_suite_expand(dc_suite_loader *loader, const cJSON *item, const char *what,
                            const dc_map *values) {
    const char *text = dc_suite_scalar(loader, item, what);
    if (!text || !strchr(text, '{'))
        return text;
    char *expanded = NULL;
    size_t size;
    FILE *out = open_memstream(&expanded, &size);
    if (!out)
        return in_arena(loader, NULL);
    const bool known = put_expanded(loader, out, text, values);
    const bool stored = fclose(out) == 0;
    if (!known)
        loader->culprit = item;
    text = known ? in_arena(loader, stored ? expanded : NULL) : NULL;
    free(expanded);
    return text;
}
