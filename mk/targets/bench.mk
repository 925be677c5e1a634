.PHONY: bench
$(BUILD)/bench/speed: $(call objects,$(wildcard bench/speed/*.c)) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(DC_LIBS)

bench: all $(BUILD)/bench/speed $(ENGINES_VENV)/ready ## measure checking against memcmp, NumPy and torch; needs 11 GB of disk
	$(ENGINES_PYTHON) bench/speed/measure.py $(BUILD)

.PHONY: bench-scaling
bench-scaling: all ## measure what ten times the trace costs check, dialect and reduce; needs 800 MB of disk
	python3 bench/scaling.py $(BUILD)/decodecheck
