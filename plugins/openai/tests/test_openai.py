"""What is particular to OpenAI's API. plugins/test_hosted_backends.py has the rest."""

from datetime import date

import pytest
from synthcore_openai import Gpt3, Gpt4o, OpenAIChat, OpenAICompletions
from synthcore_openai.retirement import retirement_notice

from synthcore.contracts import Completion, Context, RecipeError, Request, ResourceError, Rows
from synthcore.llm import Limits, Runtime, estimate_tokens, request_seed

ROWS = Rows(("The soup was cold.",), ("bad",))


def test_only_what_is_set_is_sent_and_nothing_is_stored(scripted_server):
    OpenAIChat(model="m").complete(Request("Hello"))
    [call] = scripted_server.calls
    assert call.path == "/v1/chat/completions"
    messages = [{"role": "user", "content": "Hello"}]
    assert call.body == {"model": "m", "messages": messages, "store": False}


def test_settings_reach_the_service(scripted_server):
    request = Request("Hello", "Be brief", max_tokens=30, temperature=0.0)
    OpenAIChat(
        model="m",
        reasoning_effort="low",
        reasoning_tokens=100,
        length_field="max_tokens",
        send_seed=True,
        send_store=False,
        extra_body='{"top_k": 5}',
    ).complete(request)
    assert scripted_server.calls[0].body == {
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be brief"},
            {"role": "user", "content": "Hello"},
        ],
        "max_tokens": 130,
        "reasoning_effort": "low",
        "temperature": 0.0,
        "seed": request_seed(request),
        "top_k": 5,
    }


@pytest.mark.filterwarnings("ignore:deprecated")
def test_the_legacy_api(scripted_server):
    scripted_server.play("\n Good day")
    reply = OpenAICompletions(model="m").complete(Request("Hello", "Be brief", max_tokens=30))
    assert reply == Completion("Good day", 11, 7)
    [call] = scripted_server.calls
    assert call.path == "/v1/completions"
    prompt = "Be brief\n\nHello\nReply: <text>"
    assert call.body == {"model": "m", "prompt": prompt, "max_tokens": 30, "stop": ["</text>"]}


@pytest.mark.parametrize("usage", [None, {}, {"prompt_tokens": "many", "completion_tokens": -1}])
def test_a_reply_without_sound_token_counts_is_still_a_reply(scripted_server, usage):
    scripted_server.play((200, {"choices": [{"message": {"content": "Hi"}}], "usage": usage}))
    assert OpenAIChat(model="m").complete(Request("Hello")) == Completion("Hi")


@pytest.mark.parametrize("code", ["credit_balance_exhausted", "project_spend_limit_exceeded"])
def test_billing_codes_are_not_rate_limits(scripted_server, code):
    scripted_server.play((429, {"error": {"code": code}}))
    assert OpenAIChat(model="m").complete(Request("Hello")).kind == "billing"


def test_a_refused_parameter_gets_the_option_that_leaves_it_out(scripted_server):
    refusal = (400, {"error": {"message": "Unsupported value", "param": "temperature"}})
    scripted_server.script = lambda call: refusal if "temperature" in call.body else "Hi"
    request = Request("Hello", temperature=0.9)
    assert "--set openai.send_temperature=false" in OpenAIChat(model="m").complete(request).message
    assert OpenAIChat(model="m", send_temperature=False).complete(request).text == "Hi"


@pytest.mark.parametrize("text", ["top_k=5", "[]", '{"n": 3}', '{"stream": true}'])
def test_extra_body_is_checked(text):
    with pytest.raises(RecipeError, match="extra_body"):
        OpenAIChat(model="m", extra_body=text)


@pytest.mark.parametrize(
    ("model", "today", "retired"),
    [
        ("text-davinci-003", date(2027, 1, 1), True),
        ("gpt-3.5-turbo-instruct", date(2027, 1, 1), True),
        ("gpt-4-0613", date(2027, 1, 1), True),
        ("gpt-4o-2024-05-13", date(2027, 1, 1), True),
        ("gpt-4o", date(2027, 1, 13), False),
        ("gpt-4o", date(2027, 1, 14), True),
        ("gpt-4o-2024-08-06", date(2027, 1, 13), False),
        ("gpt-4o-2024-08-06", date(2027, 1, 14), True),
        ("gpt-5.4-mini", date(2027, 6, 1), False),
    ],
)
def test_retirement_dates(model, today, retired):
    assert (retirement_notice(model, today) is not None) == retired


def test_a_retired_name_is_refused_only_for_openai_itself(scripted_server, monkeypatch):
    assert OpenAIChat(model="text-davinci-003").complete(Request("Hi")).text == "Reply to Hi"
    scripted_server.play("no model")
    assert "retired GPT-3" in OpenAIChat(model="text-davinci-003").complete(Request("Hi")).message
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(ResourceError, match=r"retired GPT-3.*--llm openai:MODEL"):
        Gpt3(model="text-davinci-003").check()


def test_gpt3_has_the_published_settings(scripted_server):
    scripted_server.play("My soup came cold.")
    with Runtime(None, Limits()) as runtime:
        drafts = Gpt3(model="m", per_source=9).generate(ROWS, {"bad": 2}, Context(llm=runtime))
    assert len(drafts) == len(scripted_server.calls) == 9
    body = scripted_server.calls[0].body
    assert body["temperature"] == 0.9
    assert body["max_tokens"] == estimate_tokens(ROWS.texts[0]) + 10


def test_gpt4o_paraphrases_and_goes_through_italian(scripted_server):
    answers = {
        "The soup was cold.": "La zuppa era fredda.",
        "La zuppa era fredda.": "The soup was chilly.",
        "My soup came cold.": "La mia zuppa è arrivata fredda.",
        "La mia zuppa è arrivata fredda.": "My soup arrived cold.",
    }

    def script(call):
        text = call.prompt.rpartition("<text>")[2].partition("</text>")[0]
        return answers[text] if call.prompt.startswith("Translate") else "My soup came cold."

    scripted_server.script = script
    with Runtime(OpenAIChat(model="the-recipes"), Limits(), dry_run=True) as dry:
        Gpt4o().generate(ROWS, {"bad": 3}, Context(llm=dry))
    with Runtime(OpenAIChat(model="the-recipes"), Limits()) as runtime:
        drafts = Gpt4o().generate(ROWS, {"bad": 3}, Context(llm=runtime))
    expected = ["My soup came cold.", "The soup was chilly.", "My soup arrived cold."]
    assert [(draft.text, draft.parent) for draft in drafts] == [(text, 0) for text in expected]
    assert len(scripted_server.calls) == dry.preview()["requests"] == 5
    assert sum("into Italian" in call.prompt for call in scripted_server.calls) == 2


def test_a_presets_address_is_never_ignored():
    with pytest.raises(RecipeError, match="base_url"):
        Gpt4o(base_url="http://127.0.0.1:1/v1")
