# Downloaded models. A target that needs one depends on $(GPT2) or $(DISTILGPT2).
MODELS ?= $(BUILD)/models
GPT2 := $(MODELS)/gpt2/model.safetensors
DISTILGPT2 := $(MODELS)/distilgpt2/model.safetensors
