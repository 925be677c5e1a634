LLAMA_SHIM_SOURCES := $(wildcard runners/adapters/llamacpp/shim/*.c) support/arena.c
LLAMA_HEADERS := $(wildcard runners/adapters/llamacpp/*.h runners/adapters/llamacpp/shim/*.h include/decodecheck/*.h)

# It exports its hooks alone, and lets libllama's C++ exceptions pass through them.
$(BUILD)/libdecodecheck-llama-shim.so: $(LLAMA_SHIM_SOURCES) $(LLAMA_HEADERS) $(BUILD)/flags
	$(Q)$(COMPILE) -shared -fvisibility=hidden -fexceptions $(LDFLAGS) -o $@ $(LLAMA_SHIM_SOURCES) -ldl

$(LLAMA_TAP): $(call objects,$(LLAMA_TAP_SOURCE) fixtures/capture.c reference/settings.c support/arena.c)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

# The mock of libllama, with b9222's interface, a newer one and one that lacks a function, and the programs that use it.
LLAMA_MOCK_SOURCES := tests/llamacpp/mock/model.c tests/llamacpp/mock/samplers.c
LLAMA_MOCK_NEEDS := tests/llamacpp/mock/mock.h $(LLAMA_HEADERS) $(BUILD)/flags
LLAMA_MOCK_SERVERS := server server-newer server-incomplete
$(LLAMA_MOCK)/libserver-newer.so $(LLAMA_MOCK)/server-newer: MOCK_FORM := -DMOCK_NEWER
$(LLAMA_MOCK)/libserver-incomplete.so: MOCK_FORM := -DMOCK_INCOMPLETE

$(LLAMA_MOCK_SERVERS:%=$(LLAMA_MOCK)/lib%.so): $(LLAMA_MOCK_SOURCES) $(LLAMA_MOCK_NEEDS)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $(MOCK_FORM) -shared $(LDFLAGS) -o $@ $(LLAMA_MOCK_SOURCES) -lm

$(LLAMA_MOCK_SERVERS:%=$(LLAMA_MOCK)/%): $(LLAMA_MOCK)/%: tests/llamacpp/mock/server.c $(LLAMA_MOCK)/lib%.so
	$(Q)$(COMPILE) $(MOCK_FORM) $(LDFLAGS) -o $@ $< -L$(@D) -l$* -lm -Wl,-rpath,'$$ORIGIN'

$(LLAMA_MOCK)/tapped: tests/llamacpp/mock/tapped.c $(LLAMA_MOCK_SOURCES) $(LLAMA_TAP) $(LLAMA_MOCK_NEEDS)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $(LDFLAGS) -o $@ $< $(LLAMA_MOCK_SOURCES) $(LLAMA_TAP) -lm

# ---- The real llama.cpp. LLAMACPP may name an installation of b9222 that is already there. ----
LLAMACPP ?= $(BUILD)/llamacpp
LLAMA_INSTALLED := $(LLAMACPP)/include/llama.h
LLAMA_REAL := $(BUILD)/llamacpp-tests
LLAMA_RELEASE := b9222
LLAMA_GGUFS := $(MODELS)/gpt2.gguf $(MODELS)/distilgpt2.gguf

$(LLAMA_INSTALLED):
	scripts/install-llamacpp $(LLAMACPP)

$(LLAMA_GGUFS): $(MODELS)/%.gguf: $(MODELS)/%/model.safetensors scripts/gpt2_to_gguf.py | $(ENGINES_VENV)/ready
	$(ENGINES_PYTHON) scripts/gpt2_to_gguf.py $(<D) $@

$(LLAMA_REAL)/faults: examples/llama-cpp/faults.c $(LLAMA_TAP) $(LLAMA_INSTALLED)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -isystem $(LLAMACPP)/include $(LDFLAGS) -o $@ $< $(LLAMA_TAP) -L$(LLAMACPP)/lib -lllama \
		-Wl,-rpath,$(abspath $(LLAMACPP))/lib

$(LLAMA_REAL)/layout-real: REAL_HEADER := -isystem $(LLAMACPP)/include -include llama.h \
	$(if $(filter newest,$(LLAMA_RELEASE)),-DDC_LLAMA_HAS_PROCESS -Wno-deprecated-declarations)
$(LLAMA_REAL)/layout-real $(LLAMA_REAL)/layout-ours: tests/llamacpp/real/layout.c $(LLAMA_HEADERS) $(LLAMA_INSTALLED)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) $(REAL_HEADER) $(LDFLAGS) -o $@ $<

$(LLAMA_REAL)/wrong_sampler.so: tests/llamacpp/real/wrong_sampler.c $(LLAMA_HEADERS)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -shared $(LDFLAGS) -o $@ $< -ldl

.PHONY: demo-llamacpp test-llamacpp
demo-llamacpp: $(BUILD)/decodecheck $(LLAMA_REAL)/faults ## catch two real faults of llama.cpp b9222; needs no model
	@examples/llama-cpp/show-faults $^ $(LLAMA_REAL) $(LLAMA_RELEASE)

test-engines: test-llamacpp
test-llamacpp: all demo-llamacpp $(LLAMA_GGUFS) $(ENGINES_VENV)/ready ## the llama.cpp half of test-engines
	DC_BUILD='$(abspath $(BUILD))' DC_LLAMACPP='$(abspath $(LLAMACPP))' DC_MODELS='$(abspath $(MODELS))' \
		DC_LLAMA_HELPERS='$(abspath $(LLAMA_REAL))' DC_LLAMA_RELEASE=$(LLAMA_RELEASE) \
		PYTHONPATH=scripts $(ENGINES_PYTHON) -B -m pytest -q -s -p no:cacheprovider tests/llamacpp/real $(PYTEST_FLAGS)
test-llamacpp: $(addprefix $(LLAMA_REAL)/,layout-real layout-ours wrong_sampler.so)

# The same tests on the newest source, but for those of the other programs, which are not built.
LLAMACPP_NEWEST ?= $(BUILD)/llamacpp-newest
.PHONY: test-llamacpp-newest
test-engines-newest: test-llamacpp-newest
test-llamacpp-newest: ## build llama-server from the newest source on PyPI, and record it
	PYTHON='$(PYTHON)' scripts/build-llamacpp-newest $(LLAMACPP_NEWEST)
	$(MAKE) test-llamacpp LLAMACPP=$(LLAMACPP_NEWEST) LLAMA_RELEASE=newest LLAMA_REAL=$(LLAMA_REAL)-newest

tidy/examples/llama-cpp/%: TIDY_FLAGS += -Itests/llamacpp/mock

# Exit code 1 is what the demo is for: llama.cpp b9222 has a fault that the audit finds.
.PHONY: demo-audit
demo-audit: all $(LLAMA_INSTALLED) $(MODELS)/distilgpt2.gguf ## download llama.cpp and DistilGPT-2, and audit llama-server
	$(BUILD)/decodecheck audit -o $(BUILD)/audit -- $(LLAMACPP)/bin/llama-server -m $(MODELS)/distilgpt2.gguf \
		--threads 1 --port {port} || test $$? = 1
