"""Watching an engine's functions without changing what they do."""

from __future__ import annotations

import functools
import importlib
import inspect
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable, Generator
from contextlib import aclosing
from typing import Any

from decodecheck_plugins import SPOOL_VARIABLE

from ..errors import CaptureError
from ..versions import Engine
from .spool import Spool

Observer = Callable[..., Generator[None, Any, None] | None]


class _Process:
    """Hooks stay for the life of the process. They act only while the environment names a folder."""

    lock = threading.RLock()
    engine: Engine | None = None
    installed: tuple[str, ...] = ()
    watched: frozenset[tuple[str, Observer]] = frozenset()
    owner: tuple[str, int] | None = None  # the folder and the process that `spool` belongs to
    spool: Spool | None = None
    pid = os.getpid()  # kept, since every hook asks for it


os.register_at_fork(after_in_child=lambda: setattr(_Process, "pid", os.getpid()))


def start(hooks: str) -> None:
    """Switches on the adapter in the module `hooks`, which has an `ENGINE` and an `install()`."""
    adapter = importlib.import_module(hooks)
    _Process.engine = adapter.ENGINE
    spool = current()
    if spool is not None and hooks not in _Process.installed:
        with spool.guard():
            adapter.install()
            _Process.installed += (hooks,)


def current() -> Spool | None:
    """This process's spool, or None if nothing is being recorded."""
    folder = os.environ.get(SPOOL_VARIABLE)
    if not folder or _Process.engine is None:
        return None
    with _Process.lock:
        if _Process.owner != (folder, _Process.pid):
            stop()
            _Process.owner = (folder, _Process.pid)
            try:
                _Process.spool = Spool(folder, _Process.engine)
            except OSError as error:  # the merge misses this process's events, and so fails the trace
                print(f"decodecheck: cannot capture in process {os.getpid()}: {error}", file=sys.stderr)
        spool = _Process.spool
        return spool if spool is not None and spool.active else None


def stop() -> None:
    with _Process.lock:
        if _Process.spool is not None and _Process.owner and _Process.owner[1] == os.getpid():
            _Process.spool.close()
        _Process.spool = None


def watch(target: str, observer: Observer) -> None:
    """Calls `observer` with each call of `target`, which reads "module:Class.method" or "module:function".

    The observer takes the spool, then any of the target's parameters by name. If it is a generator,
    the target runs at its one `yield`, which gives the result. If the target is an asynchronous generator,
    each `yield` gives one item, and then None. CaptureError if the engine lacks a name.
    """
    if (target, observer) in _Process.watched:
        return
    module, _, path = target.partition(":")
    *classes, name = path.split(".")
    try:
        owner = functools.reduce(getattr, classes, importlib.import_module(module))
        original = getattr(owner, name)
    except (ImportError, AttributeError) as error:
        raise CaptureError(f"the engine has no {target} to hook ({error})") from error
    wanted = _places(target, original, list(inspect.signature(observer).parameters)[1:])

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Callable[[Any], None]:
        """Runs the observer up to its `yield`, and returns the rest of it."""
        spool, rest = current(), None
        if spool is not None:
            with spool.guard():
                given = [
                    args[at] if at < len(args) else kwargs.get(key, absent) for at, key, absent in wanted
                ]
                rest = observer(spool, *given)
                if rest is not None:
                    next(rest, None)
        return functools.partial(_resume, spool, rest)

    def watched(*args: Any, **kwargs: Any) -> Any:
        end = begin(args, kwargs)
        result = original(*args, **kwargs)
        end(result)
        return result

    async def awaited(*args: Any, **kwargs: Any) -> Any:
        end = begin(args, kwargs)
        result = await original(*args, **kwargs)
        end(result)
        return result

    async def streamed(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        tell = begin(args, kwargs)
        try:
            async with aclosing(original(*args, **kwargs)) as items:
                async for item in items:
                    tell(item)
                    yield item
        finally:
            tell(None)

    wrapper: Callable[..., Any] = awaited if inspect.iscoroutinefunction(original) else watched
    wrapper = functools.wraps(original)(streamed if inspect.isasyncgenfunction(original) else wrapper)
    is_static = isinstance(inspect.getattr_static(owner, name), staticmethod | classmethod)
    setattr(owner, name, staticmethod(wrapper) if is_static else wrapper)
    _Process.watched |= {(target, observer)}


def _places(target: str, original: Any, names: list[str]) -> list[tuple[int, str, Any]]:
    """The position, name and default of each parameter. Binding a signature at each call would be slow."""
    parameters, places = inspect.signature(original).parameters, []
    for name in names:
        if name not in parameters:
            raise CaptureError(f"the engine's {target} has no parameter {name!r}")
        by_name = parameters[name].kind is inspect.Parameter.KEYWORD_ONLY
        places.append(
            (sys.maxsize if by_name else list(parameters).index(name), name, parameters[name].default)
        )
    return places


def _resume(spool: Spool | None, rest: Generator[None, Any, None] | None, result: Any) -> None:
    if spool is not None and rest is not None and spool.active:
        with spool.guard():
            try:
                rest.send(result)
            except StopIteration:
                return
