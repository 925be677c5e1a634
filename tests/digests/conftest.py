"""The kernels run on a CUDA device if there is one, and otherwise in Triton's interpreter."""

import os
import sys
from pathlib import Path

import torch

if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
    sys.path.insert(0, str(Path(__file__).parents[1] / "serving"))
    import triton_repairs

    triton_repairs.skip_idle_work()
