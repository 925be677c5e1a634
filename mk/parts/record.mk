# `record`: what its adapters share, and the side of it that runs vLLM and SGLang.
APP_SOURCES += $(wildcard runners/adapters/*.c runners/adapters/live/*.c)
