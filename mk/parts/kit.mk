TEST_NEEDS += $(BUILD)/examples/kit-runner
$(BUILD)/examples/kit-runner: examples/kit/runner.c examples/kit/kit_io.h
	@mkdir -p $(@D)
	$(Q)$(CC) $(CFLAGS) $(DC_CFLAGS) $(LDFLAGS) -o $@ $< -lm
