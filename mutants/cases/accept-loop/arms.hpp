// What the weak suite and the mended one share: a small harness, and six of their seven arms.
#pragma once

#include <stdint.h>
#include <stdio.h>

extern "C" int dc_shim_decide(int vocab, int k, const int32_t *drafts, const float *q, const float *p,
                              const float *u_accept, float u_sample, int32_t *tokens);

// Two drafts from a vocabulary of three. What lies past them would be accepted, so that an overrun shows.
struct Round {
    int32_t drafts[2];
    float q[2][3], p[3][3], u_accept[2], u_sample;
    int count;
    int32_t tokens[3];
};

static int failures;

static void arm(const char *name, const Round &round) {
    const int32_t drafts[3] = {round.drafts[0], round.drafts[1], 0};
    const float u_accept[3] = {round.u_accept[0], round.u_accept[1], 0};
    float q[12] = {}, p[12] = {};
    for (int i = 0; i < 9; i++) {
        q[i] = i < 6 ? round.q[i / 3][i % 3] : 0.25f;
        p[i] = round.p[i / 3][i % 3];
    }
    int32_t tokens[4] = {-1, -1, -1, -1};
    bool passed = dc_shim_decide(3, 2, drafts, q, p, u_accept, round.u_sample, tokens) == round.count;
    for (int i = 0; i < round.count; i++)
        passed = passed && tokens[i] == round.tokens[i];
    printf("%s %s\n", passed ? "ok" : "FAIL", name);
    fflush(stdout);
    failures += !passed;
}

// clang-format off
static void six_sound_arms() {
    arm("accepts every draft and adds the bonus",
        {{1, 2}, {{0, 1, 0}, {0, .5, .5}}, {{.25, .75, 0}, {.75, 0, .25}, {.25, .25, .5}}, {.5, .25}, .375, 3, {1, 2, 1}});
    arm("draws the correction from the residual",
        {{0, 1}, {{1, 0, 0}, {.25, .75, 0}}, {{1, 0, 0}, {.5, .25, .25}, {1, 0, 0}}, {.5, .5}, .625, 2, {0, 2}});
    arm("rejects when u q equals p",
        {{0, 2}, {{1, 0, 0}, {.25, .25, .5}}, {{1, 0, 0}, {.375, .375, .25}, {0, 0, 1}}, {.5, .5}, .25, 2, {0, 0}});
    arm("rejects a draft that q cannot give",
        {{0, 0}, {{1, 0, 0}, {0, 0, 1}}, {{1, 0, 0}, {.25, .75, 0}, {1, 0, 0}}, {.5, .5}, .5, 2, {0, 1}});
    arm("draws from p when the residual is empty",
        {{0, 0}, {{1, 0, 0}, {0, .5, .5}}, {{1, 0, 0}, {0, .5, .5}, {1, 0, 0}}, {.5, .5}, .75, 2, {0, 2}});
    arm("never draws a token without weight",
        {{0, 0}, {{1, 0, 0}, {1, 0, 0}}, {{1, 0, 0}, {1, 0, 0}, {0, 1, 0}}, {.5, .5}, 0, 3, {0, 0, 1}});
}
// clang-format on
