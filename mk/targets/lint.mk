own_files = $(sort $(patsubst ./%,%,$(shell find . \( -path ./build -o -name '.?*' \) -prune -o \( $(1) \) -print)))
C_FILES = $(call own_files,-name '*.c')
# Through find, since one of the mutation cases has spaces in its paths.
clang_format = find . \( -path ./build -o -name '.?*' \) -prune -o \
	\( -name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cc' -o -name '*.cu' -o -name '*.cuh' -o -name '*.mm' \) -print0 | xargs -0 clang-format
PYTHON_FILES = $(call own_files,-name '*.py')
PYTHON_SOURCES = $(filter-out tests/%,$(PYTHON_FILES))
LINT_VENV := $(BUILD)/lint-venv

.PHONY: lint lint-c lint-python format
lint: lint-c lint-python ## clang-format, clang-tidy, ruff and mypy

# `make tidy/oracle/follow/history.c` checks one file. A part sets TIDY_FLAGS for files that need more.
# The analyzer follows paths through each function up to TIDY_NODES steps. Its own default, 225000, takes 20 CPU minutes.
TIDY_NODES ?= 20000
tidy/%: % FORCE | $(GENERATED)
	$(Q)log=$$(clang-tidy --quiet $< -- -std=c11 $(DC_CPPFLAGS) $(TIDY_FLAGS) \
		-Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES) 2>&1) || { echo "$$log"; exit 1; }

lint-c: $(addprefix tidy/,$(C_FILES))
	$(Q)$(clang_format) --dry-run --Werror

$(LINT_VENV)/ready: scripts/packages/lint-python.txt
	$(PYTHON) -m venv $(LINT_VENV)
	$(LINT_VENV)/bin/pip install --quiet -r $<
	touch $@

lint-python: $(LINT_VENV)/ready
	$(LINT_VENV)/bin/ruff check --no-cache .
	$(LINT_VENV)/bin/ruff format --no-cache --check $(PYTHON_FILES)
	$(LINT_VENV)/bin/mypy --cache-dir $(BUILD)/mypy $(PYTHON_SOURCES)

format: ## rewrite C sources in the project's format
	$(Q)$(clang_format) -i
