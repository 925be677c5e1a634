/* What the Vulkan subject refuses before it needs a device. `make test-shaders` runs the shaders themselves.
 */
#include "tests/kit/support.h"

Test(kit_vulkan, validation_without_shaders_is_refused) {
    const dc_process_result *run = t_decodecheck("run", "--validation", "on");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "need --backend vulkan");
}

Test(kit_vulkan, arithmetic_that_the_shaders_lack_is_refused) {
    const dc_process_result *run = t_decodecheck("vulkan", t_kit("--max-vocab", "1", "--dialect", "sglang"));
    t_expect_exit(run, 2);
    t_expect_in(run->err, "apply repetition first");
    run = t_decodecheck("run", "--backend", "vulkan", "--dtype", "bf16");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "f32 logits only");
}

Test(kit_vulkan, a_run_with_no_device_leaves_no_earlier_output_to_pass) {
    const char *kit = t_kit("--max-vocab", "1");
    t_run_example(kit, NULL, NULL);
    t_kit_verdict(kit, 0);
    const char *none = t_path("no-driver.json");
    const dc_process_result *run = t_run((dc_process_spec){
        .argv = T_ARGV(t_built("decodecheck"), "vulkan", kit),
        .env = T_ARGV(t_format("VK_DRIVER_FILES=%s", none), t_format("VK_ICD_FILENAMES=%s", none))});
    t_expect_exit(run, 2);
    t_kit_verdict(kit, 2);
}
