import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from attrs import asdict, evolve, frozen

from synthcore.cache import Cache
from synthcore.contracts import (
    Completion,
    Failure,
    PluginError,
    RecipeError,
    Request,
    ResourceError,
)
from synthcore.llm import DRY_RUN, Limits, Runtime, request_seed, request_timeout
from synthcore.llm.requests import key_requests


def echo(request):
    return Completion(f"{request.prompt}/{request.sample}", 10, 5)


def numbered(count, **settings):
    return [Request(str(number), **settings) for number in range(count)]


def ask(model, requests, **limits):
    with Runtime(model, Limits(**{"retry_wait": 0, **limits})) as runtime:
        return runtime.ask(requests), runtime.usage()


def test_nothing_happens_until_something_is_asked(cache):
    with Runtime(None, Limits()) as runtime:
        assert runtime.usage() == {}
        with pytest.raises(RecipeError, match="--llm"):
            runtime.ask(numbered(1))
    assert not cache.exists()


@pytest.mark.parametrize("hosted", [True, False])
def test_replies_are_in_order_and_paid_for_once(scripted, hosted):
    model, requests = scripted(echo, hosted=hosted), numbered(30) * 2
    replies, usage = ask(model, requests, input_price=2.0, output_price=8.0)
    assert replies == list(map(echo, requests))
    assert json.loads(json.dumps(usage)) == {
        "requests": 30,
        "cached": 0,
        "failures": {},
        "input_tokens": 300,
        "output_tokens": 150,
        "requests_without_token_counts": 0,
        "cost": 0.0018,
        "cap_reached": None,
        "not_sent": 0,
    }
    again, usage = ask(model, requests, max_requests=0)
    assert (again, usage["cached"], len(model.calls)) == (replies, 30, 30)


def test_every_part_of_a_request_is_in_its_key_and_its_seed(scripted):
    changes = {"prompt": "b", "system": "s", "max_tokens": 9, "temperature": 0.0, "sample": 1}
    requests = [Request("a"), *(evolve(Request("a"), **{k: v}) for k, v in changes.items())]
    assert ask(scripted(echo), requests)[1]["requests"] == len(requests)
    assert len(set(map(request_seed, requests))) == len(requests)


def test_a_backends_class_and_options_are_in_the_key():
    @frozen
    class One:
        model: str

        def complete(self, request):
            return Completion(repr(self))

    class Other(One):
        pass

    models = [One("a"), One("b"), Other("a"), One("a")]
    assert [ask(model, numbered(1))[1]["requests"] for model in models] == [1, 1, 1, 0]


def test_threads_share_replies_and_one_concurrency_limit(scripted):
    together = threading.Barrier(4, timeout=60)
    threads = threading.Semaphore(4)

    def script(request):
        assert threads.acquire(blocking=False)
        together.wait()
        threads.release()
        return echo(request)

    model = scripted(script)
    with Runtime(model, Limits(concurrency=4)) as runtime, ThreadPoolExecutor(3) as folds:
        list(folds.map(runtime.ask, [numbered(20), numbered(40), numbered(20)]))
    assert (len(model.calls), runtime.usage()["cached"]) == (40, 0)


def test_backends_learn_the_timeout(scripted):
    model = scripted(lambda request: Completion(str(request_timeout())))
    assert ask(model, numbered(1), timeout=7.5)[0][0].text == "7.5"


def test_a_request_that_keeps_failing_is_counted_and_tried_again_next_time(scripted):
    model = scripted(lambda r: Failure("server") if r.prompt == "0" else echo(r))
    for _ in range(2):
        replies, usage = ask(model, numbered(3), retries=4)
        assert replies[0].kind == "server"
        assert usage["failures"] == {"server": 5}


def test_waits_between_retries_grow(scripted):
    times = []
    model = scripted(lambda request: times.append(time.monotonic()) or Failure("server"))
    with pytest.raises(ResourceError):
        ask(model, numbered(1), retries=3, retry_wait=0.03)
    assert times[3] - times[2] >= 0.12


