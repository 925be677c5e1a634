APP_SOURCES += $(wildcard runners/adapters/http/*.c runners/tools/audit/*.c)
AUDIT_TEST_SERVER := $(BUILD)/tests/audit/server
TEST_NEEDS += $(AUDIT_TEST_SERVER)
