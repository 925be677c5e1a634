# The built-in engine on real weights. Each of these downloads GPT-2 and DistilGPT-2 if they are missing.
GPT2_FIXTURE := fixtures/engine/gpt2.json
GPT2_ARGUMENTS := $(GPT2_FIXTURE) '$(MODELS)/gpt2' '$(MODELS)/distilgpt2'
ENGINE_BENCHES := capture detection oracles

.PHONY: gpt2 test-builtin-engine $(addprefix bench-,$(ENGINE_BENCHES))
gpt2: $(BUILD)/decodecheck models ## check every decision of a speculative GPT-2 decode; downloads the models
	$(BUILD)/decodecheck run $(GPT2_FIXTURE) --model '$(MODELS)/gpt2' --drafter '$(MODELS)/distilgpt2' \
		--differences -o $(BUILD)/gpt2.jsonl

test-engines: test-builtin-engine
test-builtin-engine: $(BUILD)/decodecheck models $(ENGINES_VENV)/ready
	DC_BUILD='$(abspath $(BUILD))' DC_MODELS='$(abspath $(MODELS))' \
		$(ENGINES_PYTHON) -m pytest -q -p no:cacheprovider tests/engine

$(addprefix $(BUILD)/bench/engine/,$(ENGINE_BENCHES)): $(BUILD)/%: $(BUILD)/obj/%.o \
		$(call objects,bench/engine/rig.c bench/engine/rivals.c) $(APP_OBJECTS) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(DC_LIBS)

bench-capture: ## measure how much capture slows GPT-2 decoding
bench-detection: ## count the rounds that it takes to catch each sampling fault
bench-oracles: ## compare this oracle with rescoring and with text match, on GPT-2
$(addprefix bench-,$(ENGINE_BENCHES)): bench-%: $(BUILD)/bench/engine/% models
	OPENBLAS_NUM_THREADS=1 $< $(GPT2_ARGUMENTS)
