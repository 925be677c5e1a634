.PHONY: parsers mutants mutants-seam mutants-penalty demo-mutants bench-mutate

parsers: ## install the parsers with which mutate reads Python, Rust and kernels; `make deps` does it too
	$(Q)PYTHON='$(PYTHON)' scripts/make-parsers $(PARSERS)

# One after the other, as each uses every core. MUTATE_FLAGS='--function accepts' narrows a run.
mutants: all ## mutate the seam, the penalty reference, and the accept loops in Python and Rust
	@$(MAKE) --no-print-directory mutants-seam
	@$(MAKE) --no-print-directory mutants-penalty
	@$(MAKE) --no-print-directory mutants-python
	@$(MAKE) --no-print-directory mutants-rust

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

# The files that decide a verdict or a cause. Of diagnose/, two serve `dialect` alone.
ORACLE_SUBJECTS ?= $(filter-out oracle/diagnose/fit.c oracle/diagnose/trials.c,$(wildcard oracle/*.c \
	$(foreach part,checks evidence follow diagnose,oracle/$(part)/*.c oracle/$(part)/*/*.c) reference/stages/*.c))
# The stored survivors are those of this sample. ONE_IN=1 tries every mutant.
ONE_IN ?= 160
.PHONY: mutants-oracle
mutants-oracle: all ## mutate a sample of the oracle, and fail on a new survivor; MUTATE_FLAGS=--update-survivors stores them
	$(Q)$(BUILD)/decodecheck mutate $(ORACLE_SUBJECTS) --exclude ./build --exclude '.*' --one-in $(ONE_IN) \
		--survivors mutants/own/oracle-survivors.json --build 'make -rsf mutants/own/oracle.mk' \
		--test 'sh mutants/own/oracle-test' --timeout 300 $(MUTATE_FLAGS) -- -Iinclude -I. -I$(BUILD)/generated

# $(call weak_and_mended,LANGUAGE,FILE,TEST), where TEST runs the suite $$suite. The weak suite must miss
# one mutant, and the mended one none.
weak_and_mended = cd mutants/cases/accept-loop-$(1) && \
	mutate() { suite=$$1; shift; '$(abspath $(BUILD))/decodecheck' mutate $(2) --test "$(3)" --timeout 60 "$$@"; } && \
	{ report=$$(mutate weak --operator break-continue --operator drop-operand); status=$$?; echo "$$report"; } && \
	test $$status = 1 && echo "$$report" | grep -q 'survived .*{break => continue}' && mutate mended

.PHONY: mutants-python mutants-rust
mutants-python: all parsers
	$(Q)command -v pytest >/dev/null || scripts/install-packages scripts/packages/pytest.txt
	$(Q)$(call weak_and_mended,python,accept_loop.py,pytest sound_arms.py $$suite.py)

mutants-rust: all parsers
	$(Q)command -v cargo >/dev/null || scripts/install-packages scripts/packages/rust.txt
	$(Q)$(call weak_and_mended,rust,src/lib.rs,cargo test --test $$suite)
	$(Q)tests/mutants/rust-evidence '$(abspath $(BUILD))/decodecheck'

# The stored survivors cover every mutant of transformers' function, and one in 8 of vLLM's, whose sample
# includes this one. Store them again after a change of the arms or of a pinned release.
TRANSFORMERS_ONE_IN ?= 8
VLLM_ONE_IN ?= 32
mutate_engine = tests/mutated-engines/run '$(abspath $(BUILD))/decodecheck' '$(abspath $(1))' $(2) --jobs 1 $(MUTATE_FLAGS)
.PHONY: mutants-transformers mutants-vllm
test-engines: mutants-transformers mutants-vllm
mutants-transformers: all parsers $(ENGINES_VENV)/ready
	$(Q)$(call mutate_engine,$(ENGINES_PYTHON),transformers generation/utils.py _speculative_sampling \
		--one-in $(TRANSFORMERS_ONE_IN))

mutants-vllm: all parsers
	$(Q)$(call mutate_engine,$(VLLM_ENV)/bin/python,vllm v1/worker/gpu/spec_decode/rejection_sampler_utils.py \
		_rejection_kernel --one-in $(VLLM_ONE_IN))
