# Other releases of the Python engines. Each lies in a folder that goes ahead of ENGINES_VENV's packages.
OTHER_RELEASES ?= $(BUILD)/other-releases
TRANSFORMERS_TESTS := $(wildcard tests/python/test_transformers*.py)
OTHER_TRANSFORMERS := test-transformers-oldest test-transformers-latest
# What differs between releases, on small models. `TRANSFORMERS_SUBSET=` runs every test.
TRANSFORMERS_SUBSET ?= real_fault or falls_back or default_length or other_ or same_tokens and sampled and not bf16 \
	or cut_a_slot and batched or keyword_asks and batched
pip_beside = rm -rf $(1) && $(ENGINES_PYTHON) -m pip install --quiet --no-compile --root-user-action=ignore \
	--no-warn-conflicts --target $(1)
pytest_beside = $(PYTEST_ENV) PYTHONPATH='$(abspath $(1)):runners/adapters/python' $(PYTEST_COMMAND)

.PHONY: test-transformers-releases $(OTHER_TRANSFORMERS) test-python-newest
test-engines: test-transformers-releases
test-engines-newest: test-python-newest
test-transformers-releases: $(OTHER_TRANSFORMERS) ## test the transformers adapter on its oldest and latest release

$(OTHER_TRANSFORMERS): test-%: $(PYTHON_TEST_NEEDS) $(OTHER_RELEASES)/%/ready
	$(Q)$(call pytest_beside,$(OTHER_RELEASES)/$*) $(TRANSFORMERS_TESTS) -k '$(TRANSFORMERS_SUBSET)'

$(OTHER_RELEASES)/%/ready: scripts/packages/%.txt | $(ENGINES_VENV)/ready
	$(call pip_beside,$(@D)) --no-deps --requirement $<
	@touch $@

test-python-newest: $(PYTHON_TEST_NEEDS)
	$(call pip_beside,$(OTHER_RELEASES)/newest) transformers mlx-lm 'mlx[cpu]'
	@ls $(OTHER_RELEASES)/newest | grep -E '^(transformers|mlx_lm)-'
	$(Q)$(call pytest_beside,$(OTHER_RELEASES)/newest) $(TRANSFORMERS_TESTS) $(MLX_TESTS)
