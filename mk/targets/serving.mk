# What the adapters of vLLM and SGLang share.
.PHONY: test-spools
test-engines: test-spools
test-spools: all $(ENGINES_VENV)/ready
	$(Q)$(PYTEST) tests/serving

LIVE_STEPS ?= 10000000
.PHONY: bench-live
bench-live: all $(ENGINES_VENV)/ready ## measure the memory, disk and speed of record --live over ten million steps
	$(PYTHON_ENV) $(ENGINES_PYTHON) bench/live.py $(BUILD)/decodecheck $(LIVE_STEPS)
