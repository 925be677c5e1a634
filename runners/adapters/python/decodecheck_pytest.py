"""The pytest plugin. pytest loads it in every run, so the package is imported only when a test uses it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import pytest


@pytest.fixture  # type: ignore[untyped-decorator, unused-ignore]
def check_decoding(tmp_path: Path) -> Callable[..., AbstractContextManager[Any]]:
    """Captures a `with` block, and fails the test unless its trace passes.

    `with check_decoding(capture, model, min_rows=20):` takes an adapter's `capture` or `TraceWriter`, and
    then that function's arguments without the path. `min_rows` and `strict` are those of `assert_passes`.
    """
    import decodecheck

    numbers = itertools.count()

    @contextmanager
    def block(
        capture: Callable[..., Any], /, *args: Any, min_rows: int = 1, strict: bool = False, **kwargs: Any
    ) -> Iterator[Any]:
        __tracebackhide__ = True
        path = tmp_path / f"decodecheck-{next(numbers)}.jsonl"
        with capture(*args, path=path, **kwargs) as run:
            yield run
        try:
            decodecheck.assert_passes(path, min_rows=min_rows, strict=strict)
        except AssertionError as error:
            raise AssertionError(f"{error}\nThe trace is {path}") from None

    return block
