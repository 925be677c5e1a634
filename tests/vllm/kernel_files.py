"""Imports vLLM's sampler kernels from their unmodified files, with stand-ins for the rest of vLLM.

Only torch and Triton need be installed, so the kernels run on a GPU machine that vLLM's own pins do not suit.
"""

import contextlib
import importlib.machinery
import importlib.util
import sys
from pathlib import Path
from unittest.mock import MagicMock

import torch
import triton

FILES = {
    "vllm.model_executor.warmup.jit_warmup",
    "vllm.model_executor.warmup.jit_warmup_triton_helper",
    "vllm.utils.math_utils",
    "vllm.v1.sample.ops.topk_topp_sampler",
    "vllm.v1.sample.ops.topk_topp_triton",
    "vllm.v1.worker.gpu.sample.gumbel",
    "vllm.v1.worker.gpu.sample.min_p",
    "vllm.v1.worker.gpu.spec_decode.draft_logits",
}


class _Finder:
    def __init__(self, package, device):
        on_gpu = torch.device(device).type == "cuda"
        units = torch.cuda.get_device_properties(device).multi_processor_count if on_gpu else 1
        self.package = package
        self.known = {
            "HAS_TRITON": True,
            "triton": triton,
            "tl": triton.language,
            "current_platform": MagicMock(
                is_cuda_alike=lambda: on_gpu,
                is_cuda=lambda: on_gpu,
                is_rocm=lambda: False,
                get_device_capability=lambda: torch.cuda.get_device_properties(device),
            ),
            "gpu_sync_allowed": contextlib.nullcontext,
            "num_compute_units": lambda *_: units,
        }

    def find_spec(self, name, *_):
        top, *rest = name.split(".")
        if name in FILES:
            return importlib.util.spec_from_file_location(
                name, self.package.joinpath(*rest).with_suffix(".py")
            )
        return importlib.machinery.ModuleSpec(name, self, is_package=True) if top == "vllm" else None

    def create_module(self, _):
        return None

    def exec_module(self, module):
        def stand_in(name):
            if name.startswith("__") or f"{module.__name__}.{name}" in FILES:
                raise AttributeError(name)
            return self.known.get(name, MagicMock(name=name))

        module.__getattr__ = stand_in


def install(package, device):
    """`package` is the folder `vllm` of an installation or a checkout."""
    sys.meta_path.insert(0, _Finder(Path(package), device))
