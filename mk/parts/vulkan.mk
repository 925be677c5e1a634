# The Vulkan subject. With Vulkan's header and glslang the shaders are compiled in; without, it says what to install.
GLSLANG ?= glslangValidator
HAVE_VULKAN := $(and $(call have_header,vulkan/vulkan_core.h),$(shell command -v $(GLSLANG)))
APP_SOURCES += $(filter-out $(if $(HAVE_VULKAN),%/absent.c),$(wildcard runners/subjects/vulkan/*.c))

SHADERS := runners/subjects/vulkan/shaders
SPIRV := $(BUILD)/generated/spirv
SPIRV_HEADERS := $(patsubst $(SHADERS)/%.comp,$(SPIRV)/%.h,$(wildcard $(SHADERS)/*.comp)) \
	$(patsubst runners/subjects/vulkan/faults/%.sed,$(SPIRV)/%.h,$(wildcard runners/subjects/vulkan/faults/*/*.sed))

ifneq ($(HAVE_VULKAN),)
APP_SOURCES += $(wildcard runners/subjects/vulkan/device/*.c)
DC_CPPFLAGS += -DDC_HAVE_VULKAN
$(BUILD)/obj/runners/subjects/vulkan/device/spirv.o: $(SPIRV_HEADERS)
endif
tidy/runners/subjects/vulkan/device/spirv.c: $(SPIRV_HEADERS)

# Compiles the GLSL file $(1) into an array named after the target. glslang reports on standard output.
compile_shader = log=$$($(GLSLANG) --target-env vulkan1.2 -I$(SHADERS) -o $@ \
	--vn spirv_$(subst -,_,$(basename $(@F))) $(1)) || { echo "$$log"; exit 1; }

$(SPIRV)/%.h: $(SHADERS)/%.comp $(SHADERS)/common.glsl
	@mkdir -p $(@D)
	$(Q)$(call compile_shader,$<)

# faults/SHADER/FAULT.sed edits SHADER.comp.
$(SPIRV)/%.h: runners/subjects/vulkan/faults/%.sed $(wildcard $(SHADERS)/*)
	@mkdir -p $(@D)
	$(Q)sed -f $< $(SHADERS)/$(*D).comp >$(@:.h=.comp)
	@if cmp -s $(SHADERS)/$(*D).comp $(@:.h=.comp); then echo "$< no longer changes its shader"; exit 1; fi
	$(Q)$(call compile_shader,$(@:.h=.comp))
