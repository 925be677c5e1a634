PREFIX ?= /usr/local
# Relative to PREFIX, such as lib64.
LIBDIR ?= lib

$(BUILD)/exports: $(LIB_OBJECTS) $(PUBLIC_HEADERS) scripts/list-exports
	$(Q)scripts/list-exports $(LIB_OBJECTS) >$@

$(SHARED_LIBRARY): $(LIB_OBJECTS) $(BUILD)/exports mk/parts/install.mk
	$(Q)$(LINK) $(SHARED_FLAGS) -o $@ $(LIB_OBJECTS) $(DC_LIBS)
	$(Q)ln -sf $(@F) $(@D)/$(SONAME)

$(BUILD)/decodecheck.1: $(BUILD)/decodecheck
	$(Q)$< --manual >$@

# What setup.py puts in a wheel, laid out as under a prefix.
.PHONY: wheel-files
wheel-files: $(BUILD)/decodecheck $(SHARED_LIBRARY) $(INSTALL_PRIVATE)
	$(Q)mkdir -p $(BUILD)/prefix/bin $(BUILD)/prefix/lib/decodecheck
	$(Q)cp $(BUILD)/decodecheck $(BUILD)/prefix/bin
	$(Q)for file in $(INSTALL_PRIVATE); do cp $$file $(BUILD)/prefix/lib/decodecheck; done

.PHONY: install uninstall dist test-install
# Through the environment, so that no character in a path needs quoting.
install uninstall: export DC_PREFIX = $(PREFIX)
install uninstall: export DC_DESTDIR = $(DESTDIR)
install: export DC_LIBDIR = $(LIBDIR)

install: all $(BUILD)/decodecheck.1 $(INSTALL_PRIVATE) $(INSTALL_LIBS) ## install under PREFIX (/usr/local); DESTDIR stages
	$(Q)PYTHON='$(PYTHON)' scripts/make-parsers $(PARSERS) || echo 'without its parsers, mutate will read only C and C++'
	$(Q)BUILD='$(BUILD)' VERSION='$(VERSION)' SHARED='$(SHARED_LIBRARY)' SONAME='$(SONAME)' NEEDED='$(DC_LIBS)' \
		PRIVATE='$(INSTALL_PRIVATE)' LIBRARIES='$(INSTALL_LIBS)' DATA='$(INSTALL_DATA)' scripts/install add

uninstall: ## remove what `make install` put under PREFIX
	$(Q)scripts/install remove

dist: ## pack the source as build/decodecheck-VERSION.tar.gz
	@mkdir -p $(BUILD)
	$(Q)scripts/make-dist decodecheck-$(VERSION) $(BUILD)

test-install: dist ## build, install and use a tarball, a fresh clone and a build with cJSON alone
	$(Q)MAKE='$(MAKE)' tests/install/run $(BUILD)/decodecheck-$(VERSION).tar.gz
