"""Makes Triton's interpreter act like compiled Triton where the engines' kernels need it to."""

import dataclasses

import numpy as np
import triton.language as tl
from triton.language.extra import libdevice
from triton.runtime import interpreter


def _type_comparisons_as_boolean():
    """The interpreter gives a comparison the type of its operands."""
    operate = interpreter.InterpreterBuilder.binary_op

    def binary_op(*args, **kwargs):
        result = operate(*args, **kwargs)
        return interpreter.TensorHandle(result.data, tl.int1) if result.data.dtype == bool else result

    interpreter.InterpreterBuilder.binary_op = binary_op


def _count_in_tensors():
    """Its tl.range counts in Python's integers, which lack a tensor's methods."""
    enter_kernel = interpreter._patch_lang_core

    def tensor_range(start, stop=None, step=None, **_hints):
        bounds = (0, start) if stop is None else (start, stop)
        for value in range(*bounds, 1 if step is None else step):
            yield tl.tensor(interpreter.TensorHandle(np.int32([value]), tl.int32), tl.int32)

    def patch_language(language, scope):
        enter_kernel(language, scope)
        scope.set_attr(language, "range", tensor_range)

    interpreter._patch_lang_core = patch_language


def skip_idle_work():
    """It spends most of its time patching the language at each call, and on checks that never raise."""
    launch, patch, patched = interpreter.GridExecutor.__call__, interpreter._patch_lang, set()

    def launch_kernel(*args, **kwargs):
        patched.clear()
        return launch(*args, **kwargs)

    def patch_once_a_launch(function):
        if id(function.__globals__) in patched:
            return None
        patched.add(id(function.__globals__))
        return patch(function)

    interpreter.GridExecutor.__call__, interpreter._patch_lang = launch_kernel, patch_once_a_launch
    builder = interpreter.interpreter_builder
    builder.options = dataclasses.replace(builder.options, sanitize_overflow=False)


def _log1p(x):
    return tl.tensor(interpreter.TensorHandle(np.log1p(x.handle.data), x.handle.dtype), x.type)


def apply():
    if libdevice.log1p is not _log1p:
        libdevice.log1p = _log1p
        _type_comparisons_as_boolean()
        _count_in_tensors()
        skip_idle_work()
