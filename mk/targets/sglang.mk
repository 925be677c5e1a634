# The SGLang adapter, on SGLang's official wheel and a CPU.
SGLANG_ENV ?= $(BUILD)/sglang-env
SGLANG_NEWEST_ENV ?= $(BUILD)/sglang-newest-env
sglang_tests = DECODECHECK='$(abspath $(BUILD))/decodecheck' DC_MODELS='$(abspath $(MODELS))' \
	$(1)/bin/python tests/sglang/launch.py $(BUILD)/sglang \
	python -m pytest -q -p no:cacheprovider tests/sglang $(PYTEST_FLAGS)
SGLANG_TEST_NEEDS = all $(SGLANG_ENV)/ready $(DISTILGPT2)

.PHONY: test-sglang test-sglang-matrix test-sglang-newest
test-engines: test-sglang
test-engines-newest: test-sglang-newest
test-sglang: $(SGLANG_TEST_NEEDS) ## test the SGLang adapter on the pinned release
	$(Q)$(call sglang_tests,$(SGLANG_ENV)) -m 'not matrix'

test-sglang-matrix: $(SGLANG_TEST_NEEDS) ## run the SGLang tests that CI has no time for
	$(Q)$(call sglang_tests,$(SGLANG_ENV)) -m matrix

test-sglang-newest: all $(DISTILGPT2)
	scripts/make-serving-env $(SGLANG_NEWEST_ENV) scripts/packages/sglang.txt
	scripts/upgrade-serving-env $(SGLANG_NEWEST_ENV) sglang
	$(Q)$(call sglang_tests,$(SGLANG_NEWEST_ENV)) -m 'not matrix'

$(SGLANG_ENV)/ready: scripts/packages/sglang.txt scripts/make-serving-env
	scripts/make-serving-env $(SGLANG_ENV) $<
	@touch $@
