GENERATE = CC='$(CC)' $(PYTHON) -B scripts/generate/generate.py

.PHONY: generate test-generated
generate: ## rewrite the copies of the settings, dialect fields and presets in reference/*.def
	$(Q)$(GENERATE)

test: test-generated
test-generated:
	$(Q)$(GENERATE) --check
	$(Q)$(PYTHON) -B tests/generate/stale.py
