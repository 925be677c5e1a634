/* The releases of llama.cpp that the adapter was run on, and what it needs of any other. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_RELEASES_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_RELEASES_H

#include <stdbool.h>
#include <string.h>

#define DC_LLAMA_RELEASES_RUN "b9222 and f5e6915"

/* Our name for the release that a line like that of `llama-server --version` describes, or NULL if the
 * adapter was not run on it. A build from a source package has the number 1, so its commit tells. */
static inline const char *dc_llama_release_run(const char *version) {
    if (strstr(version, "3c585b3") || strstr(version, " 9222 ("))
        return "b9222";
    return strstr(version, "f5e6915") ? "f5e6915" : NULL;
}

/* The first function that the shim cannot do without and that `has` denies, or NULL. */
static inline const char *dc_llama_missing_function(bool (*has)(void *library, const char *name),
                                                    void *library) {
    static const char *const needed[] = {
        "llama_sampler_apply",    "llama_sampler_accept",    "llama_sampler_free",
        "llama_sampler_name",     "llama_sampler_chain_n",   "llama_sampler_chain_get",
        "llama_sampler_get_seed", "llama_get_logits_ith",    "llama_n_ctx",
        "llama_get_model",        "llama_model_n_ctx_train", "llama_model_get_vocab",
        "llama_vocab_n_tokens",   "llama_vocab_is_eog",      "llama_token_to_piece",
        "llama_tokenize",         "llama_detokenize"};
    static const char *const mirrored[] = {"llama_batch_ext_add_token", "llama_batch_ext_set_pos",
                                           "llama_batch_ext_set_output_logits", "llama_batch_ext_clear"};
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        if (!has(library, needed[i]))
            return needed[i];
    if (!has(library, "llama_process"))
        return has(library, "llama_decode") ? NULL : "llama_decode or llama_process";
    for (size_t i = 0; i < sizeof mirrored / sizeof *mirrored; i++)
        if (!has(library, mirrored[i]))
            return mirrored[i];
    return NULL;
}

#endif
