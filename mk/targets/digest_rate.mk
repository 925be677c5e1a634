.PHONY: bench-digest-rate
$(BUILD)/bench/digest_rate: $(call objects,bench/digest_rate.c) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(DC_LIBS)

bench-digest-rate: $(BUILD)/bench/digest_rate ## measure how many digests one core checks a second; needs 400 MB of disk
	$(Q)$< $<.jsonl; status=$$?; rm -f $<.jsonl $<.jsonl.rows; exit $$status
