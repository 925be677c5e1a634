TEST_LIBS += -lmpfr
