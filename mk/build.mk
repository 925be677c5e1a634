objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
LIB_OBJECTS := $(call objects,$(LIB_SOURCES))
APP_OBJECTS := $(call objects,$(APP_SOURCES))
COMPILE = $(CC) $(CPPFLAGS) $(DC_CPPFLAGS) $(CFLAGS) $(DC_CFLAGS)
LINK = $(CC) $(SANITIZE) $(LDFLAGS)
Q := $(if $(V),,@)

.PHONY: all clean help FORCE
all: $(BUILD)/decodecheck $(BUILD)/libdecodecheck.a $(EXTRA_TARGETS) ## build the command and the library

$(BUILD)/decodecheck: $(call objects,runners/cli/main.c) $(APP_OBJECTS) $(LIB_OBJECTS)
	$(Q)$(LINK) -o $@ $^ $(DC_LIBS)
	@echo "built $@"

$(BUILD)/libdecodecheck.a: $(LIB_OBJECTS)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/obj/%.o: %.c $(BUILD)/flags | $(GENERATED)
	@mkdir -p $(@D)
	$(Q)$(COMPILE) -MMD -MP -c -o $@ $<

# Changes when the flags do, as when an optional library has been installed, so that all is built again.
FLAGS_IN_USE := $(subst ',,$(COMPILE))
$(BUILD)/flags: FORCE
	$(if $(call have_header,cjson/cJSON.h,$(DC_CPPFLAGS)),,$(error cJSON is missing: run `make deps`, or install libcjson-dev))
	@mkdir -p $(@D)
	@echo '$(FLAGS_IN_USE)' | cmp -s - $@ || echo '$(FLAGS_IN_USE)' >$@

clean: ## remove the build folder
	rm -rf $(BUILD)

help: ## list the targets
	@sed -n 's/^\([a-z0-9-]*\):.*## \(.*\)/\1|\2/p' $(filter-out %.d,$(MAKEFILE_LIST)) | sort | awk -F'|' '{printf "  %-16s %s\n", $$1, $$2}'

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
