/* An accept function that shares no code with reference/accept/seam.c. -DFAULT=NAME plants one fault in it.
 */
#include "decodecheck/shim.h"

#include <stdlib.h>
#include <unistd.h>

enum { NONE, NO_STOP, CORRECTION_FROM_P, TIE_ACCEPTED, ZERO_Q_ACCEPTED, OVERRUN, CRASH, HANG };
#ifndef FAULT
#define FAULT NONE
#endif
static const int fault = FAULT;

static float weight(const float *p, const float *q, int id) {
    return !q ? p[id] : p[id] > q[id] ? p[id] - q[id] : 0;
}

static int draw(int vocab, const float *p, const float *q, float u) {
    float total = 0, sum = 0;
    for (int id = 0; id < vocab; id++)
        total += weight(p, q, id);
    for (int id = 0; id < vocab; id++) {
        sum += weight(p, q, id);
        if (sum > u * total)
            return id;
    }
    return -1;
}

int dc_shim_decide(int vocab, int k, const int32_t *drafts, const float *q, const float *p,
                   const float *u_accept, float u_sample, int32_t *tokens) {
    int kept = 0;
    for (int i = 0; i < k; i++) {
        const float qx = q[i * vocab + drafts[i]], px = p[i * vocab + drafts[i]];
        const int tie = fault == TIE_ACCEPTED && px > 0 && u_accept[i] * qx == px;
        if ((qx > 0 || fault == ZERO_Q_ACCEPTED) && (u_accept[i] * qx < px || tie))
            tokens[kept++] = drafts[i];
        else if (fault != NO_STOP)
            break;
    }
    if (fault == CRASH && vocab == 3)
        abort();
    if (fault == HANG && vocab == 3)
        pause();
    if (fault == OVERRUN)
        tokens[kept + 1] = 0;
    p += kept * vocab;
    tokens[kept] = kept < k && fault != CORRECTION_FROM_P ? draw(vocab, p, q + kept * vocab, u_sample) : -1;
    if (tokens[kept] < 0)
        tokens[kept] = draw(vocab, p, NULL, u_sample);
    return kept + 1;
}
