# What the adapters of vLLM and SGLang share.
.PHONY: test-spools
test-engines: test-spools
test-spools: all $(ENGINES_VENV)/ready
	$(Q)$(PYTEST) tests/serving
