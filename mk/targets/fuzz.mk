# `make fuzz-trace` runs one target. A failing input is saved in $(BUILD)/fuzz; the corpus there grows.
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_TARGETS := $(basename $(notdir $(wildcard tests/fuzz/targets/*.c)))
FUZZ_BUILD := $(abspath $(BUILD))/fuzz
FUZZ_SANITIZERS := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all

.PHONY: fuzz fuzz-build
fuzz: $(addprefix fuzz-,$(FUZZ_TARGETS)) ## fuzz each parser for FUZZ_SECONDS (600) with libFuzzer

fuzz-build:
	@! command -v apt-get >/dev/null || scripts/install-packages scripts/packages/fuzz.txt
	@$(MAKE) --no-print-directory $(addprefix $(FUZZ_BUILD)/fuzzer-,$(FUZZ_TARGETS)) BUILD='$(FUZZ_BUILD)' \
		CC='$(FUZZ_CC)' CFLAGS='-O1 -g' SANITIZE='$(FUZZ_SANITIZERS)'

.SECONDARY: $(call objects,$(wildcard tests/fuzz/targets/*.c))
$(BUILD)/fuzzer-%: $(BUILD)/obj/tests/fuzz/targets/%.o $(call objects,$(wildcard mutants/campaign/arms*.c) runners/adapters/http/reply.c) $(LIB_OBJECTS)
	$(Q)$(LINK) -fsanitize=fuzzer -o $@ $^ $(DC_LIBS)

fuzz-%: fuzz-build
	@mkdir -p '$(FUZZ_BUILD)/corpus-$*'
	cd tests/fuzz/seeds && '$(FUZZ_BUILD)/fuzzer-$*' -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=25 \
		-dict=../words.dict -malloc_limit_mb=1024 -print_final_stats=1 -verbosity=0 -artifact_prefix='$(FUZZ_BUILD)/$*-' \
		'$(FUZZ_BUILD)/corpus-$*' $*
