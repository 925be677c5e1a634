/* The two usual ways to judge a greedy decode, for comparison only. Each sees just the delivered tokens, and
 * returns how many of the requests it refuses. */
#ifndef DC_BENCH_ENGINE_RIVALS_H
#define DC_BENCH_ENGINE_RIVALS_H

#include "bench/engine/rig.h"

/* Scores every token again from an empty cache, under the right penalties of the vllm dialect. A token is
 * refused if its logit lies below the best by more than 3% of the best's magnitude, and by more than 0.1. */
size_t refused_by_rescoring(const dc_models *models, const dc_workload *workload, const dc_transcript *run);
/* Compares each output with that of plain decoding. */
size_t refused_by_text(const dc_transcript *plain, const dc_transcript *run);

#endif