def test_an_outage_stops_the_run(scripted):
    model = scripted(lambda request: Failure("server", "It is down."))
    with pytest.raises(ResourceError, match=r"keeps failing. It is down.*cached"):
        ask(model, numbered(500), retries=2, concurrency=2)
    assert len(model.calls) <= 30


def test_an_address_that_never_answers_gets_few_tries(scripted):
    model = scripted(lambda request: Failure("connection"))
    with pytest.raises(ResourceError):
        ask(model, numbered(1), retries=50)
    assert len(model.calls) == 3


def test_a_long_pause_is_reported_and_not_sat_out(scripted):
    with pytest.raises(ResourceError, match="3600 seconds"):
        ask(scripted(lambda request: Failure("rate-limit", retry_after=3600)), numbered(2))


def test_a_model_that_only_reasons_is_not_paid_to_the_end(scripted):
    model = scripted(lambda request: Failure("cut-off", "Give it room."))
    with pytest.raises(ResourceError, match="Give it room"):
        ask(model, numbered(500), concurrency=1)
    assert len(model.calls) == 50


@pytest.mark.parametrize("hosted", [True, False])
@pytest.mark.parametrize("ending", [Failure("billing", "Pay."), KeyboardInterrupt()])
def test_replies_before_a_stop_are_kept(scripted, hosted, ending):
    def script(request):
        if request.prompt == "5" and isinstance(ending, BaseException):
            raise ending
        return ending if request.prompt == "5" else echo(request)

    model = scripted(script, hosted=hosted)
    with pytest.raises((ResourceError, KeyboardInterrupt)):
        ask(model, numbered(10), concurrency=1)
    assert len(model.calls) == 6
    usage = ask(scripted(echo), numbered(10))[1]
    assert (usage["cached"], usage["requests"]) == (5, 5)


@pytest.mark.parametrize("limit", [{"requests_per_minute": 1200}, {"tokens_per_minute": 120_000}])
def test_rate_limits_space_requests(scripted, limit):
    start = time.monotonic()
    ask(scripted(echo), numbered(7, max_tokens=99), **limit)
    assert time.monotonic() - start >= 0.3


@pytest.mark.parametrize("hosted", [True, False])
@pytest.mark.parametrize(
    ("cap", "sent"),
    [
        # A request uses 15 tokens, but could have used 72 or 73.
        ({"max_requests": 7}, 7),
        ({"max_tokens": 300}, 16),
        ({"max_cost": 3.0, "input_price": 1e4, "output_price": 1e4}, 16),
    ],
)
def test_caps_are_hard(scripted, caplog, hosted, cap, sent):
    model = scripted(echo, hosted=hosted)
    replies, usage = ask(model, numbered(50, max_tokens=6), **cap)
    name = next(iter(cap))
    assert len(model.calls) == usage["requests"] == sent
    assert (usage["cap_reached"], usage["not_sent"]) == (name, 50 - sent)
    assert sum(f"limits.{name}" in getattr(reply, "message", "") for reply in replies) == 50 - sent
    assert len(caplog.records) == 1


@pytest.mark.parametrize("cap", [5_000, 20_000])
def test_a_cap_holds_at_a_server_that_bills_beyond_the_limit_on_a_reply(scripted, cap):
    def script(request):
        time.sleep(0.005)
        return Completion("Hello", 10, 1000 + 100 * (int(request.prompt) % 7))

    usage = ask(scripted(script), numbered(100, max_tokens=6), max_tokens=cap)[1]
    assert cap / 4 < usage["input_tokens"] + usage["output_tokens"] <= cap


def test_a_prompt_that_was_too_long_is_asked_once_a_command(scripted):
    model = scripted(lambda request: Failure("too-long"))
    [keyed] = key_requests(model, numbered(1))
    with Cache("replies", 1) as cache:
        cache.put({keyed.key: json.dumps(asdict(Failure("too-long"))).encode()})
    with Runtime(model, Limits()) as runtime:
        assert runtime.ask(numbered(1)) == runtime.ask(numbered(1)) == [Failure("too-long")]
    assert len(model.calls) == 1
    for requests in (1, 0):
        replies, usage = ask(scripted(echo), numbered(1))
        assert (replies[0].text, usage["requests"]) == ("0/0", requests)


