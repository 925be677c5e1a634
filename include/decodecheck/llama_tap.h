/* The tap: a llama_sampler that records the decisions of the samplers inside it.
 *
 * For programs that link libllama. Link with -ldecodecheck-llama-tap -lllama; the archive holds the trace
 * writer too. Open the capture with the dialect "llama.cpp". A failure sticks in the capture, so look at
 * what dc_capture_close returns. */
#ifndef DECODECHECK_LLAMA_TAP_H
#define DECODECHECK_LLAMA_TAP_H

#include "capture.h"

#ifdef __cplusplus
extern "C" {
#endif

struct llama_sampler;

/* A sampler that runs `rewrite` (bias and penalties; may be NULL) and then `pick` (truncation, temperature
 * and the draw). It takes over both, also when it returns NULL for want of memory. Use it wherever you used
 * your chain, and free it before the capture is closed.
 *
 * `request` is copied. It says what the client asked for, and its prompt is the one that the penalties are
 * meant to count. The history is that prompt and the tap's own picks: accepts are passed on, not believed.
 * A pick is recorded at the accept that follows it; a second apply before that replaces it.
 *
 * A clone that goes on to pick, and a tap that is reset, write a request of their own, "ID/2" and so on.
 * A clone's prompt is the whole history so far. */
struct llama_sampler *dc_llama_tap(dc_capture *capture, size_t vocab, const dc_request *request,
                                   struct llama_sampler *rewrite, struct llama_sampler *pick);

/* For speculative decoding: the picks from now until the next call are one forward's, which was fed `anchor`
 * and then `drafts`. Once you use it, call it for every forward, with no drafts for a plain one. */
void dc_llama_tap_round(struct llama_sampler *tap, int32_t anchor, const int32_t *drafts, size_t count);

/* Optional: ends the request with what the client received. `finish->request` is ignored. A clone writes only
 * the part of the output that follows its history, and no counters. */
void dc_llama_tap_finish(struct llama_sampler *tap, const dc_finish *finish);

#ifdef __cplusplus
}
#endif

#endif
