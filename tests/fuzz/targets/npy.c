#include "fixtures/arrays/npy.h"
#include "tests/fuzz/targets/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    dc_layout layout;
    dc_error error = {""};
    if (!dc_npy_read(file_holding(data, size), &layout, &error)) {
        REQUIRE(error.message[0]);
        return 0;
    }
    REQUIRE(layout.offset >= 10 && layout.offset <= size);
    REQUIRE(layout.dtype == DC_F32 || layout.dtype == DC_F16);
    REQUIRE(!layout.width || layout.count <= INT64_MAX / 8 / layout.width);
    return 0;
}
