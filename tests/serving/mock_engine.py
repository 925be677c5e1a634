"""usage: mock_engine.py [FAULT]

A serving engine in miniature, with its adapter. It tests the spools, their merge and `record` with no engine
installed. Each rank samples in a process of its own. With the fault `obeys`, there is one rank, and each line
"COUNT FAULT" of standard input has it serve so many requests.
"""

import functools
import itertools
import os
import signal
import struct
import sys

import numpy as np
from decodecheck.digest_ledger import ENTRY_WORDS, Digested, Entry, Layout
from decodecheck.digests import digests_wanted
from decodecheck.serving import Engine, start, take_rows, watch

ENGINE = Engine("Mock", package="numpy", run_on=(np.__version__,), dialect="vllm")
VOCAB, LENGTH = 6, 5


@functools.cache
def logits_of(key):
    return np.random.default_rng(key).normal(size=(1, VOCAB)).astype(np.float32)


def digested(logits, token):
    """A batch of one greedy row, whose digest lists every token."""
    head = struct.pack("<IfffifII", VOCAB, -np.inf, 0, 0, token, np.nan, 0, 0)
    digest = head + b"".join(struct.pack("<Iff", at, logit, logit) for at, logit in enumerate(logits[0]))
    ledger = np.int32(
        [[len(digest) // 4] + [0] * (ENTRY_WORDS - 1), Entry(0, 0, token, 1, 0, VOCAB, 0, 0, -1)]
    )
    return Digested(ledger.tobytes() + digest, 1, Layout(VOCAB, "f32", "f32", 0, 0))


class Server:
    def __init__(self, fault=None, ranks=2):
        self.fault, self.ranks = fault, ranks

    def ask(self, name):
        pass

    def sample(self, name, key, rank):
        wrong = (self.fault, key, rank) in [("ranks-disagree", 3, 1), ("wrong-pick", 3, 0)]
        return int(logits_of(key).argmin() if wrong else logits_of(key).argmax())

    def keep(self, name, key):
        pass

    def answer(self, name, output):
        return output

    def serve(self, name):
        """The step with key 2 is sampled and then discarded."""
        self.ask(name)
        output = []
        for key in range(LENGTH + 1):
            if self.fault == "killed" and key == 4:
                os.kill(os.getpid(), signal.SIGKILL)
            token = self.sample(name, key, 0)
            for rank in range(1, self.ranks):
                if os.fork() == 0:
                    self.sample(name, key, rank)
                    os._exit(0)
                os.wait()
            if key != 2:
                self.keep(name, key)
                output.append(token)
        if self.fault == "wrong-delivery":
            output[-1] = (output[-1] + 1) % VOCAB
        return None if self.fault == "never-answers" else self.answer(name, output)


def _asked(spool, self, name):
    if spool.state.setdefault("first request", name) == name:
        spool.model(VOCAB)
    if self.fault != "unseen-request":
        spool.request(name, [0], {"max_tokens": LENGTH, "temperature": 1 if self.fault == "sampled" else 0})


def _sampled(spool, self, name, key, rank):
    token = yield
    if (self.fault, key) == ("hook-raises", 4):
        raise KeyError("a renamed field")
    if (self.fault, key) == ("unseen-step", 3):
        return
    if rank == 0 and digests_wanted() and self.fault != "sampled":
        spool.batch(digested(logits_of(key), token), [0], [name], [key], anchored=False)
    else:
        rows = take_rows(logits_of(key)) if rank == 0 else None
        spool.step(name, key, [token], raw=rows, penalized=rows)


def _kept(spool, self, name, key):
    if self.fault != "unseen-commits":
        spool.commit(name, key)


def _answered(spool, name, output):
    spool.finish(name, output)


def install():
    for method, observer in {"ask": _asked, "sample": _sampled, "keep": _kept, "answer": _answered}.items():
        watch(f"mock_engine:Server.{method}", observer)


if __name__ == "__main__":
    import mock_engine

    fault = sys.argv[-1]
    start("mock_engine")
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored
    if fault == "obeys":
        names = (f"r{number}" for number in itertools.count())
        for count, planted in map(str.split, sys.stdin):
            for name in itertools.islice(names, int(count)):
                mock_engine.Server(planted, ranks=1).serve(name)
            print("served", flush=True)
    elif fault != "idle":
        print(mock_engine.Server(fault).serve("a"), flush=True)
    if fault == "waits":
        signal.pause()
