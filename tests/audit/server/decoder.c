/* Logits from a hash of the last tokens, with a language model's liking for repeats, and a plain sampler. */
#include <math.h>
#include <string.h>

#include "server.h"

uint64_t scramble(uint64_t x) {
    x = (x ^ x >> 33) * 0xff51afd7ed558ccdu;
    x = (x ^ x >> 33) * 0xc4ceb9fe1a85ec53u;
    return x ^ x >> 33;
}

static double unit(uint64_t x) {
    return (double)(scramble(x + 1) >> 11) / 9007199254740992.0;
}

const char *piece(int token) {
    static const char *const NAMED[] = {" apple", " river", " tiger", " garden", " cat", " dog",
                                        " sun",   " red",   "ing",    ",",       "\n",   "\xc3\xa9"};
    static char made[VOCAB][24];
    if (token >= 52)
        return NAMED[token - 52];
    snprintf(made[token], sizeof made[token], trait("hostile-text") ? " <b>'$(%c%c)`\"|" : " q%c%c",
             'a' + token / 26, 'a' + token % 26);
    return made[token];
}

/* A word that is no piece becomes a token that is never generated; with `tiny-vocabulary`, each letter does.
 */
int tokenize(const char *text, int *tokens, int count) {
    while (*text && count < LONGEST / 2) {
        int token = 0;
        while (token < VOCAB && strncmp(text, piece(token), strlen(piece(token))) != 0)
            token++;
        const size_t length = token < VOCAB ? strlen(piece(token))
                                            : 1 + (trait("tiny-vocabulary") ? 0 : strcspn(text + 1, " "));
        for (size_t i = 0; token >= VOCAB && i < length; i++)
            token = 100 + (token * 31 + (unsigned char)text[i]) % 900;
        tokens[count++] = token;
        text += length;
    }
    return count;
}

bool suffers(const job *request, const char *fault) {
    return trait(fault) && (!trait("under-load") || request->batch > 1) &&
           (!trait("past-64") || request->row >= 64) && (!trait("when-cold") || request->temperature < 1);
}

/* With `bf16`, logits are quarters, and drift with the batch and with whether the token was in the prompt. */
static void forward(const job *request, const int *history, int length, double *logits) {
    const bool drifts = trait("bf16"),
               corrupt = suffers(request, "corrupt-forward") && length > request->prompt_count;
    uint64_t context = 0;
    int counts[VOCAB] = {0};
    for (int i = 0; i < length; i++) {
        context = scramble(context * 3 + (uint64_t)history[i]);
        counts[history[i] % VOCAB] += history[i] < VOCAB;
    }
    const uint64_t shape = context + 977 * (uint64_t)request->batch + (length == request->prompt_count);
    for (int token = 0; token < VOCAB; token++) {
        const double draw = unit((context + corrupt) * VOCAB + (uint64_t)token);
        logits[token] = 5 * draw * draw * draw + (counts[token] ? 1.5 + 0.8 * log(counts[token]) : 0) -
                        (token == VOCAB - 1 ? 2 : 0);
        if (drifts)
            logits[token] = round(4 * logits[token] + 2 * unit(shape * 131 + (uint64_t)token) - 1) / 4;
    }
}

static void count_tokens(const job *request, const int *history, int length, int *counts) {
    const int window = trait("window"), produced = length - request->prompt_count;
    int begin = trait("prompt-counts") ? 0 : request->prompt_count, end = length;
    if (suffers(request, "one-behind") && produced > 0)
        end--;
    if (suffers(request, "drafts-uncounted"))
        end -= produced % 4;
    if (window && end - window > begin)
        begin = end - window;
    memcpy(counts, request->stale, sizeof request->stale);
    for (int i = begin; i < end; i++)
        counts[history[i] % VOCAB] += history[i] < VOCAB;
}

