"""The entry points that serving engines load as they start.

They stand outside the package, so that an engine which is not being recorded imports nothing but this file.
"""

import os

SPOOL_VARIABLE = "DECODECHECK_SPOOL"


def _start(hooks: str) -> None:
    if os.environ.get(SPOOL_VARIABLE):
        from decodecheck.serving import start

        start(hooks)


def vllm() -> None:
    _start("decodecheck.vllm_hooks")
