"""What it takes to start a serving engine on this machine's CPU, with no traffic beyond loopback."""

import socket
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "runners/adapters/python"
ENVIRONMENT = {
    "TRITON_INTERPRET": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "DO_NOT_TRACK": "1",
    "VLLM_NO_USAGE_STATS": "1",
    "HF_HUB_OFFLINE": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    # Without these, each engine finds its own address by connecting to a public one.
    "VLLM_HOST_IP": "127.0.0.1",
    "SGLANG_HOST_IP": "127.0.0.1",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def plugin_folder(folder, extra=None):
    """Makes a folder that, on PYTHONPATH, announces the package's entry points as pip would.

    `extra` adds a test's own, as {group: {name: "module:function"}}. They are loaded first.
    """
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    groups = {group: dict(points) for group, points in (extra or {}).items()}
    for group, points in project["entry-points"].items():
        groups.setdefault(group, {}).update(points)
    info = Path(folder, "decodecheck-0.dist-info")
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: decodecheck\nVersion: 0\n")
    with (info / "entry_points.txt").open("w") as file:
        for group, points in groups.items():
            print(f"[{group}]", *(f"{name} = {value}" for name, value in points.items()), sep="\n", file=file)
    return Path(folder)
