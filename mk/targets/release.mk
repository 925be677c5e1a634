.PHONY: test-golden
test-golden: $(BUILD)/decodecheck ## hold `check` to the first release's verdicts
	$(Q)$(PYTHON) -B tests/release/golden.py $<
