#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixtures/arrays/safetensors.h"
#include "runners/tools/doctor/model.h"
#include "support/files.h"
#include "support/json.h"

enum { MAX_JSON_BYTES = 256 << 20 };

typedef struct folder_reader {
    const char *folder;
    dc_model_facts *facts;
    uint64_t embedding_rows; /* of the token embedding, or 0 if none was recognised */
    dc_error *error;
} folder_reader;

static const cJSON *member(const cJSON *object, const char *key) {
    return cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;
}

static bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

static const char *path_of(folder_reader *from, const char *name) {
    const char *path = dc_arena_printf(&from->facts->arena, "%s/%s", from->folder, name);
    return path ? path : "(out of memory)";
}

static bool has(folder_reader *from, const char *name) {
    struct stat status;
    return stat(path_of(from, name), &status) == 0 && S_ISREG(status.st_mode);
}

/* Python writes NaN and Infinity bare, and some real configs have them. They become zeros. */
static void blank_non_finite(char *text) {
    for (bool in_string = false; *text; text++) {
        if (in_string && *text == '\\' && text[1])
            text++;
        else if (*text == '"')
            in_string = !in_string;
        else if (!in_string && strncmp(text, "NaN", 3) == 0)
            memset(text, '0', 3);
        else if (!in_string && strncmp(text, "Infinity", 8) == 0)
            memset(text, '0', 8);
    }
}

/* Takes what Python's json takes, which is more than dc_json_load does. That one words the error. */
static cJSON *load_json(folder_reader *from, const char *name) {
    const char *path = path_of(from, name);
    char *text = dc_file_read(path, MAX_JSON_BYTES, NULL, from->error);
    if (!text)
        return NULL;
    blank_non_finite(text);
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    free(text);
    return json ? json : dc_json_load(path, from->error);
}

static bool read_config(folder_reader *from) {
    dc_model_facts *facts = from->facts;
    if (!has(from, "config.json")) {
        facts->remedy = "name the folder that holds config.json and the weights, or a .gguf file";
        return dc_fail(from->error, "%s has no config.json", from->folder);
    }
    cJSON *config = load_json(from, "config.json");
    if (!config)
        return false;
    const char *type = cJSON_GetStringValue(member(config, "model_type"));
    const cJSON *size = member(member(config, "text_config"), "vocab_size");
    size = size ? size : member(config, "vocab_size");
    int64_t vocab = 0;
    const bool ok =
        (type || dc_fail(from->error, "there is no \"model_type\"")) &&
        (!size || dc_json_read_int(size, "vocab_size", 1, DC_MAX_MODEL_VOCAB, &vocab, from->error)) &&
        ((facts->architecture = dc_arena_text(&facts->arena, type)) || dc_fail_memory(from->error));
    facts->vocab = (size_t)vocab;
    cJSON_Delete(config);
    return ok || dc_fail_within(from->error, "%s", path_of(from, "config.json"));
}

int dc_open_weights(const char *path, unsigned long long *size, dc_model_facts *facts, dc_error *error) {
    static const char pointer[] = "version https://git-lfs";
    char start[sizeof pointer] = "";
    struct stat status;
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || fstat(file, &status) != 0) {
        dc_error_set(error, "%s: %s", path, strerror(errno));
    } else if (!S_ISREG(status.st_mode) || pread(file, start, sizeof start - 1, 0) <= 0) {
        dc_error_set(error, "%s is empty or no regular file", path);
    } else if (strcmp(start, pointer) == 0) {
        facts->remedy = "run `git lfs pull` in the model's folder";
        dc_error_set(error, "%s is a Git LFS pointer, not the weights", path);
    } else {
        *size = (unsigned long long)status.st_size;
        return file;
    }
    if (file >= 0)
        close(file);
    return -1;
}

static bool is_token_embedding(const dc_tensor *tensor) {
    static const char *const names[] = {"wte.weight", "embed_tokens.weight", "embed_in.weight",
                                        "word_embeddings.weight", "tok_embeddings.weight"};
    for (size_t i = 0; i < DC_COUNT(names); i++)
        if (tensor->rank == 2 && ends_with(tensor->name, names[i]))
            return true;
    return false;
}

static bool read_tensors(folder_reader *from, int file, unsigned long long size) {
    dc_safetensors contents = {0};
    bool ok = dc_safetensors_read(file, &contents, from->error) &&
              (contents.tensors.count > 0 || dc_fail(from->error, "it holds no tensor"));
    for (size_t i = 0; ok && i < contents.tensors.count; i++) {
        const dc_tensor *tensor = contents.tensors.entries[i].value;
        if (tensor->offset > size || tensor->size > size - tensor->offset)
            ok = dc_fail(from->error, "cut off at %llu bytes, before the end of %s", size, tensor->name);
        /* A model with several embeddings is sound if any has the vocabulary's size. */
        else if (is_token_embedding(tensor) &&
                 (!from->embedding_rows || tensor->shape[0] == from->facts->vocab))
            from->embedding_rows = tensor->shape[0];
    }
    dc_safetensors_free(&contents);
    return ok;
}

