#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fixtures/arrays/safetensors.h"
#include "runners/subjects/engine/model.h"
#include "support/files.h"
#include "support/json.h"

static bool read_size(const cJSON *config, const char *key, int64_t high, size_t *size, dc_error *error) {
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(config, key);
    int64_t value;
    if (!item)
        return dc_fail(error, "\"%s\" is missing", key);
    if (!dc_json_read_int(item, key, 1, high, &value, error))
        return false;
    *size = (size_t)value;
    return true;
}

/* Refuses the variants of the architecture whose logits this engine would get wrong. */
static bool check_architecture(const cJSON *config, dc_error *error) {
    const char *type = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(config, "model_type"));
    if (!type || strcmp(type, "gpt2") != 0)
        return dc_fail(error, "model_type is \"%s\", and the built-in engine runs only \"gpt2\"",
                       type ? type : "");
    const char *gelu = cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(config, "activation_function"));
    if (gelu && strcmp(gelu, "gelu_new") != 0 && strcmp(gelu, "gelu_pytorch_tanh") != 0 &&
        strcmp(gelu, "gelu_fast") != 0)
        return dc_fail(error, "activation_function is \"%s\", and only \"gelu_new\" is supported", gelu);
    if (cJSON_IsFalse(cJSON_GetObjectItemCaseSensitive(config, "scale_attn_weights")))
        return dc_fail(error, "scale_attn_weights must be true");
    if (cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(config, "scale_attn_by_inverse_layer_idx")))
        return dc_fail(error, "scale_attn_by_inverse_layer_idx must be false");
    return true;
}

static bool read_shape(const cJSON *config, dc_model *model, dc_error *error) {
    if (!read_size(config, "vocab_size", 1 << 22, &model->vocab, error) ||
        !read_size(config, "n_positions", 1 << 20, &model->context, error) ||
        !read_size(config, "n_embd", 1 << 16, &model->width, error) ||
        !read_size(config, "n_head", 1 << 16, &model->heads, error) ||
        !read_size(config, "n_layer", 1 << 10, &model->layers, error))
        return false;
    if (model->width % model->heads != 0)
        return dc_fail(error, "n_embd is not a multiple of n_head");
    const cJSON *inner = cJSON_GetObjectItemCaseSensitive(config, "n_inner");
    model->inner = 4 * model->width;
    if (inner && !cJSON_IsNull(inner) && !read_size(config, "n_inner", 1 << 18, &model->inner, error))
        return false;
    const cJSON *epsilon = cJSON_GetObjectItemCaseSensitive(config, "layer_norm_epsilon");
    model->epsilon = epsilon ? (float)cJSON_GetNumberValue(epsilon) : 1e-5f;
    return model->epsilon > 0 || dc_fail(error, "layer_norm_epsilon must be a number above 0");
}

static bool read_config(const char *path, dc_model *model, bool *tied, dc_error *error) {
    cJSON *config = dc_json_load(path, error);
    if (!config)
        return false;
    const bool ok = check_architecture(config, error) && read_shape(config, model, error);
    *tied = !cJSON_IsFalse(cJSON_GetObjectItemCaseSensitive(config, "tie_word_embeddings"));
    cJSON_Delete(config);
    return ok || dc_fail_within(error, "%s", path);
}

typedef struct weight_reader {
    int fd;
    dc_safetensors file;
    dc_model *model;
    char scope[64]; /* ahead of each name, such as "transformer.h.3." */
    dc_error *error;
} weight_reader;

/* The tensor SCOPE NAME.PART, of shape [rows][columns], or [columns] if `rows` is 0. */
static bool read_tensor(weight_reader *from, const char *name, const char *part, size_t rows, size_t columns,
                        const float **values) {
    char key[128];
    snprintf(key, sizeof key, "%s%s.%s", from->scope, name, part);
    const dc_tensor *tensor = dc_safetensors_find(&from->file, key);
    if (!tensor)
        return dc_fail(from->error, "there is no tensor %s", key);
    if (!tensor->is_float)
        return dc_fail(from->error, "%s has type %s, not F32, F16 or BF16", key, tensor->type);
    if (tensor->rank != (rows ? 2 : 1) || tensor->shape[tensor->rank - 1] != columns ||
        (rows && tensor->shape[0] != rows))
        return dc_fail(from->error, "%s does not have the shape that config.json gives it", key);
    float *loaded = dc_arena_alloc(&from->model->arena, tensor->count, sizeof *loaded);
    if (!loaded)
        return dc_fail_memory(from->error);
    *values = loaded;
    return dc_safetensors_load(from->fd, tensor, loaded, from->error);
}

