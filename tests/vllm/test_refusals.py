"""Runners that the pinned release lacks, or that a CPU cannot start, are refused by name."""

from types import SimpleNamespace

import pytest
from decodecheck import UnsupportedSetting
from decodecheck.vllm_worker import refuse_unmodelled

V2 = "vllm.v1.worker.gpu.model_runner"


def instance(name, module="elsewhere", **members):
    return type(name, (), {"__module__": module, **members})()


def runner(module=V2, sampler="Sampler", processor="PenaltiesState", method="standard"):
    return instance(
        "GPUModelRunner",
        module,
        sampler=instance(sampler, logits_processors=[instance(processor)]),
        rejection_sampler=instance("RejectionSampler"),
        speculative_config=SimpleNamespace(rejection_sample_method=method),
    )


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"module": "vllm.v1.worker.gpu_model_runner"}, "V1 model runner"),
        ({"module": "vllm_tpu.runner"}, "GPUModelRunner"),
        ({"sampler": "GPUWatermarkSampler"}, "GPUWatermarkSampler"),
        ({"processor": "Shouting"}, "the logits processor Shouting"),
        ({"method": "fly"}, "fly verification"),
    ],
)
def test_what_has_no_rule_is_named(change, name):
    refuse_unmodelled(runner())
    with pytest.raises(UnsupportedSetting, match=name):
        refuse_unmodelled(runner(**change))


def test_the_rust_front_end_is_named(monkeypatch):
    monkeypatch.setenv("VLLM_USE_RUST_FRONTEND", "1")
    with pytest.raises(UnsupportedSetting, match="Rust front end"):
        refuse_unmodelled(runner())
