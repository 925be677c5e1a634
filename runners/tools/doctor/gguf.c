/* The header of a GGUF file, versions 2 and 3: its architecture, its tokens, and where its tensors end. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runners/tools/doctor/model.h"

enum { TYPE_STRING = 8, TYPE_ARRAY = 9, TYPE_COUNT = 13, MAX_RANK = 4, MAX_TEXT = 65535, MAX_NESTING = 4 };

typedef struct gguf_reader {
    FILE *file;
    unsigned long long size, at;
    uint64_t alignment, splits, tensors;
    dc_model_facts *facts;
    dc_error *error;
} gguf_reader;

/* `bytes` may be NULL, to skip. */
static bool take(gguf_reader *from, void *bytes, uint64_t count) {
    const bool ok =
        count <= from->size - from->at && (bytes ? fread(bytes, 1, count, from->file) == count
                                                 : fseeko(from->file, (off_t)count, SEEK_CUR) == 0);
    from->at += ok ? count : 0;
    return ok || dc_fail(from->error, "the header is cut off or damaged at byte %llu", from->at);
}

static bool take_number(gguf_reader *from, size_t size, uint64_t *value) {
    unsigned char bytes[8] = {0};
    const bool ok = take(from, bytes, size);
    *value = 0;
    for (size_t i = size; i-- > 0;)
        *value = *value << 8 | bytes[i];
    return ok;
}

/* `text` may be NULL, to skip. */
static bool take_text(gguf_reader *from, const char **text) {
    uint64_t length;
    if (!take_number(from, 8, &length))
        return false;
    if (!text)
        return take(from, NULL, length);
    if (length > MAX_TEXT)
        return dc_fail(from->error, "the header is damaged at byte %llu", from->at);
    char *copy = dc_arena_alloc(&from->facts->arena, length + 1, 1);
    *text = copy;
    return copy ? take(from, copy, length) : dc_fail_memory(from->error);
}

/* 0 for a string, an array or an unknown type. */
static size_t scalar_size(uint64_t type) {
    static const unsigned char sizes[TYPE_COUNT] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    return type < TYPE_COUNT ? sizes[type] : 0;
}

static bool skip_values(gguf_reader *from, uint64_t type, uint64_t count, int depth) {
    if (type >= TYPE_COUNT || count > from->size || depth > MAX_NESTING)
        return dc_fail(from->error, "the header is cut off or damaged at byte %llu", from->at);
    if (scalar_size(type))
        return take(from, NULL, count * scalar_size(type));
    bool ok = true;
    for (uint64_t i = 0, inner_type, inner_count; ok && i < count; i++)
        ok = type == TYPE_STRING ? take_text(from, NULL)
                                 : take_number(from, 4, &inner_type) && take_number(from, 8, &inner_count) &&
                                       skip_values(from, inner_type, inner_count, depth + 1);
    return ok;
}

static bool take_tokens(gguf_reader *from) {
    dc_model_facts *facts = from->facts;
    uint64_t type, count;
    if (!take_number(from, 4, &type) || !take_number(from, 8, &count))
        return false;
    if (type != TYPE_STRING || count > DC_MAX_MODEL_VOCAB || count > from->size / 8)
        return dc_fail(from->error, "the list of tokens is cut off or damaged");
    facts->vocab = facts->token_count = count;
    facts->tokens = dc_arena_alloc(&facts->arena, count, sizeof *facts->tokens);
    bool ok = facts->tokens || dc_fail_memory(from->error);
    for (size_t id = 0; ok && id < count; id++)
        ok = take_text(from, &facts->tokens[id]);
    return ok;
}

static bool take_setting(gguf_reader *from) {
    const char *key;
    uint64_t type;
    if (!take_text(from, &key) || !take_number(from, 4, &type))
        return false;
    if (type == TYPE_STRING && strcmp(key, "general.architecture") == 0)
        return take_text(from, &from->facts->architecture);
    if (type == TYPE_ARRAY && strcmp(key, "tokenizer.ggml.tokens") == 0 && !from->facts->tokens)
        return take_tokens(from);
    if (scalar_size(type) && strcmp(key, "general.alignment") == 0)
        return take_number(from, scalar_size(type), &from->alignment);
    if (scalar_size(type) && strcmp(key, "split.count") == 0)
        return take_number(from, scalar_size(type), &from->splits);
    return skip_values(from, type, 1, 0);
}