static bool read_norm(weight_reader *from, const char *name, dc_norm *norm) {
    return read_tensor(from, name, "weight", 0, from->model->width, &norm->gain) &&
           read_tensor(from, name, "bias", 0, from->model->width, &norm->bias);
}

static bool read_linear(weight_reader *from, const char *name, size_t in, size_t out, dc_linear *linear) {
    linear->weights = (dc_linear_map){.in = in, .out = out, .stride = out};
    return read_tensor(from, name, "weight", in, out, &linear->weights.values) &&
           read_tensor(from, name, "bias", 0, out, &linear->bias);
}

static bool read_block(weight_reader *from, dc_block *block) {
    const size_t width = from->model->width, inner = from->model->inner;
    return read_norm(from, "ln_1", &block->attention_norm) &&
           read_linear(from, "attn.c_attn", width, 3 * width, &block->qkv) &&
           read_linear(from, "attn.c_proj", width, width, &block->attention_out) &&
           read_norm(from, "ln_2", &block->mlp_norm) &&
           read_linear(from, "mlp.c_fc", width, inner, &block->mlp_in) &&
           read_linear(from, "mlp.c_proj", inner, width, &block->mlp_out);
}

static bool read_tensors(weight_reader *from, bool tied) {
    dc_model *model = from->model;
    const size_t width = model->width;
    /* A bare GPT2Model is saved without this prefix. */
    const char *root = dc_safetensors_find(&from->file, "transformer.wpe.weight") ? "transformer." : "";
    snprintf(from->scope, sizeof from->scope, "%s", root);
    if (!read_tensor(from, "wte", "weight", model->vocab, width, &model->token_embedding) ||
        !read_tensor(from, "wpe", "weight", model->context, width, &model->position_embedding) ||
        !read_norm(from, "ln_f", &model->final_norm))
        return false;

    dc_block *blocks = dc_arena_alloc(&model->arena, model->layers, sizeof *blocks);
    if (!blocks)
        return dc_fail_memory(from->error);
    model->blocks = blocks;
    for (size_t i = 0; i < model->layers; i++) {
        snprintf(from->scope, sizeof from->scope, "%sh.%zu.", root, i);
        if (!read_block(from, &blocks[i]))
            return false;
    }

    dc_linear_map *head = &model->head.weights;
    *head = (dc_linear_map){model->token_embedding, width, model->vocab, width, .transposed = true};
    from->scope[0] = '\0';
    return tied || read_tensor(from, "lm_head", "weight", model->vocab, width, &head->values);
}

static bool read_weights(const char *path, dc_model *model, bool tied, dc_error *error) {
    weight_reader from = {.fd = open(path, O_RDONLY | O_CLOEXEC), .model = model, .error = error};
    if (from.fd < 0)
        return dc_fail(error, "%s: %s", path, strerror(errno));
    const bool ok = dc_safetensors_read(from.fd, &from.file, error) && read_tensors(&from, tied);
    dc_safetensors_free(&from.file);
    close(from.fd);
    return ok || dc_fail_within(error, "%s", path);
}

bool dc_model_load(dc_model *model, const char *folder, dc_error *error) {
    *model = (dc_model){0};
    char *config = dc_path_join(folder, "config.json"), *weights = dc_path_join(folder, "model.safetensors");
    bool tied = true;
    const bool ok = config && weights ? read_config(config, model, &tied, error) &&
                                            read_weights(weights, model, tied, error)
                                      : dc_fail_memory(error);
    free(config);
    free(weights);
    if (!ok)
        dc_model_free(model);
    return ok;
}
