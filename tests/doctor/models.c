#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runners/tools/doctor/model.h"
#include "support/files.h"
#include "support/rng.h"
#include "tests/harness/harness.h"

static void put_number(FILE *out, uint64_t value, int size) {
    for (int i = 0; i < size; i++)
        fputc((int)(value >> 8 * i & 0xff), out);
}

static void put_text(FILE *out, const char *text) {
    put_number(out, strlen(text), 8);
    fputs(text, out);
}

static void put_key(FILE *out, const char *key, int type) {
    put_text(out, key);
    put_number(out, (uint64_t)type, 4);
}

/* Each letter is a token. The one tensor is a block of Q8_0, 34 bytes. */
static const char *write_gguf(const char *name, const char *letters, int splits) {
    const char *path = t_path(name);
    FILE *out = fopen(path, "wb");
    fputs("GGUF", out);
    put_number(out, 3, 4);
    put_number(out, 1, 8);
    put_number(out, 4, 8);
    put_key(out, "general.architecture", 8);
    put_text(out, "llama");
    put_key(out, "split.count", 2);
    put_number(out, (uint64_t)splits, 2);
    for (int list = 0; list < 2; list++) {
        put_key(out, list ? "tokenizer.ggml.tokens" : "tokenizer.ggml.merges", 9);
        put_number(out, 8, 4);
        put_number(out, strlen(letters), 8);
        for (const char *at = letters; *at; at++)
            put_text(out, t_format("%c", *at));
    }
    put_text(out, "token_embd.weight");
    put_number(out, 1, 4);
    put_number(out, 32, 8);
    put_number(out, 8, 4);
    put_number(out, 0, 8);
    fprintf(out, "%*s", (int)(-ftell(out) & 31) + 34, "");
    fclose(out);
    return path;
}

static void write_weights(const char *name, size_t rows) {
    FILE *out = fopen(t_write(name, ""), "wb");
    put_text(
        out,
        t_format(
            "{\"model.embed_tokens.weight\":{\"dtype\":\"F32\",\"shape\":[%zu,1],\"data_offsets\":[0,%zu]}}",
            rows, 4 * rows));
    fprintf(out, "%*s", (int)(4 * rows), "");
    fclose(out);
}

static const char *write_folder(const char *name, const char *letters) {
    const size_t count = strlen(letters);
    t_write_json(t_format("%s/config.json", name),
                 t_format("{'model_type':'llama','limit':[-Infinity,NaN],'vocab_size':%zu}", count));
    write_weights(t_format("%s/model.safetensors", name), count);
    const char *vocab = "";
    for (size_t id = 1; id < count; id++)
        vocab = t_format("'%c':%zu%s%s", letters[id], id, *vocab ? "," : "", vocab);
    t_write_json(
        t_format("%s/tokenizer.json", name),
        t_format("{'model':{'vocab':{%s}},'added_tokens':[{'id':0,'content':'%c'}]}", vocab, letters[0]));
    return t_path(name);
}

static void drop_last_byte(const char *path) {
    size_t size = 0;
    free(dc_file_read(path, 1 << 20, &size, NULL));
    cr_assert_eq(truncate(path, (off_t)size - 1), 0);
}

#define DOCTOR(...) t_decodecheck("doctor", "--free-gb", "0", __VA_ARGS__)

static void expect(const dc_process_result *run, int status, const char *text) {
    t_expect_exit(run, status);
    t_expect_in(run->out, text);
    if (status)
        t_expect_in(run->out, "to do: ");
}

Test(doctor_models, vocabularies_must_agree_token_by_token) {
    const char *folder = write_folder("the target", "abcd"), *gguf = write_gguf("t.gguf", "abcd", 0);
    expect(DOCTOR("--model", folder, "--drafter", write_folder("same", "abcd")), 0, "all 4 tokens agree");
    expect(DOCTOR("--model", folder, "--drafter", gguf), 0, "all 4 tokens agree");
    expect(DOCTOR("--model", folder, "--drafter", write_folder("swapped", "abdc")), 1,
           "2 is \"c\" in the target and \"d\"");
    expect(DOCTOR("--model", folder, "--drafter", write_folder("added", "xbcd")), 1, "1 of 4 ids differ");
    expect(DOCTOR("--model", folder, "--drafter", write_folder("longer", "abcde")), 1,
           "4 tokens and the drafter 5");
    expect(DOCTOR("--model", gguf, "--drafter", write_gguf("d.gguf", "abcx", 0)), 1, "1 of 4 ids differ");
    remove(t_path("same/tokenizer.json"));
    expect(DOCTOR("--model", folder, "--drafter", t_path("same")), 0, "could not be compared");
    t_write_json("same/vocab.json", "{'a':0,'b':1,'c':2}");
    expect(DOCTOR("--model", folder, "--drafter", t_path("same")), 0, "1 are in one tokenizer only");
    t_write_json("same/tokenizer.json", "{'model':{'vocab':[['a',0],['b',-1],['c',-2],['z',-3]]}}");
    expect(DOCTOR("--model", folder, "--drafter", t_path("same")), 1, "\"z\" in the drafter");
}

