"""What the hosted backends must both do, each through its real SDK."""

import logging
import subprocess
import sys
import threading
import time
from random import Random

import pytest
from synthcore_gemini import Gemini
from synthcore_openai import OpenAIChat

from synthcore.builtin.prompted import Paraphrase
from synthcore.contracts import Completion, Context, RecipeError, Request, ResourceError, Rows
from synthcore.llm import Limits, Runtime

SECRET = "sk-made-up-0123456789"


@pytest.fixture(params=[OpenAIChat, Gemini])
def model(request, scripted_server):
    return request.param(model="some-model")


def ask(model, prompts=("Hello",), *, dry_run=False, **limits):
    with Runtime(model, Limits(retry_wait=0, **limits), dry_run=dry_run) as runtime:
        return runtime.ask([Request(prompt) for prompt in prompts])


def test_a_reply_has_its_text_and_tokens(model):
    assert ask(model) == [Completion("Reply to Hello", 11, 7)]


@pytest.mark.parametrize(
    ("scene", "kind"),
    [
        ("429", "rate-limit"),
        ("500", "server"),
        ("503", "server"),
        ((502, "<html>Bad gateway</html>"), "server"),
        ("drop", "connection"),
        ((200, {}), "malformed"),
        ((200, ""), "malformed"),
        ((200, "null"), "malformed"),
        ((200, "[1]"), "malformed"),
        ((200, {"choices": [], "candidates": []}), "malformed"),
        ((200, {"choices": [7], "candidates": [7]}), "malformed"),
        ((200, '{"choices": [{"mess'), "malformed"),
        ((200, "<html>Sign in</html>", {"content-type": "text/html"}), "malformed"),
    ],
)
def test_a_passing_fault_is_retried_by_the_runtime_alone(model, scripted_server, scene, kind):
    scripted_server.play(scene, scene, "At last")
    assert model.complete(Request("Hello")).kind == kind
    assert len(scripted_server.calls) == 1
    assert ask(model)[0].text == "At last"
    assert len(scripted_server.calls) == 3


def test_a_prompt_that_is_too_long_is_tried_again_by_the_next_command(model, scripted_server):
    scripted_server.play("too long", "It fits now")
    assert ask(model)[0].kind == "too-long"
    assert ask(model)[0].text == "It fits now"


def test_a_silent_service_times_out(model, scripted_server):
    scripted_server.play("hang")
    with pytest.raises(ResourceError, match=r"no reply in 0.3 seconds.*limits.timeout"):
        ask(model, timeout=0.3, retries=0)


def test_retry_after_is_obeyed(model, scripted_server):
    ask(model, ["Warm up"])
    scripted_server.play((429, {}, {"Retry-After": "0.4"}), "Now")
    start = time.monotonic()
    assert ask(model)[0].text == "Now"
    assert time.monotonic() - start >= 0.4


@pytest.mark.parametrize(
    ("scene", "kind"),
    [
        ("refusal", "refused"),
        ("blocked prompt", "blocked"),
        ("filtered", "blocked"),
        ("cut-off", "cut-off"),
        ("empty", "empty"),
        ("I'm sorry, but I can't assist with that.", "refused"),
    ],
)
def test_an_unusable_reply_is_rejected_and_paid_for_once(model, scripted_server, scene, kind):
    scripted_server.play(scene)
    for _ in range(2):
        with Runtime(model, Limits()) as runtime:
            rows = Rows(("The soup was cold.",), ("bad",))
            [draft] = Paraphrase().generate(rows, {"bad": 1}, Context(llm=runtime))
        assert (draft.text, draft.rejected) == ("", kind)
    assert len(scripted_server.calls) == 1


@pytest.mark.parametrize(
    ("scene", "remedy"),
    [
        ("quota", "Add credit"),
        ("bad key", r"Set \w+_SERVER_KEY"),
        ("no model", "model's name"),
        ("bad request", "backend's options"),
    ],
)
def test_a_fatal_failure_stops_at_once_with_the_remedy(model, scripted_server, scene, remedy):
    scripted_server.play(scene)
    with pytest.raises(ResourceError, match=remedy):
        ask(model, [f"Prompt {number}" for number in range(100)], concurrency=4)
    assert len(scripted_server.calls) <= 4


def test_a_model_that_reasons_gets_room_once_it_is_seen_to(model, scripted_server):
    scripted_server.script = lambda call: "Done" if call.limit > 500 else "reasoning"
    requests = [Request(str(number), max_tokens=30) for number in range(60)]
    for sent in (61, 0):
        with Runtime(model, Limits(concurrency=1)) as runtime:
            replies = runtime.ask(requests[:30]) + runtime.ask(requests[30:])
        assert ({reply.text for reply in replies}, runtime.usage()["requests"]) == ({"Done"}, sent)
    assert [call.limit for call in scripted_server.calls] == [30] + [2078] * 60


