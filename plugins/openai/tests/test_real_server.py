"""The real SDK against `transformers serve` and a real model, on loopback."""

import json
import os
import socket
import subprocess
import sys
from http.client import HTTPConnection

import pytest
from synthcore_openai import OpenAIChat, OpenAICompletions
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from synthcore.builtin.prompted import Paraphrase
from synthcore.contracts import Context, Request, ResourceError, Rows
from synthcore.llm import Limits, Runtime
from synthcore.text import words

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Without this the server ignores the temperature.
SAMPLING = json.dumps({"generation_config": json.dumps({"do_sample": True})})
LIMITS = Limits(concurrency=1, timeout=300)
ROWS = Rows(
    ("The soup was cold and the waiter was rude.", "Our room was dirty and very noisy."),
    ("bad", "bad"),
)


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("server") / "log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += f"--host 127.0.0.1 --port {port} --device cpu --dtype float32".split()
    environment = os.environ | {"HF_HUB_DISABLE_UPDATE_CHECK": "1", "OMP_NUM_THREADS": "1"}

    @retry(retry=retry_if_exception_type(OSError), wait=wait_fixed(0.5), stop=stop_after_delay(600))
    def wait_for(server):
        assert server.poll() is None, log.read_text()
        connection = HTTPConnection("127.0.0.1", port, timeout=30)
        connection.request("GET", "/health")
        assert connection.getresponse().status == 200
        connection.close()

    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as server,
    ):
        try:
            wait_for(server)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_rows_are_generated_and_a_rerun_is_free(url):
    model = OpenAIChat(model=MODEL, base_url=url, send_seed=True, extra_body=SAMPLING)
    generator = Paraphrase(temperature=0.9, per_request=1)
    runs = []
    for _ in range(2):
        with Runtime(model, LIMITS) as runtime:
            runs.append(
                (generator.generate(ROWS, {"bad": 6}, Context(llm=runtime)), runtime.usage())
            )
    (drafts, usage), (again, usage_again) = runs
    new = {draft.text for draft in drafts if not draft.rejected} - set(ROWS.texts)
    assert any(set(words(text)) & {"soup", "waiter", "room", "cold", "noisy"} for text in new)
    assert usage["requests"] == 6
    assert usage["input_tokens"] > usage["output_tokens"] > 0
    assert (again, usage_again["requests"]) == (drafts, 0)


@pytest.mark.filterwarnings("ignore:deprecated")
@pytest.mark.parametrize("backend", [OpenAIChat, OpenAICompletions])
def test_both_apis_report_a_reply_that_was_cut_off(url, backend):
    with Runtime(None, LIMITS) as runtime:
        request = Request("Write a long story about a lighthouse.", max_tokens=3)
        [reply] = runtime.ask([request], backend(model=MODEL, base_url=url))
    assert (reply.kind, reply.output_tokens) == ("cut-off", 3)


def test_a_wrong_model_name_stops_the_run(url):
    with Runtime(None, LIMITS) as runtime, pytest.raises(ResourceError, match="HTTP 400"):
        runtime.ask([Request("Hello")], OpenAIChat(model="another", base_url=url))
