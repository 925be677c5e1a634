SHADER_RESULTS := $(BUILD)/shader-results
NVCC ?= nvcc
NVCCFLAGS ?= -O2 -arch=native

.PHONY: deps-shaders test-shaders shader-suites test-cuda
deps-shaders: ## install the Debian packages that the Vulkan shaders need
	scripts/install-packages scripts/packages/base.txt scripts/packages/shaders.txt

# Starts again after installing, since Vulkan is looked for as make starts. `make shader-suites` installs nothing.
test-shaders: deps-shaders ## run the kit, the engine and the planted faults on Vulkan, with validation on and off
	@$(MAKE) --no-print-directory shader-suites

shader-suites: $(BUILD)/decodecheck
	@status=0; for suite in kit engine faults; do \
		$< suite runners/subjects/vulkan/suites/$$suite.json -o $(SHADER_RESULTS)/$$suite || status=1; \
	done; exit $$status

$(BUILD)/examples/kit-runner-cuda-fast-math: MATH := --use_fast_math
$(BUILD)/examples/kit-runner-cuda $(BUILD)/examples/kit-runner-cuda-fast-math: examples/kit/runner.cu examples/kit/kit_io.h
	@mkdir -p $(@D)
	$(NVCC) $(NVCCFLAGS) $(MATH) -o $@ $<

test-cuda: $(BUILD)/decodecheck $(BUILD)/examples/kit-runner-cuda $(BUILD)/examples/kit-runner-cuda-fast-math ## run the kit through the CUDA example; needs an NVIDIA GPU
	$< suite examples/kit/cuda.json --set runners='$(abspath $(BUILD)/examples)' -o $(SHADER_RESULTS)/cuda
