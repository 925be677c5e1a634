# The Python package and its adapters. Its tests come in two halves, which `make -j2` runs side by side.
RELEASES ?= $(BUILD)/releases
PYTHON_ENV = DECODECHECK='$(abspath $(BUILD))/decodecheck' PYTHONPATH=runners/adapters/python \
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 HF_HUB_DISABLE_PROGRESS_BARS=1
PYTEST_ENV = $(PYTHON_ENV) DC_MODELS='$(MODELS)' DC_RELEASES='$(RELEASES)'
PYTEST_COMMAND = $(ENGINES_PYTHON) -m pytest -q -p no:cacheprovider $(PYTEST_FLAGS)
PYTEST = $(PYTEST_ENV) $(PYTEST_COMMAND)
MLX_TESTS := tests/python/test_mlx_lm.py tests/python/test_mlx_lm_weights.py tests/python/test_seam.py
PYTHON_TEST_NEEDS = all $(ENGINES_VENV)/ready $(GPT2) $(DISTILGPT2)

.PHONY: test-python test-python-torch test-python-mlx example-cross-runtime
test-engines: test-python
test-python: test-python-mlx test-python-torch ## test the Python package on transformers, mlx-lm, vLLM and SGLang

test-python-mlx: $(PYTHON_TEST_NEEDS)
	$(Q)$(PYTEST) $(MLX_TESTS)

test-python-torch: $(PYTHON_TEST_NEEDS) $(RELEASES)/ready
	$(Q)$(PYTEST) tests/python $(addprefix --ignore=,$(MLX_TESTS))

# Never installed: the tests take a few functions out of each wheel.
$(RELEASES)/ready: scripts/packages/engines-releases.txt | $(ENGINES_VENV)/ready
	rm -f $(RELEASES)/vllm-*.whl $(RELEASES)/sglang-*.whl
	$(ENGINES_PYTHON) -m pip download --quiet --no-deps --only-binary :all: --python-version 3.11 \
		--platform manylinux_2_28_x86_64 --platform manylinux_2_34_x86_64 --dest $(RELEASES) --requirement $<
	@touch $@

example-cross-runtime: $(PYTHON_TEST_NEEDS) ## speculate with a PyTorch drafter and an MLX verifier
	$(PYTHON_ENV) $(ENGINES_PYTHON) examples/cross-runtime/speculate.py $(MODELS)/gpt2 $(MODELS)/distilgpt2 \
		-o $(BUILD)/cross-runtime.jsonl
