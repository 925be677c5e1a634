ARM_CC ?= aarch64-linux-gnu-gcc
ARM_RUN ?= qemu-aarch64
ARM_SOURCES := $(addprefix tests/oracle/,probes/arm.c scan_cases.c sums_cases.c) \
	$(addprefix oracle/,evidence/scan.c evidence/proof.c evidence/sums.c follow/history.c follow/repeats.c) \
	$(addprefix reference/,stages/repeats.c stages/penalty.c stages/stage.c half.c dialect.c) \
	support/arena.c support/crew.c

.PHONY: test-arm
test-arm: ## on x86, test the vector scan's NEON build under emulation
	scripts/install-packages scripts/packages/arm.txt
	@mkdir -p $(BUILD)
	$(Q)$(ARM_CC) -O2 -static -I. -Iinclude -std=c11 -D_XOPEN_SOURCE=700 -pthread -ffp-contract=off $(WARNINGS) -o $(BUILD)/scan-arm $(ARM_SOURCES) -lm
	$(ARM_RUN) $(BUILD)/scan-arm
