/* Lets clang-tidy read the examples where llama.cpp is not installed. */
#include "tests/llamacpp/mock/mock.h"
