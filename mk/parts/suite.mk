APP_SOURCES += $(wildcard runners/suite/*.c)
