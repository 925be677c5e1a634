# tests/oracle/memory.c makes allocations fail. Apple's linker cannot wrap a symbol, so there it skips.
ifeq ($(shell uname -s),Linux)
WRAP_ALLOCATIONS := -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc
endif
TEST_LIBS += $(WRAP_ALLOCATIONS)
