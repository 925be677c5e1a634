# The vLLM adapter, on the official wheel and one CPU core. tests/vllm/cpu_plugin.py stands in for the GPU.
VLLM_NEWEST_ENV ?= $(BUILD)/vllm-newest-env
vllm_tests = $(PYTHON_ENV) DC_DISTILGPT2='$(abspath $(MODELS))/distilgpt2' \
	$(1)/bin/python -m pytest -q -p no:cacheprovider tests/vllm -m $(2) $(PYTEST_FLAGS)

.PHONY: test-vllm test-vllm-matrix test-vllm-newest
test-engines: test-vllm
test-engines-newest: test-vllm-newest
test-vllm: all $(VLLM_ENV)/ready $(DISTILGPT2) ## test the vLLM adapter on the pinned release
	$(Q)$(call vllm_tests,$(VLLM_ENV),'not matrix')

test-vllm-matrix: all $(VLLM_ENV)/ready ## run the vLLM tests that CI has no time for
	$(Q)$(call vllm_tests,$(VLLM_ENV),matrix)

test-vllm-newest: all $(DISTILGPT2)
	scripts/make-serving-env $(VLLM_NEWEST_ENV) scripts/packages/vllm.txt
	scripts/upgrade-serving-env $(VLLM_NEWEST_ENV) vllm
	$(Q)$(call vllm_tests,$(VLLM_NEWEST_ENV),'not matrix')

mutants-vllm: $(VLLM_ENV)/ready

$(VLLM_ENV)/ready: scripts/packages/vllm.txt scripts/make-serving-env
	scripts/make-serving-env $(VLLM_ENV) $<
	@touch $@

# VLLM_PACKAGE names the folder `vllm` of a 0.35 or 0.36 wheel or checkout, for a Python that has only torch and Triton.
GPU_PYTHON ?= $(PYTHON)
.PHONY: test-gpu-truncation
test-gpu-truncation: $(BUILD)/decodecheck ## run the truncation kit on vLLM's kernels and our shaders; needs an NVIDIA GPU
	$(PYTHON_ENV) $(GPU_PYTHON) -B tests/vllm/truncation.py torch triton $(if $(VLLM_PACKAGE),--package '$(VLLM_PACKAGE)')
	$< cases $(SHADER_RESULTS)/gpu-truncation --replace --kernel truncate --kernel sample
	$< vulkan $(SHADER_RESULTS)/gpu-truncation
	$< check $(SHADER_RESULTS)/gpu-truncation
