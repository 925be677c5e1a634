VERSION := $(shell sed -n 's/.*define DC_VERSION "\(.*\)"/\1/p' include/decodecheck/error.h)
# Rises above the last release's when a public layout changes. `make test-abi` says when.
ABI_VERSION := 1
PUBLIC_HEADERS := $(wildcard include/decodecheck/*.h)

ifeq ($(shell uname -s),Darwin)
SHARED_LIBRARY := $(BUILD)/libdecodecheck.dylib
SONAME := libdecodecheck.$(ABI_VERSION).dylib
SHARED_FLAGS = -dynamiclib -install_name @rpath/$(SONAME) -current_version $(VERSION) \
	-Wl,-exported_symbols_list,$(BUILD)/exports
else
SHARED_LIBRARY := $(BUILD)/libdecodecheck.so
SONAME := libdecodecheck.so.$(ABI_VERSION)
SHARED_FLAGS = -shared -Wl,-soname,$(SONAME) -Wl,--version-script,$(BUILD)/exports $(if $(SANITIZE),,-Wl,-z,defs)
endif
EXTRA_TARGETS += $(SHARED_LIBRARY)

# What a part adds to an installation: INSTALL_PRIVATE goes to lib/decodecheck, INSTALL_LIBS to lib, and
# INSTALL_DATA to share/decodecheck.
INSTALL_DATA += fixtures/capture.c
