STRUCTURE_OBJECTS = $(LIB_OBJECTS) $(APP_OBJECTS) \
	$(call objects,runners/cli/main.c $(LLAMA_TAP_SOURCE) $(if $(LLAMA_SHIM),$(filter runners/%,$(LLAMA_SHIM_SOURCES))))

.PHONY: test-structure
test-structure: $(STRUCTURE_OBJECTS) ## check the layers, and that no calls run in a circle and no type is defined twice
	$(Q)CC='$(CC)' $(PYTHON) -B tests/structure/faulty_projects.py -q
	$(Q)$(PYTHON) -B tests/structure/structure.py $(BUILD)/obj $^
