"""Audits the test server once for each line of cases.txt, or many times over for its honest lines."""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def read_cases():
    for line in Path(__file__).with_name("cases.txt").read_text().splitlines():
        if line.strip() and not line.startswith("#"):
            traits, *wants = (part.strip() for part in line.split("|"))
            for extra, want in (([], wants[0]), (["no-logprobs"], wants[-1])):
                if want != "skip":
                    yield traits.split() + extra, want.split(", ")


def audit(build, traits, seed):
    with tempfile.TemporaryDirectory() as folder:
        command = [build / "decodecheck", "audit", "--format", "json", "--seed", str(seed), "--"]
        command += [build / "tests/audit/server", "{port}", *traits]
        run = subprocess.run(command, cwd=folder, capture_output=True, timeout=300)
    result = json.loads(run.stdout)
    assert run.returncode == ["pass", "fail", "error"].index(result["verdict"]), run.stderr
    return result


def complaints(result, wants):
    results = {feature["name"]: feature["result"] for feature in result["features"]}
    states = {"+": "held", "-": "failed", "?": "not shown"}
    named = {want[1:]: states[want[0]] for want in wants if want[0] in states}
    everything = named.pop("all", None)
    for name in results.keys() | named.keys():
        got, want = results.get(name), named.get(name, everything)
        if got != want and (want or got == "failed") and f"~{name}" not in wants:
            yield f"{name} is {got}"
    texts = [*result["conventions"].values(), *(cause for f in result["findings"] for cause in f["causes"])]
    sizes = [len(finding["requests"]) for finding in result["findings"]]
    for want in wants[1:]:
        if want[0] == "=" and sizes != [int(want[1:])]:
            yield f"reduced to {sizes}"
        elif want[0] not in "+-?=~" and not any(want in text for text in texts):
            yield f"nothing says {want!r}"
    if result["verdict"] != wants[0] or "error" in result:
        yield f"the verdict is {result['verdict']} {result.get('error', '')}"
    if result["requests"] > 1000 or result["tokens"] > 50000:
        yield "over the budget"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument(
        "--honest", type=int, metavar="N", help="N audits of honest servers, each with its own seed"
    )
    parser.add_argument("--only", default="", help="the lines that have this trait")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    cases = [case for case in read_cases() if options.only in " ".join(case[0])]
    runs = [(traits, wants, options.seed) for traits, wants in cases]
    if options.honest:
        honest = itertools.cycle(traits for traits, wants in cases if wants[0] == "pass")
        runs = [(next(honest), ["pass"], options.seed + i) for i in range(options.honest)]
    wrong = 0
    for traits, wants, seed in runs:
        result = audit(options.build.resolve(), traits, seed)
        found = sorted(complaints(result, wants))
        wrong += bool(found)
        if found:
            print(
                f"WRONG {' '.join(traits)} (seed {seed}, {result['requests']} requests): {'; '.join(found)}",
                flush=True,
            )
    print(f"audit: {len(runs) - wrong} of {len(runs)} verdicts are right")
    return 1 if wrong or not runs else 0


if __name__ == "__main__":
    sys.exit(main())
