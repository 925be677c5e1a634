ARM_CC ?= aarch64-linux-gnu-gcc
ARM_RUN ?= qemu-aarch64
ARM_SOURCES := tests/oracle/probes/arm.c tests/oracle/scan_cases.c oracle/evidence/scan.c oracle/evidence/proof.c \
	oracle/follow/history.c support/arena.c \
	oracle/follow/repeats.c reference/stages/repeats.c reference/stages/penalty.c reference/half.c reference/dialect.c

.PHONY: test-arm
test-arm: ## on x86, test the vector scan's NEON build under emulation
	scripts/install-packages scripts/packages/arm.txt
	@mkdir -p $(BUILD)
	$(Q)$(ARM_CC) -O2 -static -I. -Iinclude -std=c11 -ffp-contract=off $(WARNINGS) -o $(BUILD)/scan-arm $(ARM_SOURCES) -lm
	$(ARM_RUN) $(BUILD)/scan-arm
