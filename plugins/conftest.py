"""A scripted server on loopback that speaks both hosted APIs, for their real SDKs to call."""

import json
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

# What a script may return: one of these names, (status, body[, headers]), or the reply's text.
ENDINGS = {
    # name: (OpenAI's finish_reason, Gemini's finishReason, text)
    "cut-off": ("length", "MAX_TOKENS", "Half of a sent"),
    "reasoning": ("length", "MAX_TOKENS", None),
    "filtered": ("content_filter", "SAFETY", None),
    "refusal": ("stop", "OTHER", None),
    "empty": ("stop", "STOP", None),
}
ERRORS = {
    # name: (OpenAI's status and error, Gemini's)
    "429": ((429, {"code": "rate_limit_exceeded"}), (429, {"message": "Check plan and billing."})),
    "500": ((500, {"type": "server_error"}), (500, {"status": "INTERNAL"})),
    "503": ((503, {"type": "server_error"}), (503, {"status": "UNAVAILABLE"})),
    "quota": (
        (429, {"type": "insufficient_quota"}),
        (429, {"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProject"}]}]}),
    ),
    "bad key": ((401, {"code": "invalid_api_key"}), (400, {"details": ["API_KEY_INVALID"]})),
    "no model": ((404, {"code": "model_not_found"}), (404, {"status": "NOT_FOUND"})),
    "bad request": ((400, {}), (400, {"status": "INVALID_ARGUMENT"})),
    "too long": (
        (400, {"code": "context_length_exceeded"}),
        (400, {"message": "The input token count exceeds the maximum allowed."}),
    ),
}


@dataclass
class Call:
    """A request as the server saw it. `attempt` counts the calls with this prompt, from 1."""

    path: str
    headers: Message
    body: dict
    prompt: str
    attempt: int

    @property
    def gemini(self) -> bool:
        return "contents" in self.body

    @property
    def limit(self) -> int | None:
        fields = self.body | self.body.get("generationConfig", {})
        names = ("max_tokens", "max_completion_tokens", "maxOutputTokens")
        return next((fields[name] for name in names if name in fields), None)

    @property
    def key(self) -> str:
        return self.headers["x-goog-api-key"] or self.headers["authorization"].split()[-1]


def _render(call: Call, scene: str) -> tuple[int, dict]:
    if scene in ERRORS:
        status, error = ERRORS[scene][call.gemini]
        # Real services quote a key that they refuse.
        return status, {"error": {"message": f"Scripted {scene} for {call.key}", **error}}
    if scene == "blocked prompt":
        blocked = (200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}})
        return blocked if call.gemini else (400, {"error": {"code": "invalid_prompt"}})
    finish, reason, text = ENDINGS.get(scene, ("stop", "STOP", scene))
    if call.gemini:
        content = {"content": {"parts": [{"text": text}]}} if text else {}
        usage = {"promptTokenCount": 11, "candidatesTokenCount": 5, "thoughtsTokenCount": 2}
        if scene == "cut-off":
            del usage["thoughtsTokenCount"]
        return 200, {"candidates": [{"finishReason": reason, **content}], "usageMetadata": usage}
    message = {"content": text, "refusal": "No." if scene == "refusal" else None}
    choice = {"message": message} if "messages" in call.body else {"text": text}
    usage = {"prompt_tokens": 11, "completion_tokens": 7}
    return 200, {"choices": [{"finish_reason": finish, **choice}], "usage": usage}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Clients give up and are killed, sometimes in the middle of a request.
        with suppress(ConnectionError, json.JSONDecodeError):
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = self.server.note(self.path, self.headers, body)
        scene = self.server.script(call)
        if scene == "hang":
            self.server.closing.wait()
        if scene in ("hang", "drop"):
            self.close_connection = True
            return
        status, content, *headers = _render(call, scene) if isinstance(scene, str) else scene
        payload = (content if isinstance(content, str) else json.dumps(content)).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", **dict(*headers)}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *message: object) -> None:
        pass


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script: Callable[[Call], object] = lambda call: f"Reply to {call.prompt}"
        self.calls: list[Call] = []
        self.closing = threading.Event()
        self._attempts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def note(self, path: str, headers: Message, body: dict) -> Call:
        if "contents" in body:
            prompt = body["contents"][-1]["parts"][0]["text"]
        else:
            prompt = body.get("prompt") or body["messages"][-1]["content"]
        with self._lock:
            self._attempts[prompt] += 1
            self.calls.append(Call(path, headers, body, prompt, self._attempts[prompt]))
            return self.calls[-1]

    def play(self, *scenes: object) -> None:
        """Answer each prompt's attempts with these in turn, and then with the last again."""
        self.script = lambda call: scenes[min(call.attempt, len(scenes)) - 1]


@pytest.fixture
def scripted_server(monkeypatch, tmp_path):
    """The server, with both backends pointed at it, an empty cache, and no real key."""
    server = ScriptedServer()
    monkeypatch.setenv("SYNTHCORE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
    for name in ("OPENAI_API", "OPENAI_SERVER", "GOOGLE_API", "GEMINI_API", "GEMINI_SERVER"):
        monkeypatch.delenv(f"{name}_KEY", raising=False)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.closing.set()
    server.shutdown()
    server.server_close()
