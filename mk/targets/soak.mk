SOAK_LOGITS ?= 1e9
SOAK_SEED ?= 0

.PHONY: soak test-soak
$(BUILD)/tests/soak-test: $(call objects,$(wildcard tests/soak/program/*.c)) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(DC_LIBS)

soak: $(BUILD)/tests/soak-test ## check 1e9 logits of honest samplers; SOAK_LOGITS and SOAK_SEED change the run
	$< $(SOAK_LOGITS) $(SOAK_SEED)

test-soak: $(BUILD)/tests/soak-test
	@$< 2.5e7
