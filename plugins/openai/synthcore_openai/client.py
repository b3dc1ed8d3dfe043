"""One request through the `openai` SDK, and what its outcome means."""

import atexit
import json
import os
from collections.abc import Mapping
from datetime import date
from typing import Any

import openai

from synthcore.contracts import Completion, Failure, FailureKind, Reply
from synthcore.llm import Endpoint, request_timeout, shared
from synthcore_openai.retirement import retirement_notice

_BILLING = frozenset(
    {
        "insufficient_quota",
        "credit_balance_exhausted",
        "billing_not_active",
        "organization_spend_limit_exceeded",
        "project_spend_limit_exceeded",
        "api_key_spend_limit_exceeded",
        "organization_usage_limit_exceeded",
    }
)
_BLOCKED = frozenset({"content_filter", "content_policy_violation", "invalid_prompt"})
_TOO_LONG = ("context_length_exceeded", "maximum context length", "exceed_context_size")
_PARAMETER_OPTIONS = {
    "temperature": "send_temperature=false",
    "store": "send_store=false",
    "seed": "send_seed=false",
    "max_completion_tokens": "length_field=max_tokens",
}


@shared
def _client(endpoint: Endpoint, key: str) -> openai.OpenAI:
    headers: dict[str, Any] = {}
    if not endpoint.official:
        # The SDK would pass on whatever the environment holds for OpenAI's own service.
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
        names = [line.partition(":")[0].strip() for line in custom]
        names += ["OpenAI-Organization", "OpenAI-Project"]
        headers = {name: openai.omit for name in names if name.lower() != "authorization"}
        headers["Authorization"] = f"Bearer {key}"
    transport = openai.DefaultHttpxClient(follow_redirects=False)
    atexit.register(transport.close)
    return openai.OpenAI(
        api_key=key,
        base_url=endpoint.url,
        max_retries=0,
        default_headers=headers,
        http_client=transport,
    )


def send(endpoint: Endpoint, model: str, fields: Mapping[str, Any], extra_body: str) -> Reply:
    """Post the fields that are set, to the chat API if they hold messages."""
    client = _client(endpoint, endpoint.key())
    api: Any = client.chat.completions if "messages" in fields else client.completions
    body = {name: value for name, value in fields.items() if value is not None}
    try:
        # The SDK does not validate replies, so its models would only hide what is missing.
        response = api.with_raw_response.create(
            model=model, timeout=request_timeout(), extra_body=json.loads(extra_body), **body
        )
    except openai.APITimeoutError:
        return endpoint.timed_out()
    except openai.APIConnectionError as error:
        return endpoint.failure("connection", str(error.__cause__ or error))
    except openai.APIStatusError as error:
        return _status_failure(endpoint, model, error)
    try:
        return _read(endpoint, json.loads(response.content))
    except (ValueError, LookupError, TypeError, AttributeError):
        return endpoint.failure("malformed", "the reply is not a completion")


def _read(endpoint: Endpoint, body: Any) -> Reply:
    choice, usage = body["choices"][0], body.get("usage") or {}
    counts = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
    message = choice["message"] if "text" not in choice else {"content": choice["text"]}
    finish = choice.get("finish_reason")
    if message.get("refusal"):
        return endpoint.answer("refused", *counts)
    if finish == "content_filter":
        return endpoint.answer("blocked", *counts)
    if finish == "length":
        return endpoint.answer("cut-off", *counts)
    if finish in ("error", "abort"):
        return endpoint.failure("server", f"generation ended with {finish!r}")
    text = (message.get("content") or "").strip()
    return Completion(text, *counts) if text else endpoint.answer("empty", *counts)


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and value >= 0 else None


def _status_failure(endpoint: Endpoint, model: str, error: openai.APIStatusError) -> Failure:
    body = error.body
    detail = str(body.get("message", body) if isinstance(body, dict) else body)
    codes = {str(error.code), str(error.type)}
    kind: FailureKind | None = None
    remedy = ""
    if codes & _BILLING:
        kind = "billing"
    elif codes & _BLOCKED:
        kind = "blocked"
    elif any(sign in f"{codes} {detail}" for sign in _TOO_LONG):
        kind = "too-long"
    elif error.status_code == 404 or "model_not_found" in codes:
        kind, remedy = "model", retirement_notice(model, date.today()) or ""
    elif error.status_code in (400, 422):
        for parameter, option in _PARAMETER_OPTIONS.items():
            if error.param == parameter or (not error.param and f"'{parameter}'" in detail):
                remedy = f"Leave {parameter} out: --llm openai:{model} --set openai.{option}"
    return endpoint.http_failure(error.status_code, detail, error.response.headers, kind, remedy)
