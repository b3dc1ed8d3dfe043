"""The ways in which other servers depart from OpenAI's API, through the real SDK."""

import pytest
from synthcore_openai import OpenAIChat, client

from synthcore.contracts import Completion, Request
from synthcore.llm import Limits, Runtime
from synthcore.llm.requests import key_requests

MODEL = OpenAIChat(model="m")
REQUEST = Request("Hello", max_tokens=100)


@pytest.fixture(autouse=True)
def nothing_learnt(monkeypatch):
    monkeypatch.setattr(client, "_refused_fields", {})


def chat(content="Hi", finish="stop", usage=None, **message):
    choice = {"finish_reason": finish, "message": {"content": content, **message}}
    return 200, {"choices": [choice], "usage": usage}


def used(prompt, completion, total=None, reasoning=None):
    details = {"completion_tokens_details": {"reasoning_tokens": reasoning}}
    return {
        "prompt_tokens": prompt,
        "completion_tokens": completion,
        "total_tokens": total,
    } | details


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        (used(10, 905, 915, 900), (10, 905)),
        (used(10, 5, 915, 900), (10, 905)),
        (used(10, 5, 915), (10, 905)),
        (used(10, 5, None, 900), (10, 905)),
        (used(10, 5, 15, 900), (10, 905)),
        (used(None, None, 915), (None, 915)),
        (used(0, 0, 0), (None, None)),
    ],
)
def test_reasoning_counts_once_wherever_it_is_reported(scripted_server, usage, counts):
    scripted_server.play(chat(usage=usage))
    assert MODEL.complete(REQUEST) == Completion("Hi", *counts)


def test_the_cap_on_money_sees_reasoning_that_is_only_in_the_total(scripted_server):
    scripted_server.play(chat(usage=used(90, 10, 1100)))
    with Runtime(MODEL, Limits(max_cost=1.0, input_price=100, output_price=100)) as runtime:
        runtime.ask([Request(str(number), max_tokens=40) for number in range(100)])
    assert runtime.usage()["cost"] == pytest.approx(0.11 * len(scripted_server.calls))
    assert 0.7 < runtime.usage()["cost"] <= 1


FLAGGED = {"code": 403, "message": "Hello", "metadata": {"reasons": [], "flagged_input": "Hello"}}


@pytest.mark.parametrize("wrap", ["status", "body", "choice"])
@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (FLAGGED, "blocked"),
        ({"code": 403, "message": "m requires moderation. Your input was flagged"}, "blocked"),
        ({"code": 403, "metadata": {"error_type": "content_policy_violation"}}, "blocked"),
        ({"code": 403, "message": "Key limit exceeded"}, "billing"),
        ({"code": 403, "message": "Forbidden"}, "key"),
        ({"code": 402, "message": "No credits"}, "billing"),
        ({"code": 429, "message": "Slow down"}, "rate-limit"),
        ({"code": 502, "message": "The provider is down"}, "server"),
        ({"code": 400, "metadata": {"raw": "prompt is too long: 9000 tokens"}}, "too-long"),
        ({"code": 400, "type": "exceed_context_size_error"}, "too-long"),
        ({"code": 500, "message": "Context size has been exceeded."}, "server"),
    ],
)
def test_an_error_means_the_same_under_any_status(scripted_server, wrap, error, kind):
    scenes = {
        "status": (error["code"], {"error": error}),
        "body": (200, {"error": error}),
        "choice": (200, {"choices": [{"error": error, "message": {"content": "Half"}}]}),
    }
    scripted_server.play(scenes[wrap])
    failure = MODEL.complete(REQUEST)
    assert failure.kind == kind
    assert "Hello" not in failure.message


def test_a_flagged_row_costs_only_that_row(scripted_server):
    scripted_server.script = lambda call: (403, {"error": FLAGGED}) if call.prompt == "1" else "Hi"
    for _ in range(2):
        with Runtime(MODEL, Limits()) as runtime:
            replies = runtime.ask([Request(str(number)) for number in range(3)])
        assert [getattr(reply, "kind", None) for reply in replies] == [None, "blocked", None]
    assert len(scripted_server.calls) == 3


