# docs/compatibility.md says what these hold. RELEASE_FLAGS='--only kits' runs one part.
.PHONY: test-golden test-release test-abi
test-golden: $(BUILD)/decodecheck ## hold `check` to the first release's verdicts
	$(Q)$(PYTHON) -B tests/release/golden.py $<

test-release: all $(ENGINES_VENV)/ready ## hold the build to each release's flags, JSON keys, programs and files
	$(Q)$(ENGINES_PYTHON) -B tests/release/release.py $(BUILD) $(ABI_VERSION) $(RELEASE_FLAGS)

test-abi: $(SHARED_LIBRARY) ## hold the headers and the soname to each release's
	$(Q)scripts/install-packages scripts/packages/abi.txt
	$(Q)$(PYTHON) -B tests/release/abi.py $(BUILD) $(ABI_VERSION) $(RELEASE_FLAGS)
