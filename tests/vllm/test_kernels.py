"""vLLM's own truncation on the kernel kit. `make test-gpu-truncation` runs the Triton kernel too."""

import subprocess
import sys
from pathlib import Path


def test_the_torch_fallback_passes_the_kit():
    script = Path(__file__).with_name("truncation.py")
    done = subprocess.run(
        [sys.executable, script, "torch", "--device", "cpu"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "truncate: pass on 1286 rows" in done.stdout
