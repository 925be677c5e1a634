# `make` builds build/decodecheck. `make help` lists the other targets; each part's rules are in mk/.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
PYTHON ?= python3

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SUFFIXES:

# `make deps GOAL...` installs first and then starts again, since libraries are looked for as make starts.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
LATER_GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps after-deps $(LATER_GOALS)
deps: ## install the Debian packages that building and testing need, and the parsers of mutate
	scripts/install-packages scripts/packages/base.txt
	PYTHON='$(PYTHON)' scripts/make-parsers $(BUILD)/parsers
after-deps: deps
	$(MAKE) $(LATER_GOALS)
$(LATER_GOALS): after-deps
	@:
else
include mk/config.mk
include $(sort $(wildcard mk/parts/*.mk))
include mk/build.mk
include $(sort $(wildcard mk/targets/*.mk))
endif
