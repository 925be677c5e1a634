ACCEPTANCE := $(BUILD)/acceptance
ACCEPTANCE_RUN = $(BUILD)/decodecheck run $(GPT2_FIXTURE) --model '$(MODELS)/gpt2' --differences

.PHONY: acceptance report-picture
acceptance: $(BUILD)/decodecheck models ## acceptance of DistilGPT-2 under GPT-2, with the lossless check; downloads the models
	@mkdir -p $(ACCEPTANCE)
	$(ACCEPTANCE_RUN) --drafter none -o $(ACCEPTANCE)/plain.jsonl
	$(ACCEPTANCE_RUN) --drafter '$(MODELS)/distilgpt2' -o $(ACCEPTANCE)/speculative.jsonl
	$(BUILD)/decodecheck stats $(ACCEPTANCE)/speculative.jsonl --by set --plain $(ACCEPTANCE)/plain.jsonl
	$(BUILD)/decodecheck compare $(ACCEPTANCE)/plain.jsonl $(ACCEPTANCE)/speculative.jsonl

report-picture: $(BUILD)/decodecheck ## remake docs/report.png; needs chromium, pngquant and fonts-inter
	scripts/report-picture $(BUILD)/decodecheck docs/report.png
