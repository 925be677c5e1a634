# The built-in engine. It declares the two BLAS calls that it makes and loads OpenBLAS when it runs.
APP_SOURCES += $(wildcard runners/subjects/engine/*.c runners/subjects/engine/faults/*.c)
