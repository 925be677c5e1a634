# The mutation runner. libclang's headers are needed to build its site finder; the library is loaded on use.
APP_SOURCES += $(wildcard mutants/*.c $(patsubst %,mutants/%/*.c,languages operators campaign seam))

# LLVM_PREFIX is the newest installation that has the headers. Set it to choose another.
ifndef LLVM_PREFIX
LLVM_PREFIX := $(shell for prefix in $$(ls -d /usr/lib/llvm-* 2>/dev/null | sort -t- -k2 -nr) \
	/opt/homebrew/opt/llvm /usr/local/opt/llvm $$(llvm-config --prefix 2>/dev/null) /usr/local /usr; do \
	[ -f "$$prefix/include/clang-c/Index.h" ] && echo "$$prefix" && break; done)
endif
ifneq ($(wildcard $(LLVM_PREFIX)/include/clang-c/Index.h),)
DC_CPPFLAGS += -DDC_HAVE_LIBCLANG -DDC_LLVM_PREFIX=\"$(LLVM_PREFIX)\" -idirafter $(LLVM_PREFIX)/include
endif

# The script that runs the other languages' parsers is compiled in, as a list of bytes.
GENERATED += $(BUILD)/generated/read_tree.inc
$(BUILD)/generated/read_tree.inc: mutants/languages/read_tree.py
	@mkdir -p $(@D)
	$(Q)od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' >$@

# A build within this one, such as the sanitized, finds the parsers in the folder above it.
PARSERS ?= $(BUILD)/parsers
export PARSERS
TEST_NEEDS += parsers