/* Only safetensors can be looked into. A pickle must merely be there. */
static bool read_weight_file(folder_reader *from, const char *name) {
    const char *path = path_of(from, name);
    unsigned long long size;
    const int file = dc_open_weights(path, &size, from->facts, from->error);
    if (file < 0)
        return false;
    const bool ok = !ends_with(name, ".safetensors") || read_tensors(from, file, size);
    close(file);
    return ok || dc_fail_within(from->error, "%s", path);
}

static bool read_shards(folder_reader *from, const char *index_name) {
    cJSON *index = load_json(from, index_name);
    const cJSON *map = member(index, "weight_map");
    bool ok = index && ((cJSON_IsObject(map) && map->child) ||
                        dc_fail(from->error, "%s has no \"weight_map\"", path_of(from, index_name)));
    dc_map shards = {0};
    for (const cJSON *entry = ok ? map->child : NULL; ok && entry; entry = entry->next)
        if (cJSON_IsString(entry))
            ok = dc_map_insert(&shards, entry->valuestring) || dc_fail_memory(from->error);
        else
            ok = dc_fail(from->error, "%s names no file for %s", path_of(from, index_name), entry->string);
    for (size_t i = 0; ok && i < shards.count; i++)
        ok = read_weight_file(from, shards.entries[i].key);
    dc_map_free(&shards, NULL);
    cJSON_Delete(index);
    return ok;
}

/* In the order in which transformers looks. */
static bool read_weights(folder_reader *from) {
    static const char *const names[] = {"model.safetensors", "model.safetensors.index.json",
                                        "pytorch_model.bin", "pytorch_model.bin.index.json",
                                        "weights.safetensors"};
    for (size_t i = 0; i < DC_COUNT(names); i++)
        if (has(from, names[i]))
            return ends_with(names[i], ".json") ? read_shards(from, names[i])
                                                : read_weight_file(from, names[i]);
    return dc_fail(from->error, "%s has no weights: no model.safetensors, and no index of shards",
                   from->folder);
}

static bool settle_vocab(folder_reader *from) {
    dc_model_facts *facts = from->facts;
    if (!facts->vocab && from->embedding_rows <= DC_MAX_MODEL_VOCAB)
        facts->vocab = (size_t)from->embedding_rows;
    if (!facts->vocab)
        return dc_fail(from->error, "%s has no \"vocab_size\"", path_of(from, "config.json"));
    if (from->embedding_rows == 0 || from->embedding_rows == facts->vocab)
        return true;
    facts->remedy = "use the config.json that belongs to these weights";
    return dc_fail(from->error, "%s gives a vocab_size of %zu, but the token embedding has %llu rows",
                   path_of(from, "config.json"), facts->vocab, (unsigned long long)from->embedding_rows);
}

/* A token past the model's vocabulary can never be drafted or picked, so it is left out. */
static bool add_token(folder_reader *from, double id, const char *text) {
    dc_model_facts *facts = from->facts;
    if (!text || !(id >= 0))
        return dc_fail(from->error, "a token has no text or no id");
    if (id >= (double)facts->vocab)
        return true;
    facts->tokens[(size_t)id] = dc_arena_text(&facts->arena, text);
    return facts->tokens[(size_t)id] || dc_fail_memory(from->error);
}

/* `vocab` is {TEXT: ID}, or for a unigram model [[TEXT, SCORE]]. */
static bool add_tokens(folder_reader *from, const cJSON *vocab, const cJSON *added) {
    dc_model_facts *facts = from->facts;
    if (!vocab || !vocab->child)
        return dc_fail(from->error, "it has no vocabulary");
    facts->token_count = facts->vocab;
    facts->tokens = dc_arena_alloc(&facts->arena, facts->token_count, sizeof *facts->tokens);
    bool ok = facts->tokens || dc_fail_memory(from->error);
    size_t position = 0;
    for (const cJSON *entry = vocab->child; ok && entry; entry = entry->next, position++)
        ok = cJSON_IsObject(vocab) ? add_token(from, cJSON_GetNumberValue(entry), entry->string)
                                   : add_token(from, (double)position, cJSON_GetStringValue(entry->child));
    for (const cJSON *entry = added ? added->child : NULL; ok && entry; entry = entry->next)
        ok = add_token(from, cJSON_GetNumberValue(member(entry, "id")),
                       cJSON_GetStringValue(member(entry, "content")));
    return ok;
}

static bool read_tokenizer(folder_reader *from) {
    const bool is_full = has(from, "tokenizer.json");
    const char *name = is_full ? "tokenizer.json" : "vocab.json";
    if (!has(from, name))
        return true;
    cJSON *json = load_json(from, name);
    if (!json)
        return false;
    const bool ok =
        is_full ? add_tokens(from, member(member(json, "model"), "vocab"), member(json, "added_tokens"))
                : add_tokens(from, json, NULL);
    cJSON_Delete(json);
    return ok || dc_fail_within(from->error, "%s", path_of(from, name));
}

bool dc_read_model_folder(const char *folder, dc_model_facts *facts, dc_error *error) {
    folder_reader from = {.folder = folder, .facts = facts, .error = error};
    return read_config(&from) && read_weights(&from) && settle_vocab(&from) && read_tokenizer(&from);
}