Test(doctor_models, finds_what_is_wrong_with_a_folder) {
    const char *folder = write_folder("m", "abcd");
    expect(DOCTOR("--model", folder), 0, "llama, 4 tokens");
    expect(DOCTOR("--model", t_path("nowhere")), 1, "No such file");
    expect(DOCTOR("--model", t_path("")), 1, "has no config.json");
    drop_last_byte(t_path("m/model.safetensors"));
    expect(DOCTOR("--model", folder), 1, "cut off");
    t_write("m/model.safetensors", "version https://git-lfs.example/spec/v1\n");
    expect(DOCTOR("--model", folder), 1, "git lfs pull");
    write_weights("m/model.safetensors", 5);
    expect(DOCTOR("--model", folder), 1, "the token embedding has 5 rows");
    remove(t_path("m/model.safetensors"));
    expect(DOCTOR("--model", folder), 1, "has no weights");

    t_write_json("m/model.safetensors.index.json",
                 "{'weight_map':{'a':'1.safetensors','b':'2.safetensors'}}");
    write_weights("m/1.safetensors", 4);
    expect(DOCTOR("--model", folder), 1, "2.safetensors: No such file");
    write_weights("m/2.safetensors", 4);
    t_write_json("m/config.json", "{'model_type':'vision','text_config':{'vocab_size':4}}");
    expect(DOCTOR("--model", folder), 0, "vision, 4 tokens");
    t_write_json("m/config.json", "{\n'model_type':");
    expect(DOCTOR("--model", folder), 1, "config.json:2:");
}

Test(doctor_models, finds_what_is_wrong_with_a_gguf_file) {
    const char *path = write_gguf("m.gguf", "abcd", 0);
    expect(DOCTOR("--model", path), 0, "llama, 4 tokens");
    drop_last_byte(path);
    expect(DOCTOR("--model", path), 1, "cut off");
    expect(DOCTOR("--model", t_write("text.gguf", "<html>")), 1, "not a GGUF file");
    path = write_gguf("m-00001-of-00002.gguf", "abcd", 2);
    expect(DOCTOR("--model", path), 1, "m-00002-of-00002.gguf: No such file");
    expect(DOCTOR("--model", write_gguf("m-00002-of-00002.gguf", "", 2)), 1, "name the first part");
    expect(DOCTOR("--model", path), 0, "llama, 4 tokens");
}

Test(doctor_models, a_model_must_suit_the_named_engine) {
    const char *folder = write_folder("m", "abcd"), *gguf = write_gguf("m.gguf", "abcd", 0);
    t_write_json("m/config.json", "{'model_type':'llama','vocab_size':4}");
    expect(DOCTOR("run", "--model", folder), 1, "runs only \"gpt2\"");
    expect(DOCTOR("run", "--model", gguf), 1, "which is for llama.cpp");
    expect(DOCTOR("llama.cpp", "--model", folder), 1, "convert_hf_to_gguf.py");
    t_expect_in(DOCTOR("llama.cpp", "--model", gguf, "--drafter", write_gguf("padded.gguf", "abcde", 0))->out,
                "llama.cpp accepts this");
}

static bool reads_as_gguf(const char *bytes, size_t size) {
    static const char *path;
    path = path ? path : t_path("damaged.gguf");
    dc_model_facts facts = {0};
    const bool ok = dc_file_write(path, bytes, size, NULL) && dc_read_gguf(path, &facts, NULL);
    dc_arena_free(&facts.arena);
    return ok;
}

Test(doctor_models, no_cut_gguf_file_passes_and_no_damaged_one_crashes) {
    size_t size = 0;
    char *bytes = dc_file_read(write_gguf("m.gguf", "abcd", 0), 1 << 20, &size, NULL);
    cr_assert(reads_as_gguf(bytes, size));
    for (size_t cut = 0; cut < size; cut++)
        cr_assert_not(reads_as_gguf(bytes, cut), "cut at %zu", cut);
    dc_rng rng = {1};
    size_t refused = 0;
    for (size_t trial = 0; trial < 4 * size; trial++) {
        const char before = bytes[trial % size];
        bytes[trial % size] = (char)(trial < size ? 0xff : trial < 2 * size ? 0 : dc_rng_next(&rng));
        refused += !reads_as_gguf(bytes, size);
        bytes[trial % size] = before;
    }
    cr_expect_gt(refused, size);
    free(bytes);
}
