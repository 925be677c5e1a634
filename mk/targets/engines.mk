# Tests against real engines. Each part adds its own target to the prerequisites of test-engines.
# ENGINES_VENV is defined in mk/parts/engines.mk, so that every file of mk/targets/ can name it.
.PHONY: test-engines test-engines-newest
test-engines: ## install the pinned engines and models into build/, and test the adapters on them
test-engines-newest: ## test the adapters on the newest release of each engine; CI does not

$(ENGINES_VENV)/ready: scripts/packages/engines-python.txt scripts/make-engines-env
	PYTHON='$(PYTHON)' scripts/make-engines-env $(ENGINES_VENV)
	@touch $@
