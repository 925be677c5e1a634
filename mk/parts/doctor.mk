APP_SOURCES += $(wildcard runners/tools/doctor/*.c)
