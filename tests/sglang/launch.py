"""usage: launch.py FOLDER COMMAND...

Runs COMMAND where SGLang finds the capture's plugin and the stand-ins for its kernels, and stays on loopback.
FOLDER gets the list of those plugins and SGLang's caches.
"""

import os
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(TESTS / "serving"))

import loopback  # noqa: E402


def environment(folder):
    plugins = loopback.plugin_folder(
        folder / "plugins", {"sglang.srt.plugins": {"cpu": "sglang_on_cpu:register"}}
    )
    paths = [plugins, loopback.PACKAGE, TESTS / "sglang/cpu", TESTS / "serving"]
    return {
        **os.environ,
        **loopback.ENVIRONMENT,
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "SGLANG_USE_CPU_ENGINE": "1",
        "SGLANG_CACHE_DIR": str(folder / "cache"),
        "TORCHDYNAMO_DISABLE": "1",
        "PYTHONDONTWRITEBYTECODE": "",  # or each process compiles all of SGLang again
    }


if __name__ == "__main__":
    os.execvpe(sys.argv[2], sys.argv[2:], environment(Path(sys.argv[1]).resolve()))
