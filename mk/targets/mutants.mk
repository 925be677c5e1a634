.PHONY: mutants mutants-seam mutants-penalty demo-mutants bench-mutate

# One after the other, as each uses every core. MUTATE_FLAGS='--function accepts' narrows a run.
mutants: all ## mutate the seam and the penalty reference: every mutant must die, and every arm must kill
	@$(MAKE) --no-print-directory mutants-seam
	@$(MAKE) --no-print-directory mutants-penalty

mutants-seam mutants-penalty: mutants-%: all
	$(BUILD)/decodecheck mutate $(wildcard reference/*/$*.c) --config mutants/own/$*.json --exclude ./build --exclude '.*' \
		--build 'make -f mutants/own/Makefile build/$*-arms' --test 'build/$*-arms --tap --jobs 1' $(MUTATE_FLAGS)

# The weak suite must fail, with exit code 1, and the mended one pass.
DEMO_MUTATE = cd mutants/cases/accept-loop && '$(abspath $(BUILD))/decodecheck' mutate accept.hpp \
	--operator break-continue --operator drop-operand --config mutants.json
demo-mutants: all ## a short mutation run: seven green arms miss a fault, and the missing arm is printed
	@echo '--- Seven green arms. Does "stops at the first rejection" test what it says?'
	@$(DEMO_MUTATE) --build 'make weak shim.so' --test ./weak --shim shim.so; test $$? = 1
	@printf '\n--- The same run after that arm is mended:\n'
	@$(DEMO_MUTATE) --build 'make mended' --test ./mended

bench-mutate: all ## the cost of a mutant, against one build and test divided by the jobs
	$(PYTHON) bench/mutate_cost.py $(BUILD)/decodecheck

# The files that decide a verdict or a cause.
ORACLE_SUBJECTS ?= $(addprefix oracle/,check_trace.c checker.c findings.c follow/history.c \
	$(addprefix evidence/,law.c row.c scan.c sums.c) $(addprefix diagnose/,causes.c diagnosis.c formulas.c replay.c) \
	$(addprefix checks/,betting.c distribution.c greedy.c logits.c plausible.c round.c sampled.c))
.PHONY: mutants-oracle
mutants-oracle: all ## mutate the checks in oracle/; MUTATE_FLAGS='--sample 200' keeps it to minutes
	$(BUILD)/decodecheck mutate $(ORACLE_SUBJECTS) --exclude ./build --exclude '.*' \
		--build 'make -f mutants/own/Makefile build/oracle-arms' \
		--test 'build/oracle-arms --tap --jobs 1' $(MUTATE_FLAGS) -- -Iinclude -I.
