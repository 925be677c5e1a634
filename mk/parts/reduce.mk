LIB_SOURCES += $(wildcard oracle/reduce/*.c)
