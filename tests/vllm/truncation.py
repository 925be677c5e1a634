"""Runs the truncation kits through vLLM's kernels.

The torch fallback must pass. The Triton kernel of 0.35 must show each fault of docs/engine-faults.md, and the
one that replaced it in 0.36 must pass.
"""

import argparse
import importlib
import importlib.util
import sys

import decodecheck
import kernel_files
import torch

# Each fault, with the case that is there for it and the reasons that tell it from the others.
TRITON_FAULTS = {
    "top-p is skipped at a low temperature": ("truncate-cold-65", {"top_p-not-applied"}),
    "top-p misses its boundary in a long tail": (
        "truncate-long-tails-65",
        {"top_p-keeps-too-many", "top_p-keeps-too-few"},
    ),
    "top-k drops the lowest tie": ("truncate-ties", {"top_k-keeps-too-few"}),
}


def module(name):
    return importlib.import_module(f"vllm.v1.{name}")


def truncating(top_k_top_p, device):
    """vLLM's steps in its order. On a CPU torch stands in for the Triton kernel of min-p."""

    def truncate(logits, temperature, top_k, top_p, min_p):
        logits /= temperature[:, None]
        if device == "cpu":
            logits[logits < logits.amax(1, keepdim=True) + min_p.log()[:, None]] = -torch.inf
        else:
            module("worker.gpu.sample.min_p").apply_min_p(
                logits, torch.arange(len(logits), device=device), min_p
            )
        top_k[top_k == 0] = logits.shape[1]
        return top_k_top_p(
            logits, top_k if (top_k < logits.shape[1]).any() else None, top_p if (top_p < 1).any() else None
        )

    return truncate


def sampling(truncate, device):
    """On a CPU torch stands in for the Triton kernel that draws."""

    def sample(**inputs):
        masked = truncate(**inputs)
        if device == "cpu":
            return torch.multinomial(masked.softmax(1), 1)
        slots = torch.arange(len(masked), device=device)
        seeds = torch.randint(1 << 62, slots.shape, device=device)
        return module("worker.gpu.sample.gumbel").gumbel_sample(
            masked, slots, inputs["temperature"], seeds, slots, apply_temperature=False, is_drafting=False
        )

    return sample


def judged(name, kernel, function, options):
    verdict = decodecheck.check_kernel(
        kernel, function, device=options.device, seed=options.seed, max_vocab=options.max_vocab
    )
    print(f"{name}, {kernel}: {verdict.verdict} on {verdict.rows} rows {verdict.error or ''}")
    for finding in verdict.findings:
        print(f"  {finding.request} {finding.reason}: {finding.message}".replace("\n", "; "))
    return verdict


def passes(name, top_k_top_p, options):
    truncate = truncating(top_k_top_p, options.device)
    kept = judged(name, "truncate", truncate, options)
    drawn = judged(name, "sample", sampling(truncate, options.device), options)
    return kept.passed and drawn.passed and not drawn.gaps


def fallback_passes(options):
    return passes("torch", module("sample.ops.topk_topp_sampler").apply_top_k_top_p_pytorch, options)


def triton_gets_its_verdict(options):
    kernel = module("sample.ops.topk_topp_triton")
    top_k_top_p = module("sample.ops.topk_topp_sampler").apply_top_k_top_p
    if hasattr(kernel, "is_supported"):  # from 0.36 on
        if not kernel.is_supported(151_936):
            sys.exit("vLLM does not use its Triton kernel on this device")
        return passes("triton", top_k_top_p, options)
    truncate = truncating(top_k_top_p, options.device)
    findings = judged("triton", "truncate", truncate, options).findings
    missed = 0
    for fault, (case, reasons) in TRITON_FAULTS.items():
        found = any(f.request.startswith(f"{case}/") and f.reason in reasons for f in findings)
        print(f"{'found' if found else 'MISSED'}: {fault}")
        missed += not found
    return not missed


def main():
    subjects = {"torch": fallback_passes, "triton": triton_gets_its_verdict}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subjects", nargs="+", choices=subjects)
    parser.add_argument("--package", help="vLLM's folder `vllm` (default: the installed one)")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--max-vocab", type=int)
    options = parser.parse_args()
    installed = importlib.util.find_spec("vllm")
    if not options.package and not installed:
        parser.error("vLLM is not installed, so --package must name its files")
    kernel_files.install(options.package or installed.submodule_search_locations[0], options.device)
    torch.manual_seed(options.seed)
    print(
        torch.cuda.get_device_name() if options.device == "cuda" else options.device,
        "torch",
        torch.__version__,
    )
    results = [subjects[name](options) for name in options.subjects]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
