"""usage: on_cpu.py FOLDER [PROGRAM ARGUMENT...]

Puts the tiny models and the plugins' entry points in FOLDER, and runs a program in an environment in which
vLLM works on a CPU. FOLDER/serve.yaml has the server's options for that:

    on_cpu.py tiny decodecheck record -o run.jsonl -- vllm serve tiny/target --config tiny/serve.yaml
"""

import json
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "serving"))

import loopback  # noqa: E402

OPTIONS = {
    "dtype": "float32",
    "enforce_eager": True,
    "compilation_config": {"custom_ops": ["none"]},
    "kernel_config": {"enable_jit_warmup": False},
    "block_size": 32,
    "kv_cache_memory_bytes": 1 << 24,
    "gpu_memory_utilization": 0.05,
    "max_model_len": 128,
    "max_num_seqs": 16,
    "distributed_executor_backend": "uni",
}


def environment(folder):
    """Prepares `folder`, and returns the variables to set."""
    folder = Path(folder).resolve()
    if not (folder / "draft").exists():
        subprocess.run([sys.executable, HERE.parent / "serving/tiny_model.py", folder], check=True)
    plugins = loopback.plugin_folder(
        folder / "plugins", {"vllm.general_plugins": {"cpu": "cpu_plugin:register"}}
    )
    served = {name.replace("_", "-"): value for name, value in {**OPTIONS, "host": "127.0.0.1"}.items()}
    (folder / "serve.yaml").write_text(json.dumps(served))
    return {
        **loopback.ENVIRONMENT,
        "VLLM_TARGET_DEVICE": "cpu",
        "VLLM_CPU_OMP_THREADS_BIND": "nobind",
        "VLLM_CACHE_ROOT": str(folder / "cache"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": os.pathsep.join(map(str, [plugins, loopback.PACKAGE, HERE, HERE.parent / "serving"])),
    }


if __name__ == "__main__":
    os.environ.update(environment(sys.argv[1]))
    if sys.argv[2:]:
        os.execvp(sys.argv[2], sys.argv[2:])