/* Bytes for each value of a ggml type. 0 for one that is newer than this table. */
static double value_bytes(uint64_t type) {
    static const unsigned short per_256[] = {
        [0] = 1024, [1] = 512,  [2] = 144,   [3] = 160,   [6] = 176,   [7] = 192,  [8] = 272,
        [10] = 84,  [11] = 110, [12] = 144,  [13] = 176,  [14] = 210,  [15] = 292, [16] = 66,
        [17] = 74,  [18] = 98,  [19] = 50,   [20] = 144,  [21] = 110,  [22] = 82,  [23] = 136,
        [24] = 256, [25] = 512, [26] = 1024, [27] = 2048, [28] = 2048, [29] = 56,  [30] = 512,
        [34] = 54,  [35] = 66,  [39] = 136,  [40] = 144,  [41] = 36};
    return type < DC_COUNT(per_256) ? per_256[type] / 256.0 : 0;
}

/* Raises *end to where this tensor ends. Doubles are exact for any real file, and cannot wrap for a damaged
 * one. */
static bool take_tensor(gguf_reader *from, double *end) {
    uint64_t rank, length, type, offset;
    if (!take_text(from, NULL) || !take_number(from, 4, &rank))
        return false;
    if (rank > MAX_RANK)
        return dc_fail(from->error, "the header is damaged at byte %llu", from->at);
    double values = 1;
    for (uint64_t i = 0; i < rank; i++) {
        if (!take_number(from, 8, &length))
            return false;
        values *= (double)length;
    }
    if (!take_number(from, 4, &type) || !take_number(from, 8, &offset))
        return false;
    const double own_end = (double)offset + values * value_bytes(type);
    *end = own_end > *end ? own_end : *end;
    return true;
}

static bool take_header(gguf_reader *from) {
    char magic[4];
    uint64_t version, tensors, settings;
    if (!take(from, magic, sizeof magic) || memcmp(magic, "GGUF", sizeof magic) != 0) {
        from->facts->remedy = "name a .gguf file, or the folder that holds config.json and the weights";
        return dc_fail(from->error, "not a GGUF file");
    }
    if (!take_number(from, 4, &version) || !take_number(from, 8, &tensors) ||
        !take_number(from, 8, &settings))
        return false;
    if (version != 2 && version != 3)
        return dc_fail(from->error, "not little-endian GGUF of version 2 or 3");
    from->alignment = 32;
    for (uint64_t i = 0; i < settings; i++)
        if (!take_setting(from))
            return false;
    double end = 0;
    for (uint64_t i = 0; i < tensors; i++)
        if (!take_tensor(from, &end))
            return false;
    if (from->alignment == 0 || from->alignment > UINT32_MAX)
        return dc_fail(from->error, "general.alignment is damaged");
    from->tensors += tensors;
    const uint64_t data = from->at + (from->alignment - from->at % from->alignment) % from->alignment;
    return tensors == 0 || (double)data + end <= (double)from->size ||
           dc_fail(from->error, "cut off: it has %llu bytes, and its tensors need %.0f", from->size,
                   (double)data + end);
}

static bool read_file(gguf_reader *from, const char *path) {
    const int file = dc_open_weights(path, &from->size, from->facts, from->error);
    if (file < 0)
        return false;
    from->at = 0;
    from->file = fdopen(file, "rb");
    if (!from->file) {
        close(file);
        return dc_fail_memory(from->error);
    }
    const bool ok = take_header(from);
    fclose(from->file);
    return ok || dc_fail_within(from->error, "%s", path);
}

/* llama.cpp finds the other parts of NAME-00001-of-00003.gguf by their names. */
static bool read_other_splits(gguf_reader *from, const char *path) {
    const unsigned long long splits = from->splits;
    char ending[64];
    const int stem = (int)strlen(path) - snprintf(ending, sizeof ending, "-00001-of-%05llu.gguf", splits);
    if (stem < 0 || strcmp(path + stem, ending) != 0) {
        from->facts->remedy = "name the first part, and keep the parts' names as they were";
        return dc_fail(from->error, "%s is one of %llu parts, but its name does not end in %s", path, splits,
                       ending);
    }
    for (unsigned long long part = 2; part <= splits; part++) {
        const char *other =
            dc_arena_printf(&from->facts->arena, "%.*s-%05llu-of-%05llu.gguf", stem, path, part, splits);
        if (!(other ? read_file(from, other) : dc_fail_memory(from->error)))
            return false;
    }
    return true;
}

bool dc_read_gguf(const char *path, dc_model_facts *facts, dc_error *error) {
    gguf_reader from = {.facts = facts, .error = error};
    facts->is_gguf = true;
    if (!read_file(&from, path) || (from.splits > 1 && !read_other_splits(&from, path)))
        return false;
    const char *lacking = !facts->architecture ? "architecture"
                          : !facts->vocab      ? "tokens"
                          : !from.tensors      ? "weights"
                                               : NULL;
    return !lacking || dc_fail(error, "%s has no %s", path, lacking);
}
