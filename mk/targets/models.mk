.PHONY: models
models: $(GPT2) $(DISTILGPT2) ## download GPT-2 and DistilGPT-2 (0.9 GB) into MODELS

$(GPT2):
	@scripts/fetch-model openai-community/gpt2 '$(@D)' >/dev/null

$(DISTILGPT2):
	@scripts/fetch-model distilbert/distilgpt2 '$(@D)' >/dev/null