static void rewrite(const job *request, const int *history, int length, double *logits) {
    const bool swapped = suffers(request, "swapped"), biased = !suffers(request, "bias-ignored");
    const double frequency = suffers(request, "frequency-ignored") ? 0
                             : swapped                             ? request->presence
                                                                   : request->frequency;
    const double presence = suffers(request, "presence-ignored") ? 0
                            : swapped                            ? request->frequency
                                                                 : request->presence;
    const double repetition = 1 + trait("own-repetition-penalty") / 100.0;
    int counts[VOCAB];
    count_tokens(request, history, length, counts);
    for (int token = 0; token < VOCAB; token++) {
        logits[token] += biased ? request->bias[token] : 0;
        if (counts[token])
            logits[token] = logits[token] / repetition - frequency * counts[token] - presence;
    }
}

static int best_of(const double *logits) {
    int best = 0;
    for (int token = 1; token < VOCAB; token++)
        best = logits[token] > logits[best] ? token : best;
    return best;
}

static void normalize(const double *logits, double *logprobs) {
    const double best = logits[best_of(logits)];
    double sum = 0;
    for (int token = 0; token < VOCAB; token++)
        sum += exp(logits[token] - best);
    const double shift = best + log(sum);
    for (int token = 0; token < VOCAB; token++)
        logprobs[token] = logits[token] - shift;
}

/* With `own-truncation`, it also has a top-k of 20 and a min-p of 0.05 that no client can switch off. */
static void cut_tail(double top_p, double *logits) {
    const int top_k = trait("own-truncation") ? 20 : VOCAB;
    if (top_p >= 1 && top_k == VOCAB)
        return;
    double left[VOCAB], kept[VOCAB], mass = 0;
    normalize(logits, left);
    const double least = top_k < VOCAB ? left[best_of(left)] + log(0.05) : -INFINITY;
    for (int token = 0; token < VOCAB; token++)
        kept[token] = -INFINITY;
    for (int count = 0; count < top_k && mass < top_p && left[best_of(left)] > least; count++) {
        const int token = best_of(left);
        mass += exp(left[token]);
        kept[token] = logits[token];
        left[token] = -INFINITY;
    }
    memcpy(logits, kept, sizeof kept);
}

static int draw_from(job *request, const double *logits) {
    double logprobs[VOCAB], uniform = unit(request->random += 0x9e3779b97f4a7c15u);
    normalize(logits, logprobs);
    for (int token = 0; token < VOCAB; token++) {
        uniform -= exp(logprobs[token]);
        if (uniform < 0)
            return token;
    }
    return best_of(logits);
}

/* `logprobs-after` names the last stage that the logprobs show: 1 the rewrite, 2 the temperature, 3 all. */
static int pick(job *request, bool is_first, double *logits, double *logprobs) {
    const int shown = trait("logprobs-after");
    const double top_p = suffers(request, "top-p-ignored") ? 1 : request->top_p;
    if (shown >= 1)
        normalize(logits, logprobs);
    if (request->temperature == 0 || suffers(request, "always-greedy") ||
        (!is_first && suffers(request, "verifies-greedily")))
        return best_of(logits);
    const double temperature = suffers(request, "temperature-ignored") ? 1 : request->temperature;
    if (trait("truncates-first"))
        cut_tail(top_p, logits);
    for (int token = 0; token < VOCAB; token++)
        logits[token] /= temperature;
    if (shown >= 2)
        normalize(logits, logprobs);
    if (!trait("truncates-first"))
        cut_tail(top_p, logits);
    if (shown >= 3)
        normalize(logits, logprobs);
    return draw_from(request, logits);
}

void decode(job *request, output *out) {
    int history[LONGEST];
    memcpy(history, request->prompt, sizeof history);
    const int wanted = request->max_tokens + suffers(request, "past-max-tokens");
    for (out->count = 0; out->count < wanted; out->count++) {
        const int length = request->prompt_count + out->count;
        double logits[VOCAB];
        forward(request, history, length, logits);
        normalize(logits, out->logprobs[out->count]);
        rewrite(request, history, length, logits);
        history[length] = out->tokens[out->count] =
            pick(request, out->count == 0, logits, out->logprobs[out->count]);
    }
}
