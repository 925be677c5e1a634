// The function of decodecheck/shim.h. The arms call it too, so that a printed one can be pasted among them.
#include <stdint.h>

#include "accept.hpp"

extern "C" int dc_shim_decide(int vocab, int k, const int32_t *drafts, const float *q, const float *p,
                              const float *u_accept, float u_sample, int32_t *tokens) {
    return accept(vocab, k, drafts, q, p, u_accept, u_sample, tokens);
}