def test_room_for_reasoning_is_given_once_and_within_the_cap(model, scripted_server):
    scripted_server.play("reasoning")
    for cap, kind, calls in ((1000, "not-sent", 1), (5000, "cut-off", 3)):
        with Runtime(model, Limits(max_tokens=cap)) as runtime:
            [reply] = runtime.ask([Request("Hello", max_tokens=30)])
        assert (reply.kind, len(scripted_server.calls)) == (kind, calls)
    assert "reasoning_tokens" in reply.message


def test_a_redirect_is_not_followed(model, scripted_server):
    scripted_server.play((307, {}, {"Location": f"{scripted_server.url}/elsewhere"}))
    with pytest.raises(ResourceError, match="HTTP 307"):
        ask(model)
    assert len(scripted_server.calls) == 1


@pytest.mark.parametrize("scene", ["bad key", "500", "drop"])
def test_the_key_is_in_no_output(model, scripted_server, scene, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv(model.service.server_key_variable, SECRET)
    for logger in (None, "openai", "google_genai", "httpx2", "httpcore2"):
        caplog.set_level(logging.DEBUG, logger)
    ask(model, ["Stored"])
    scripted_server.play(scene)
    with pytest.raises(ResourceError) as raised:
        ask(model, retries=1)
    assert scripted_server.calls[-1].key == SECRET
    assert "127.0.0.1" in caplog.text
    stored = [str(file.read_bytes()) for file in tmp_path.rglob("*") if file.is_file()]
    outputs = [caplog.text, str(raised.getrepr()), repr(model), str(model.identity()), *stored]
    assert not [output for output in outputs if SECRET in output]


def test_the_makers_key_goes_to_no_other_address(model, scripted_server, monkeypatch):
    for name in (*model.service.key_variables, "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("OPENAI_ADMIN_KEY", SECRET)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"authorization: {SECRET}\nX-Token: {SECRET}")
    ask(model)
    assert SECRET not in str(scripted_server.calls[0].headers)


def test_the_cache_tells_addresses_apart_that_come_from_the_environment(
    model, scripted_server, monkeypatch
):
    ask(model)
    ask(type(model)(model=model.model, base_url=f"{model.endpoint.url}/"))
    assert len(scripted_server.calls) == 1
    monkeypatch.setenv(model.service.url_variable, f"{scripted_server.url}/other")
    ask(model)
    assert [call.path.startswith("/other") for call in scripted_server.calls] == [False, True]


def test_the_check_wants_a_model_and_the_makers_key(model, monkeypatch):
    with pytest.raises(RecipeError, match="--llm"):
        type(model)().check()
    model.check()
    monkeypatch.delenv(model.service.url_variable)
    with pytest.raises(ResourceError, match=model.service.key_variables[-1]):
        model.check()


def test_importing_the_plugin_loads_no_sdk(model):
    code = f"import sys, {type(model).__module__}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"openai", "google.genai", "numpy", "pandas"} & set(loaded.stdout.split())


ASKING_PROCESS = """
from {module} import {name}
from synthcore.contracts import Request
from synthcore.llm import Limits, Runtime

with Runtime({name}(model="some-model"), Limits(retry_wait=0, retries=20)) as runtime:
    runtime.ask([Request(str(number)) for number in range({count})])
"""


def test_a_killed_run_repeats_only_what_was_in_flight(model, scripted_server):
    prompts = [str(number) for number in range(2000)]
    answered, halfway = [], threading.Event()

    def flaky(call):
        random = Random(f"{call.prompt} {call.attempt}")
        if random.random() < 0.2:
            return random.choice(["429", "500", "503", "drop", (200, "{")])
        answered.append(call.prompt)
        if len(answered) >= len(prompts) // 2:
            halfway.set()
        return f"Reply to {call.prompt}"

    scripted_server.script = flaky
    backend = type(model)
    code = ASKING_PROCESS.format(module=backend.__module__, name=backend.__name__, count=2000)
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        reached = halfway.wait(300)
        process.kill()
    assert reached

    found = zip(prompts, ask(model, prompts, dry_run=True), strict=True)
    stored = {prompt for prompt, reply in found if isinstance(reply, Completion)}
    in_flight = Limits().concurrency
    assert len(answered) - in_flight <= len(stored) < len(prompts)

    before = len(scripted_server.calls)
    replies = ask(model, prompts, retries=20)
    assert [reply.text for reply in replies] == [f"Reply to {prompt}" for prompt in prompts]
    assert not stored & {call.prompt for call in scripted_server.calls[before:]}
    assert len(answered) - len(prompts) <= in_flight
    assert 0.15 < 1 - len(answered) / len(scripted_server.calls) < 0.25