GOOGLE = 400, [{"error": {"message": 'Invalid JSON payload. Unknown name "store": not found.'}}]
MISTRAL = 422, {"detail": [{"loc": ["body", "store"], "msg": "Extra inputs are not permitted"}]}
AZURE = 400, {"error": {"param": "max_tokens", "message": "Unsupported parameter."}}


@pytest.mark.parametrize(
    ("refusals", "fields"),
    [
        ({}, {"max_tokens", "store"}),
        ({"store": GOOGLE}, {"max_tokens"}),
        ({"store": MISTRAL}, {"max_tokens"}),
        ({"max_tokens": AZURE}, {"max_completion_tokens", "store"}),
        ({"max_tokens": AZURE, "store": GOOGLE}, {"max_completion_tokens"}),
    ],
)
def test_a_field_that_a_server_does_not_know_is_sent_once(scripted_server, refusals, fields):
    scripted_server.script = lambda call: next(
        (refusal for name, refusal in refusals.items() if name in call.body), "Hi"
    )
    assert [MODEL.complete(REQUEST).text for _ in range(2)] == ["Hi", "Hi"]
    assert len(scripted_server.calls) == 2 + len(refusals)
    last = scripted_server.calls[-1]
    assert (last.body.keys() - {"model", "messages"}, last.limit) == (fields, 100)


@pytest.mark.parametrize("message", ["'max_tokens' must be below 50", "Unknown thing: store hours"])
def test_no_field_is_given_up_for_another_complaint(scripted_server, message):
    scripted_server.play((400, {"error": {"message": message}}))
    assert MODEL.complete(REQUEST).kind == "request"
    assert len(scripted_server.calls) == 1


def test_a_length_field_that_was_set_is_kept_and_the_error_names_the_other(scripted_server):
    scripted_server.play(AZURE)
    failure = OpenAIChat(model="m", length_field="max_tokens").complete(REQUEST)
    assert "--set openai.length_field=max_completion_tokens" in failure.message


THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}


def test_content_may_be_a_list_of_parts(scripted_server):
    parts = [THINKING, {"type": "text", "text": "Good "}, {"type": "text", "text": "day"}]
    scripted_server.play(chat(parts))
    assert MODEL.complete(REQUEST) == Completion("Good day")


@pytest.mark.parametrize(
    ("scene", "kind"),
    [
        (chat("Half", "length", used(200, 100, 300, 0)), "cut-off"),
        (chat("Half", "length", used(200, 56, 256)), "too-long"),
        (chat("Half", "model_length"), "too-long"),
        (chat(None, "length"), "reasoning"),
        (chat("<think>So", "length"), "reasoning"),
        (chat("Half", "length", reasoning_content="Hm."), "reasoning"),
        (chat([THINKING, {"type": "text", "text": "Half"}], "length"), "reasoning"),
        (chat("Half", "length", used(200, 100, 300, 95)), "reasoning"),
        (chat("Half", "length", used(200, 5, 300)), "reasoning"),
    ],
)
def test_an_unfinished_reply_says_what_it_ran_out_of(scripted_server, scene, kind):
    scripted_server.play(scene)
    assert MODEL.complete(REQUEST).kind == kind


@pytest.mark.parametrize(
    ("url", "room"),
    [
        ("https://mine.openai.azure.com/openai/v1", 2048),
        ("https://openrouter.ai/api/v1", 2048),
        ("http://localhost:11434/v1", 0),
    ],
)
def test_paid_gateways_have_room_for_reasoning_from_the_start(url, room):
    model = OpenAIChat(model="m", base_url=url)
    assert (model.hidden_tokens, model.endpoint.official) == (room, False)


def test_replies_stored_in_format_1_keep_their_keys():
    [keyed] = key_requests(OpenAIChat(model="m", base_url="http://localhost:8000/v1"), [REQUEST])
    assert keyed.key == "4d86f79613ab7da015f5fc4942003b9672049b18cd8cf50687263443db1b7ef0"
