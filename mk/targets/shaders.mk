SHADER_RESULTS := $(BUILD)/shader-results
NVCC ?= nvcc
NVCCFLAGS ?= -O2 -arch=native

.PHONY: deps-shaders test-shaders shader-suites test-cuda
deps-shaders: ## install the Debian packages that the Vulkan shaders need
	scripts/install-packages scripts/packages/base.txt scripts/packages/shaders.txt

# Starts again after installing, since Vulkan is looked for as make starts. `make shader-suites` installs nothing.
test-shaders: deps-shaders ## run the kit, the engine and the planted faults on Vulkan, and mutate the shaders
	@$(MAKE) --no-print-directory shader-suites
	@$(MAKE) --no-print-directory mutants-shaders

shader-suites: $(BUILD)/decodecheck
	@status=0; for suite in kit truncation engine faults; do \
		$< suite runners/subjects/vulkan/suites/$$suite.json -o $(SHADER_RESULTS)/$$suite || status=1; \
	done; exit $$status

$(BUILD)/examples/kit-runner-cuda-fast-math: MATH := --use_fast_math
$(BUILD)/examples/kit-runner-cuda $(BUILD)/examples/kit-runner-cuda-fast-math: examples/kit/runner.cu examples/kit/kit_io.h
	@mkdir -p $(@D)
	$(NVCC) $(NVCCFLAGS) $(MATH) -o $@ $<

test-cuda: $(BUILD)/decodecheck $(BUILD)/examples/kit-runner-cuda $(BUILD)/examples/kit-runner-cuda-fast-math ## run the kit through the CUDA example; needs an NVIDIA GPU
	$< suite examples/kit/cuda.json --set runners='$(abspath $(BUILD)/examples)' -o $(SHADER_RESULTS)/cuda

# Mutation needs only the shaders and a command that reads them from files, so it runs in a folder of those.
SHADER_PROJECT := $(BUILD)/shader-mutants
MUTATED_SHADERS ?= accept_greedy accept_sampled penalty
$(SHADER_PROJECT)/decodecheck: $(call objects,runners/cli/main.c tests/shaders/mutated/spirv_files.c) \
		$(filter-out %/device/spirv.o,$(APP_OBJECTS)) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)$(LINK) -s -o $@ $^ $(DC_LIBS)

.PHONY: mutants-shaders
mutants-shaders: $(BUILD)/decodecheck $(SHADER_PROJECT)/decodecheck parsers ## mutate the accept and penalty shaders against the kit
	$(Q)cp $(SHADERS)/* $(addprefix tests/shaders/mutated/,arms config.json survivors.json) $(SHADER_PROJECT)
	$(Q)cd $(SHADER_PROJECT) && compile='$(GLSLANG) --quiet --target-env vulkan1.2' && status=0 && \
	for file in *.comp; do $$compile $$file -o $${file%.comp}.spv || exit; done; \
	for shader in $(MUTATED_SHADERS); do \
		'$(abspath $<)' mutate $$shader.comp --config config.json --survivors survivors.json \
			--build "$$compile $$shader.comp -o $$shader.spv" --test "sh arms $$shader" --timeout 20 $(MUTATE_FLAGS) || status=1; \
	done; exit $$status
