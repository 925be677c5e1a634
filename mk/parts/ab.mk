APP_SOURCES += $(wildcard runners/tools/ab/*.c)
