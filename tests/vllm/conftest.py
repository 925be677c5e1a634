"""Imports vLLM once. Each offline engine then runs in a fork of this process."""

import importlib
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor

import on_cpu
import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "matrix: run by `make test-vllm-matrix`, and not by CI")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder with the tiny models."""
    folder = tmp_path_factory.mktemp("tiny")
    os.environ.update(on_cpu.environment(folder))
    sys.path[:0] = os.environ["PYTHONPATH"].split(os.pathsep)
    return folder


@pytest.fixture(scope="session")
def forked(tiny):
    """Calls a function in a child process, with changes to its environment, and returns its result."""
    for module in ("vllm.entrypoints.llm", "vllm.v1.worker.cpu_worker", "vllm.model_executor.models.llama"):
        importlib.import_module(module)

    def call(function, *args, env=None, **kwargs):
        changes = {"VLLM_ENABLE_V1_MULTIPROCESSING": "0", **(env or {})}
        with ProcessPoolExecutor(
            1, multiprocessing.get_context("fork"), os.environ.update, (changes,)
        ) as child:
            return child.submit(function, *args, **kwargs).result()

    return call
