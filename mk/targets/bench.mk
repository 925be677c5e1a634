.PHONY: bench
$(BUILD)/bench/speed: $(call objects,$(wildcard bench/speed/*.c)) $(LIB_OBJECTS)
	@mkdir -p $(@D)
	$(Q)$(LINK) -o $@ $^ $(DC_LIBS)

# The floors are plain loops, so they get all that the compiler can do for this processor.
FLOOR_FLAGS = -O3 -ffp-contract=fast -fno-trapping-math \
	$(if $(filter x86_64,$(shell uname -m)),-march=native -mprefer-vector-width=512,-mcpu=native)
$(BUILD)/obj/bench/speed/floor.o: private COMPILE += $(FLOOR_FLAGS)

bench: all $(BUILD)/bench/speed $(ENGINES_VENV)/ready ## measure checking against its floors, NumPy and torch; needs 11 GB of disk
	$(ENGINES_PYTHON) bench/speed/measure.py $(BUILD)
	@$(MAKE) --no-print-directory bench-digest-rate

.PHONY: bench-scaling
bench-scaling: all ## measure what ten times the trace costs check, dialect and reduce; needs 800 MB of disk
	python3 bench/scaling.py $(BUILD)/decodecheck
