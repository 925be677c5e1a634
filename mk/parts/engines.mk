# The environment with the pinned Python engines. Depend on $(ENGINES_VENV)/ready.
ENGINES_VENV ?= $(BUILD)/engines-venv
ENGINES_PYTHON = $(ENGINES_VENV)/bin/python
# The one with vLLM and Triton, likewise.
VLLM_ENV ?= $(BUILD)/vllm-env
