# `record`, its preloaded shim, and the tap sampler. None of them needs llama.cpp to build.
LLAMA_TAP_SOURCE := runners/adapters/llamacpp/tap.c
APP_SOURCES += $(filter-out $(LLAMA_TAP_SOURCE),$(wildcard runners/adapters/llamacpp/*.c))
LLAMA_TAP := $(BUILD)/libdecodecheck-llama-tap.a
LLAMA_MOCK := $(BUILD)/tests/llamacpp
ifeq ($(shell uname -s),Linux)
LLAMA_SHIM := $(BUILD)/libdecodecheck-llama-shim.so
TEST_NEEDS += $(LLAMA_MOCK)/server $(LLAMA_MOCK)/server-newer $(LLAMA_MOCK)/server-incomplete
endif
TEST_NEEDS += $(LLAMA_MOCK)/tapped
EXTRA_TARGETS += $(LLAMA_SHIM) $(LLAMA_TAP)
INSTALL_PRIVATE += $(LLAMA_SHIM)
INSTALL_LIBS += $(LLAMA_TAP)
