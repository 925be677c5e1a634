# Digests made on a device. Without a GPU the Triton kernels run in the interpreter of vLLM's environment.
# On a GPU, CUDA_PYTHON must have torch, Triton, transformers and pytest.
CUDA_PYTHON ?= $(PYTHON)
DIGESTS_EXAMPLE := $(BUILD)/examples/digests-cuda
digest_tests = $(PYTHON_ENV) $(1) -m pytest -q -p no:cacheprovider tests/digests $(PYTEST_FLAGS)

.PHONY: test-digests test-cuda-digests bench-capture-cuda
test-engines: test-digests
test-digests: all $(VLLM_ENV)/ready ## test the Triton digests, and the planted faults through them, on a CPU
	$(Q)$(call digest_tests,$(VLLM_ENV)/bin/python) --ignore=tests/digests/test_cuda.py

$(DIGESTS_EXAMPLE): examples/digests/engine.cu include/decodecheck/digest.cuh $(call objects,fixtures/capture.c)
	@mkdir -p $(@D)
	$(NVCC) $(NVCCFLAGS) -Iinclude -o $@ $(filter-out %.cuh,$^)

test-cuda-digests: $(BUILD)/decodecheck $(DIGESTS_EXAMPLE) ## test the Triton and CUDA digests; needs an NVIDIA GPU
	DC_DIGESTS_EXAMPLE='$(abspath $(DIGESTS_EXAMPLE))' $(call digest_tests,$(CUDA_PYTHON))

bench-capture-cuda: $(BUILD)/decodecheck ## measure what digests add to a decode step; needs an NVIDIA GPU with 60 GB
	$(PYTHON_ENV) $(CUDA_PYTHON) bench/digests/capture_cost.py
