# Flags and source lists. A file in mk/parts/ adds one part's own to them.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wvla $(if $(WERROR),-Werror)
DC_CPPFLAGS := -I. -Iinclude -I$(BUILD)/generated -D_XOPEN_SOURCE=700 -D_DEFAULT_SOURCE -D_DARWIN_C_SOURCE \
	-D_FILE_OFFSET_BITS=64 $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags libcjson 2>/dev/null))
# These come after the user's CFLAGS: a fused or reordered operation would change the reference's bits.
DC_CFLAGS := -std=c11 -fPIC -pthread -fno-fast-math -ffp-contract=off $(WARNINGS) $(SANITIZE)
DC_LIBS := $(or $(shell $(PKG_CONFIG) --libs libcjson 2>/dev/null),-lcjson) -lm -ldl -pthread

# $(call have_header,NAME,FLAGS) is "yes" if that header compiles.
have_header = $(shell $(CC) $(CPPFLAGS) $(2) -include $(1) -E -x c /dev/null >/dev/null 2>&1 && echo yes)

# libdecodecheck.
LIB_SOURCES := $(wildcard $(foreach part,support reference fixtures oracle,$(part)/*.c $(part)/*/*.c))
# The rest of the command, which the tests link too.
APP_SOURCES := $(filter-out runners/cli/main.c,$(wildcard reports/*.c runners/cli/*.c))
# Headers that must be made before anything compiles.
GENERATED :=
# What `make` builds beside the command.
EXTRA_TARGETS :=
# Criterion suites: every C file directly in a folder of tests/.
TEST_SOURCES := $(wildcard tests/*/*.c)
TEST_LIBS :=
# Files that the suites need to have been built.
TEST_NEEDS :=
