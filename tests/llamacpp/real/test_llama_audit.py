"""Both forms of `audit` on the real server."""

import json
import subprocess

from llama_harness import DECODECHECK, DISTILGPT2, TIMEOUT, Server, program


def audit(folder, *arguments):
    command = [DECODECHECK, "audit", "--format", "json", *arguments]
    result = json.loads(subprocess.run(command, cwd=folder, capture_output=True, timeout=TIMEOUT).stdout)
    return result, {feature["name"]: feature["result"] for feature in result["features"]}


def test_the_stock_server_has_only_its_known_fault_under_capture(folder):
    result, features = audit(folder, "--", *program("llama-server", DISTILGPT2, "--port", "{port}"))
    assert (result["verdict"], result["captured"]) == ("fail", True), result
    assert [finding["reason"] for finding in result["findings"]] == ["stream-differs"], result
    assert features["frequency_penalty"] == features["every logit"] == "held"
    assert result["conventions"]["penalties read"] == "the prompt and the output"
    assert "drift of whole rows" in result["conventions"]
    assert "ending-unexplained" not in [gap["reason"] for gap in result["gaps"]]  # the audit's own aborts


def test_a_server_that_drops_its_penalties_fails_from_outside(folder):
    with Server(folder, DISTILGPT2, "--repeat-last-n", "0", recorded=False) as server:
        result, features = audit(folder, "--requests", "85", "--url", f"http://127.0.0.1:{server.port}/v1")
    assert (features["greedy"], features["frequency_penalty"]) == ("held", "failed"), result
    assert result["findings"][0]["causes"] == ["penalty-ignored"]
