# What `make mutants` builds in its scratch copy: one file of reference/ with its arms, and nothing else.
# Without optimization, so that which mutants reach the tests does not depend on the compiler.
FLAGS := -std=c11 -O0 -pipe -ffp-contract=off -I. -Iinclude -D_DEFAULT_SOURCE -D_DARWIN_C_SOURCE

.SECONDARY:

build/penalty-arms: build/reference/stages/penalty.o
build/seam-arms: build/reference/accept/seam.o
build/penalty-arms build/seam-arms: build/%-arms: build/tests/reference/%.o build/reference/half.o
	$(CC) $(LDFLAGS) -o $@ $^ -lcriterion -lm

build/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) $(FLAGS) -c -o $@ $<
