"""How near the runtime comes to the throughput that the concurrency limit allows.

Each real SDK calls a loopback server, in another process, that takes a fixed time over each reply.
The ideal is concurrency / latency requests a second. Every reply is committed to an empty cache.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.queues import SimpleQueue

from synthcore_gemini import Gemini
from synthcore_openai import OpenAIChat

from synthcore.contracts import Completion, LanguageModel, Request
from synthcore.llm import Limits, Runtime

TEXT = "The lectures were slow, and the quizzes had little to do with them."
# Each SDK finds its own fields in this one body.
BODY = json.dumps(
    {
        "choices": [{"finish_reason": "stop", "message": {"content": TEXT}}],
        "candidates": [{"finishReason": "STOP", "content": {"parts": [{"text": TEXT}]}}],
    }
).encode()


def serve(latency: float, ports: "SimpleQueue[int]") -> None:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["content-length"]))
            time.sleep(latency)
            head = f"HTTP/1.1 200 OK\r\ncontent-length: {len(BODY)}\r\n\r\n"
            self.wfile.write(head.encode() + BODY)
            self.close_connection = False

    ThreadingHTTPServer.request_queue_size = 1024
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    ports.put(server.server_port)
    server.serve_forever()


def measure(model: LanguageModel, concurrency: int, waves: int, latency: float) -> str:
    requests = [Request(TEXT, sample=sample) for sample in range(concurrency * waves)]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["SYNTHCORE_CACHE"] = cache
        limits = Limits(concurrency=concurrency, max_requests=len(requests))
        wall, cpu = time.perf_counter(), time.process_time()
        with Runtime(model, limits) as runtime:
            replies = runtime.ask(requests)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    if not all(isinstance(reply, Completion) for reply in replies):
        raise SystemExit("Some requests failed, so the timing means nothing.")
    return (
        f"{type(model).__name__:<11} concurrency {concurrency:>3}: {len(requests) / wall:6.1f} "
        f"requests/s, {waves * latency / wall:.1%} of the ideal "
        f"({wall:.1f} s; {1000 * cpu / len(requests):.1f} ms of CPU a request)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waves", type=int, default=20, help="requests per concurrent slot")
    parser.add_argument("--latency", type=float, default=0.5, help="seconds for each reply")
    parser.add_argument("--concurrency", type=int, nargs="+", default=[8, 64])
    options = parser.parse_args()

    os.environ["no_proxy"] = "127.0.0.1"
    ports: SimpleQueue[int] = multiprocessing.SimpleQueue()
    multiprocessing.Process(target=serve, args=(options.latency, ports), daemon=True).start()
    url = f"http://127.0.0.1:{ports.get()}"
    for backend in (OpenAIChat, Gemini):
        model = backend(model="benchmark", base_url=url)
        model.complete(Request("Import the SDK before the clock starts."))
        for concurrency in options.concurrency:
            print(measure(model, concurrency, options.waves, options.latency), flush=True)


if __name__ == "__main__":
    main()
