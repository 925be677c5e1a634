/* Right decisions from wrong logits. */
#include "runners/subjects/engine/faults/faults.h"

/* After each prefill, every layer's cached values land in the place of its keys, and the other way round. */
static bool corrupt_kv(dc_engine *engine, dc_engine_round *round) {
    const dc_kv *kv = &round->slot->target;
    for (size_t layer = 0; round->path == DC_PREFILL && layer < kv->layers; layer++) {
        float *keys = dc_kv_keys(kv, layer), *values = dc_kv_values(kv, layer);
        for (size_t i = 0; i < kv->length * kv->width; i++) {
            const float key = keys[i];
            keys[i] = values[i];
            values[i] = key;
        }
    }
    return dc_honest_phases.extend_history(engine, round);
}

const dc_fault dc_forward_faults[] = {{.name = "corrupt-kv",
                                       .summary = "exchanges the keys and values that a prefill has cached",
                                       .kind = DC_FAULT_FORWARD,
                                       .phases = {.extend_history = corrupt_kv}},
                                      {0}};
