# What `make mutants-oracle` builds in its scratch copy: the library with the tests of oracle/ and reference/.
# Unset variables hold a fixed pattern, so that a mutant which reads one has the same outcome in every run.
FLAGS := -std=c11 -O1 -w -pipe -ffp-contract=off -ftrivial-auto-var-init=pattern -I. -Iinclude -Imutants/own/quick \
	-D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_DARWIN_C_SOURCE
# What is compiled again for each mutant is not optimized. That is quicker, and hides no mutant as same-binary.
build/oracle/%.o build/reference/stages/%.o: FLAGS += -O0
FAST_LINKER := $(if $(shell command -v ld.gold),-fuse-ld=gold)
SOURCES := $(shell find support reference fixtures oracle -name '*.c') reports/fit.c mutants/own/quick/main.c \
	tests/harness/harness.c $(filter-out tests/reference/flags.c,$(wildcard tests/oracle/*.c tests/reference/*.c))
include mk/parts/allocations.mk

# The first build is of the original. It times the tests, so that the quickest can run first, and keeps the sources.
build/tests.txt: | build/arms
	build/arms --time | sort -n >$@
	mkdir -p build/original && cp -R oracle reference build/original

build/arms: $(SOURCES:%.c=build/%.o)
	$(CC) $(FAST_LINKER) $(LDFLAGS) -o $@ $^ $(WRAP_ALLOCATIONS) -lmpfr -lcjson -lm -ldl -pthread

build/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(FLAGS) -c -o $@ $<
