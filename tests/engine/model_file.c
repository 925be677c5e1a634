/* Model folders that the engine must refuse. test_real_weights.py has those that it must read. */
#include "support/files.h"
#include "tests/harness/harness.h"

#define SHAPE "'vocab_size':4,'n_positions':8,'n_embd':2,'n_layer':1"
#define CONFIG "{'model_type':'gpt2'," SHAPE ",'n_head':1}"

static void expect_refusal(const char *config, const char *message) {
    t_write_json("config.json", config);
    const dc_process_result *run = t_decodecheck("run", "--model", t_path("."));
    t_expect_exit(run, 2);
    t_expect_in(run->err, message);
}

/* One tensor of 32 zero bytes. */
static void write_weights(const char *name, const char *type, const char *shape) {
    char bytes[8 + 128 + 32] = {(char)128};
    memset(bytes + 8, ' ', 128);
    const char *header =
        t_format("{\"%s\":{\"dtype\":\"%s\",\"shape\":%s,\"data_offsets\":[0,32]}}", name, type, shape);
    for (size_t i = 0; header[i]; i++)
        bytes[8 + i] = header[i];
    cr_assert(dc_file_write(t_path("model.safetensors"), bytes, sizeof bytes, NULL));
}

Test(engine_model, refuses_other_architectures) {
    expect_refusal("{'model_type':'llama'}", "runs only \"gpt2\"");
    expect_refusal("{'model_type':'gpt2','activation_function':'relu'}", "activation_function");
    expect_refusal("{'model_type':'gpt2','scale_attn_by_inverse_layer_idx':true}", "must be false");
    expect_refusal("{'model_type':'gpt2'," SHAPE "}", "\"n_head\" is missing");
    expect_refusal("{'model_type':'gpt2'," SHAPE ",'n_head':3}", "not a multiple");
}

Test(engine_model, refuses_weights_that_do_not_fit_the_config) {
    expect_refusal(CONFIG, "model.safetensors: No such file");
    t_write("model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    expect_refusal(CONFIG, "model.safetensors: ");
    write_weights("wte.weight", "F32", "[2,4]");
    expect_refusal(CONFIG, "wte.weight does not have the shape");
    write_weights("wte.weight", "I32", "[4,2]");
    expect_refusal(CONFIG, "has type I32");
    write_weights("wte.weight", "F32", "[4,2]");
    expect_refusal(CONFIG, "there is no tensor wpe.weight");
}
