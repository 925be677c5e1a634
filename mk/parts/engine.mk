# The built-in engine. It declares the two BLAS calls that it makes and loads OpenBLAS when it runs.
APP_SOURCES += $(wildcard runners/engine/*.c runners/engine/faults/*.c)
