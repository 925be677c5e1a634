.PHONY: test-docs
test-docs: $(BUILD)/decodecheck ## run the manual's console examples and follow its links; PAGES=docs/suite.md picks some
	$(Q)$(PYTHON) -B tests/docs/faulty_pages.py $<
	$(Q)$(PYTHON) -B tests/docs/check.py $< $(PAGES)
