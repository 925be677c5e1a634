"""The entry points that serving engines load as they start.

They stand outside the package, so that an engine which is not being recorded imports nothing but this file.
"""

import os
import sys

SPOOL_VARIABLE = "DECODECHECK_SPOOL"


def _start(hooks: str) -> None:
    if not os.environ.get(SPOOL_VARIABLE):
        return
    try:
        from decodecheck.serving import start

        start(hooks)
    except Exception as error:  # the engine must start all the same
        print(f"decodecheck: cannot capture in process {os.getpid()}: {error!r}", file=sys.stderr)


def vllm() -> None:
    _start("decodecheck.vllm_hooks")


def sglang() -> None:
    _start("decodecheck.sglang_hooks")
