$(AUDIT_TEST_SERVER): $(call objects,$(wildcard tests/audit/server/*.c))
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(DC_LIBS)

.PHONY: test-audit test-audit-honest
test-audit: $(BUILD)/decodecheck $(AUDIT_TEST_SERVER) ## audit a test server with each fault and each convention
	$(Q)$(PYTHON) -B tests/audit/matrix.py $(BUILD)

test-audit-honest: $(BUILD)/decodecheck $(AUDIT_TEST_SERVER) ## 200 seeded audits of its honest forms
	$(Q)$(PYTHON) -B tests/audit/matrix.py $(BUILD) --honest 200
