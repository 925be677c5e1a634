.PHONY: demo
demo: all ## decode under several settings and check each, catch a planted fault, then mutate the seam
	@printf '\n== Every decision of the built-in engine, under each penalty setting and preemption mode\n\n'
	$(Q)$(BUILD)/decodecheck suite examples/demo/penalties.json --output $(BUILD)/demo/penalties
	@printf '\n== The same engine with one planted count error\n\n'
	$(Q)$(BUILD)/decodecheck suite examples/demo/planted.json --output $(BUILD)/demo/planted
	@printf '\n== A short mutation run\n\n'
	$(Q)$(MAKE) --no-print-directory demo-mutants
