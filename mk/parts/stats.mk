LIB_SOURCES += $(wildcard oracle/stats/*.c oracle/compare/*.c)
APP_SOURCES += $(wildcard runners/ab/*.c)
