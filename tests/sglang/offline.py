"""Runs SGLang's offline engine for a test.

Importing SGLang takes longer than all else. So this process imports it once, and each engine's are forked.
"""

import asyncio
import contextlib
import json
import multiprocessing
import traceback
from pathlib import Path

import decodecheck.sglang
import sglang.srt.entrypoints.engine
from sglang.srt.models import registry  # noqa: F401 (each scheduler would import every model)
from sglang.srt.utils import kill_process_tree

PATIENCE = 900  # seconds for one engine, on a busy machine
DEFAULTS = {
    "device": "cpu",
    "host": "127.0.0.1",
    "dtype": "float32",
    "max_total_tokens": 2048,
    "random_seed": 1,
}


def run(model, clients, trace=None, *, changes=(), digests=None, **options):
    """Returns what `await clients(engine)` does, or raises what the capture does. None is no capture."""

    def work():
        multiprocessing.set_start_method("fork", force=True)
        multiprocessing.set_start_method = lambda *_, **__: None
        for change in changes:
            change()
        with decodecheck.sglang.capture(trace, digests=digests) if trace else contextlib.nullcontext():
            engine = sglang.srt.entrypoints.engine.Engine(model_path=str(model), **{**DEFAULTS, **options})
            try:
                return engine.loop.run_until_complete(clients(engine))
            finally:
                engine.shutdown()

    return _in_child(work)


def _in_child(work):
    def report():
        try:
            sender.send((work(), None))
        except Exception as error:
            traceback.print_exc()
            sender.send((None, error))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=report)
    child.start()
    sender.close()
    try:
        assert receiver.poll(PATIENCE), "the engine hangs"
        result, error = receiver.recv()
    finally:
        kill_process_tree(child.pid)
    if error:
        raise error
    return result


def together(requests, **extra):
    """Clients that each send one of `requests`, which are (prompt, settings), at once."""

    async def clients(engine):
        calls = (engine.async_generate(prompt, dict(settings), **extra) for prompt, settings in requests)
        return await asyncio.gather(*calls)

    return clients


def in_turn(requests):
    """One client, so that the batches and the random draws are the same in every run. Gives its tokens."""

    async def client(engine):
        replies = [await engine.async_generate(prompt, dict(settings)) for prompt, settings in requests]
        return [reply["output_ids"] for reply in replies]

    return client


def then(*phases):
    async def clients(engine):
        return [await phase(engine) for phase in phases]

    return clients


def events(trace, kind):
    lines = map(json.loads, Path(trace).read_text().splitlines())
    return [event for event in lines if event["type"] == kind]
