APP_SOURCES += $(wildcard runners/doctor/*.c)
