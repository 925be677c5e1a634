SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
TEST_OBJECTS := $(call objects,$(TEST_SOURCES))

.PHONY: test test-unit test-sanitized
test: ## run the Criterion suites, plain and under ASan and UBSan
	@$(MAKE) --no-print-directory test-unit test-soak test-golden test-audit test-structure test-docs
	@$(MAKE) --no-print-directory test-sanitized

$(BUILD)/tests/unit: $(TEST_OBJECTS) $(APP_OBJECTS) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(DC_LIBS) $(TEST_LIBS) -lcriterion

# Criterion exits 0 on a leak unless ASan aborts, and when a filter matches nothing.
# What a filter leaves out it reports as "test was skipped".
test-unit: all $(BUILD)/tests/unit $(TEST_NEEDS) ## run the suites once; FILTER='suite/*' picks some
	@DC_BUILD='$(abspath $(BUILD))' ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=print_stacktrace=1:abort_on_error=1 \
		$(BUILD)/tests/unit --tap=$(BUILD)/tests/unit.tap $(if $(FILTER),--filter '$(FILTER)')
	@$(if $(FILTER),grep -v 'SKIP test was skipped',cat) $(BUILD)/tests/unit.tap | scripts/count-skips
	@grep '^ok' $(BUILD)/tests/unit.tap | grep -qv '# SKIP' || { echo 'no test ran'; exit 1; }

test-sanitized:
	@$(MAKE) --no-print-directory test-unit BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g' SANITIZE='$(SANITIZERS)'
