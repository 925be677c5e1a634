#include <math.h>
#include <string.h>

#include "runners/adapters/http/reply.h"
#include "tests/fuzz/targets/fuzz.h"

static void read_choice(const dc_choice *choice, size_t size) {
    REQUIRE(strlen(choice->text) <= size && strlen(choice->finish) <= size);
    for (size_t i = 0; i < choice->token_count; i++) {
        const dc_told_token *token = &choice->tokens[i];
        REQUIRE(strlen(token->picked.text) <= size && token->top_count <= DC_MOST_LISTED);
        for (size_t j = 0; j < token->top_count; j++)
            REQUIRE(strlen(token->top[j].text) <= size && isfinite(token->top[j].logprob) &&
                    (!j || token->top[j].logprob <= token->top[j - 1].logprob));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *body = calloc(size + 1, 1);
    REQUIRE(body != NULL);
    memcpy(body, data, size);
    dc_arena arena = {0};
    dc_reply reply;
    dc_error error = {""};
    if (dc_reply_parse(body, size, &arena, &reply, &error)) {
        REQUIRE((reply.refusal || reply.choice_count > 0) && reply.choice_count <= DC_MOST_CHOICES);
        for (size_t i = 0; i < reply.choice_count; i++)
            read_choice(&reply.choices[i], size);
    } else {
        REQUIRE(error.message[0]);
    }
    REQUIRE(dc_reply_complaint(body, &arena) != NULL);
    dc_arena_free(&arena);
    free(body);
    return 0;
}