@pytest.mark.parametrize(
    "thought",
    [
        "<think>Hm.</think>",
        "Hm.</think>\n\n",
        "<thought>Hm.</thought>",
        "<Thinking>\nHm.\n</Thinking>\n",
        "[THINK]Hm.[/THINK]",
        "<reasoning>Hm.</reasoning><reflection>Yes.</reflection>",
        "<seed:think>Hm.</seed:think>",
        "◁think▷Hm.◁/think▷",
        "<|START_THINKING|>Hm.<|END_THINKING|>",
        "<|channel>thought Hm.<channel|>",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>",
    ],
)
def test_no_component_sees_thoughts(scripted, thought):
    model = scripted(lambda request: Completion(thought + request.prompt))
    replies = ask(model, [Request("Late again"), Request("")])[0]
    assert (replies[0].text, replies[1].kind) == ("Late again", "empty")


@pytest.mark.parametrize("text", ["Why is </think> shown?", "[Analysis] Oil is up"])
@pytest.mark.parametrize("thought", ["", "<think>Hm.</think>"])
def test_marks_that_a_row_has_are_text(scripted, text, thought):
    model = scripted(lambda request: Completion(thought + text))
    assert ask(model, [Request(f"Rewrite: {text}")])[0][0].text == text


def test_retries_count_towards_the_cap(scripted):
    model = scripted(lambda request: Failure("rate-limit"))
    assert ask(model, numbered(3), max_requests=5)[1]["cap_reached"] == "max_requests"
    assert len(model.calls) == 5


def test_a_reply_of_unknown_size_counts_at_its_largest(scripted):
    model = scripted(lambda request: Completion("Hello"))
    usage = ask(model, numbered(9), max_tokens=3500)[1]
    assert usage["requests"] == usage["requests_without_token_counts"] == 3
    assert {request.max_tokens for request in model.calls} == {1024}


@pytest.mark.parametrize("options", [{"max_cost": 1.0}, {"input_price": 1.0}])
def test_money_needs_both_prices(options):
    with pytest.raises(RecipeError, match="output_price"):
        Limits(**options)


def test_a_dry_run_counts_and_sends_nothing(scripted):
    model = scripted(echo)
    requests = [Request(f"Say {number}", "Be brief", max_tokens=10) for number in range(5)]
    ask(model, requests[:2])
    limits = Limits(max_requests=2, input_price=1e6, output_price=1e6)
    with Runtime(model, limits, dry_run=True) as runtime:
        assert runtime.ask(requests) == [*map(echo, requests[:2]), *[DRY_RUN] * 3]
    assert len(model.calls) == 2
    assert runtime.preview() == {
        "prompts": ["Be brief\n\nSay 0"],
        "requests": 3,
        "cached": 2,
        "estimated_input_tokens": 12,
        "max_output_tokens": 30,
        "estimated_max_cost": 42,
        "over_caps": ["max_requests"],
    }


@frozen
class Batching:
    """Answers from the last request to the first, until it has given `most` replies."""

    most: int
    hosted = False

    def identity(self):
        return "batching"

    def complete(self, request):
        raise AssertionError("The runtime must batch.")

    def complete_many(self, requests):
        for position in range(len(requests))[::-1][: self.most]:
            yield position, echo(requests[position])


def test_batches_are_stored_as_they_arrive():
    with pytest.raises(PluginError, match="left 6 requests unanswered"):
        ask(Batching(4), numbered(10))
    steps = []

    @contextmanager
    def progress(description, total):
        steps.append(total)
        yield steps.append

    with Runtime(Batching(99), Limits(), progress=progress) as runtime:
        assert runtime.ask(numbered(10)) == list(map(echo, numbered(10)))
    assert steps == [6, 1, 1, 1, 1, 1, 1]


def test_a_backend_that_breaks_the_contract_is_named(scripted):
    with pytest.raises(PluginError, match="Scripted returned str"):
        ask(scripted(lambda request: "Hello"), numbered(1))
