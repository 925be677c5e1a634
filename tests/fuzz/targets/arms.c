#include "mutants/campaign/arms.h"
#include "tests/fuzz/targets/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    dc_arms arms = {0};
    REQUIRE(dc_arms_parse(&arms, (const char *)data, size));
    for (size_t i = 0; i < arms.names.count; i++) {
        REQUIRE(dc_arm_name(&arms, i)[0]);
        REQUIRE(arms.status[i] <= DC_ARM_FAILED);
        REQUIRE(dc_arms_find(&arms, dc_arm_name(&arms, i)) == i);
    }
    dc_arms_free(&arms);
    return 0;
}
