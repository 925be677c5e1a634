/* The target and the drafter: each whole, fit for the engine that is wanted, and with one vocabulary. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "runners/subjects/engine/model.h"
#include "runners/tools/doctor/exam.h"
#include "runners/tools/doctor/model.h"

/* The difference in size that llama.cpp allows between the two vocabularies. */
enum { LLAMACPP_SLACK = 128 };
#define SAME_FAMILY "use a drafter that shares the target's tokenizer, such as a smaller model of its family"

static bool read_facts(const char *path, dc_model_facts *facts, dc_error *error) {
    struct stat status;
    if (stat(path, &status) == 0)
        return S_ISDIR(status.st_mode) ? dc_read_model_folder(path, facts, error)
                                       : dc_read_gguf(path, facts, error);
    facts->remedy = "download the model first, and give the path of its folder or .gguf file";
    return dc_fail(error, "%s: %s", path, strerror(errno));
}

static bool suits_engines(const dc_doctor_plan *plan, const char *path, dc_model_facts *facts,
                          dc_error *error) {
    const bool wants_gguf = plan->wanted[DC_PART_LLAMACPP];
    const bool wants_folder =
        plan->wanted[DC_PART_RUN] || plan->wanted[DC_PART_TRANSFORMERS] || plan->wanted[DC_PART_MLX_LM];
    if (facts->is_gguf && wants_folder && !wants_gguf) {
        facts->remedy = "give the model's folder, with config.json and safetensors";
        return dc_fail(error, "%s is a GGUF file, which is for llama.cpp", path);
    }
    if (!facts->is_gguf && wants_gguf && !wants_folder) {
        facts->remedy = "convert it with llama.cpp's convert_hf_to_gguf.py, and give the .gguf file";
        return dc_fail(error, "%s is a folder, and llama.cpp reads GGUF files", path);
    }
    if (facts->is_gguf || !plan->wanted[DC_PART_RUN])
        return true;
    dc_model model;
    facts->remedy = "give `run` a GPT-2 model with one model.safetensors, such as openai-community/gpt2";
    if (!dc_model_load(&model, path, error))
        return false;
    dc_model_free(&model);
    return true;
}

static bool examine_model(dc_exam *exam, const char *role, const char *path, dc_model_facts *facts) {
    dc_error error;
    if (!path)
        return false;
    if (!read_facts(path, facts, &error) || !suits_engines(exam->plan, path, facts, &error)) {
        dc_exam_note(exam, role, DC_BROKEN, facts->remedy ? facts->remedy : DC_FETCH_AGAIN, "%s",
                     error.message);
        return false;
    }
    dc_exam_ok(exam, role, "%s: %s, %zu tokens", path, facts->architecture, facts->vocab);
    return true;
}

typedef struct agreement {
    size_t same, different, one_sided;
    size_t first_different;
} agreement;

static agreement compare_tokens(const dc_model_facts *target, const dc_model_facts *drafter) {
    agreement found = {0};
    for (size_t id = 0; id < target->token_count && id < drafter->token_count; id++) {
        const char *a = target->tokens[id], *b = drafter->tokens[id];
        if (!a || !b)
            found.one_sided += a || b;
        else if (strcmp(a, b) == 0)
            found.same++;
        else if (found.different++ == 0)
            found.first_different = id;
    }
    return found;
}

/* Models of one family may pad their vocabularies differently, which only some engines put up with. */
static bool allows_padding(const dc_doctor_plan *plan, size_t a, size_t b) {
    if (plan->wanted[DC_PART_RUN] || plan->wanted[DC_PART_TRANSFORMERS])
        return false;
    return plan->wanted[DC_PART_LLAMACPP] && (a > b ? a - b : b - a) <= LLAMACPP_SLACK;
}

static void examine_vocabularies(dc_exam *exam, const dc_model_facts *target, const dc_model_facts *drafter) {
    const char *subject = "vocabularies";
    const agreement tokens = compare_tokens(target, drafter);
    if (target->vocab != drafter->vocab) {
        const bool padded =
            tokens.same && !tokens.different && allows_padding(exam->plan, target->vocab, drafter->vocab);
        dc_exam_note(exam, subject, padded ? DC_DOUBTFUL : DC_BROKEN,
                     padded ? "llama.cpp accepts this; other engines need equal sizes" : SAME_FAMILY,
                     "the target has %zu tokens and the drafter %zu", target->vocab, drafter->vocab);
    } else if (tokens.different) {
        const size_t id = tokens.first_different;
        dc_exam_note(exam, subject, DC_BROKEN, SAME_FAMILY,
                     "%zu of %zu ids differ: %zu is \"%.80s\" in the target and \"%.80s\" in the drafter",
                     tokens.different, target->vocab, id, target->tokens[id], drafter->tokens[id]);
    } else if (tokens.same == 0) {
        dc_exam_note(exam, subject, DC_DOUBTFUL, "put each model's tokenizer.json in its folder",
                     "both have %zu tokens, but the tokens themselves could not be compared", target->vocab);
    } else if (tokens.one_sided) {
        dc_exam_note(exam, subject, DC_DOUBTFUL, "keep those tokens out of prompts, or " SAME_FAMILY,
                     "%zu tokens agree, and %zu are in one tokenizer only", tokens.same, tokens.one_sided);
    } else {
        dc_exam_ok(exam, subject, "all %zu tokens agree", tokens.same);
    }
}

void dc_exam_models(dc_exam *exam) {
    dc_model_facts target = {0}, drafter = {0};
    const bool has_target = examine_model(exam, "target", exam->plan->model, &target);
    const bool has_drafter = examine_model(exam, "drafter", exam->plan->drafter, &drafter);
    if (has_target)
        exam->vocab = target.vocab;
    if (has_target && has_drafter)
        examine_vocabularies(exam, &target, &drafter);
    dc_arena_free(&target.arena);
    dc_arena_free(&drafter.arena);
}
