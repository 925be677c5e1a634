#include "fixtures/arrays/safetensors.h"
#include "tests/fuzz/targets/fuzz.h"

static void load(int fd, size_t file_size, const dc_tensor *tensor) {
    uint64_t product = 1;
    for (size_t i = 0; i < tensor->rank; i++)
        product *= tensor->shape[i];
    REQUIRE(product == tensor->count);
    if (!tensor->count || tensor->count > 1 << 16)
        return;
    float *values = malloc(tensor->count * sizeof *values);
    const bool present = tensor->is_float && tensor->offset + tensor->size <= file_size;
    REQUIRE(dc_safetensors_load(fd, tensor, values, NULL) == present);
    free(values);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const int fd = file_holding(data, size);
    dc_safetensors file;
    dc_error error = {""};
    if (!dc_safetensors_read(fd, &file, &error)) {
        REQUIRE(error.message[0]);
        return 0;
    }
    for (size_t i = 0; i < file.tensors.count; i++) {
        const dc_tensor *tensor = file.tensors.entries[i].value;
        REQUIRE(dc_safetensors_find(&file, tensor->name) == tensor);
        load(fd, size, tensor);
    }
    dc_safetensors_free(&file);
    return 0;
}
