/* Whole captured rows of one prompt, alone and under load. */
#include "runners/tools/audit/forwards.h"

#include "runners/tools/audit/notes.h"
#include "tests/harness/harness.h"

/* Ten prompts, each sent twice. The second time, its row is `again`. */
static dc_forwards compare(const char *again) {
    const char *trace = "{'type':'trace','version':1,'vocab':4,'dialect':'vllm'}\n";
    dc_map seeds = {0};
    for (int id = 0; id < 20; id++) {
        dc_map_insert(&seeds, t_format("%d", id / 2));
        trace =
            t_format("%s{'type':'request','id':%d,'prompt':[1],'params':{'seed':%d}}\n"
                     "{'type':'step','request':%d,'raw':%s,'tokens':[0]}\n{'type':'finish','request':%d}\n",
                     trace, id, id / 2, id, id % 2 ? again : "[9,2,1,0]", id);
    }
    dc_forwards forwards = {0};
    dc_error error;
    cr_assert(dc_forwards_compare(t_write_json("trace.jsonl", trace), &seeds, &forwards, &error), "%s",
              error.message);
    cr_expect_eq(forwards.suspicion.observations, 10);
    dc_map_free(&seeds, NULL);
    return forwards;
}

Test(audit_forwards, drift_and_a_common_shift_pass_and_damage_does_not) {
    cr_expect_eq(compare("[9.5,2,0.75,0]").suspicion.events, 0);
    cr_expect_eq(compare("[19,12,11,10]").suspicion.events, 0);
    const dc_forwards damaged = compare("[9,2,1,6]");
    cr_expect(dc_is_convincing(&damaged.suspicion));
    cr_expect_eq(damaged.furthest, 6);
}
