APP_SOURCES += $(wildcard runners/tools/suite/*.c)
