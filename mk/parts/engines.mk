# The environment with the pinned Python engines. Depend on $(ENGINES_VENV)/ready.
ENGINES_VENV ?= $(BUILD)/engines-venv
ENGINES_PYTHON = $(ENGINES_VENV)/bin/python
