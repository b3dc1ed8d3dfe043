"""`local` beside plain batched `generate`, with the same model, prompts, precision and sampling."""

import argparse
import csv
import random
import time
from collections.abc import Callable
from pathlib import Path

import torch
from synthcore_huggingface import Local
from synthcore_huggingface.models import load
from transformers import AutoModelForCausalLM

from synthcore.builtin.prompted import Paraphrase
from synthcore.contracts import Context, Failure, Reply, Request, Rows


class Recorder:
    """Stands in for the runtime, to catch the requests that `paraphrase` really makes."""

    def __init__(self) -> None:
        self.requests: list[Request] = []

    def ask(self, requests: list[Request], model: object = None) -> list[Reply]:
        self.requests += requests
        return [Failure("not-sent")] * len(requests)


def paraphrase_requests(data: Path, count: int, variants: int) -> list[Request]:
    with (data / "splits" / "airline.train.csv").open(encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file) if row["label"] != "negative"]
    sources = random.Random(0).sample(texts, max(1, count // variants))
    recorder = Recorder()
    rows = Rows(tuple(sources), ("minority",) * len(sources))
    Paraphrase(per_request=1).generate(rows, {"minority": count}, Context(llm=recorder))
    return recorder.requests


def plain(local: Local, requests: list[Request]) -> int:
    """Stock `generate` on left-padded batches. Both sides stop each row at its own limit."""
    loaded = load(local.checkpoint(), AutoModelForCausalLM)
    model, tokenizer = loaded.model, loaded.tokenizer
    torch.manual_seed(0)
    written = 0
    for start in range(0, len(requests), local.batch_size):
        batch = requests[start : start + local.batch_size]
        inputs = tokenizer.apply_chat_template(
            [[{"role": "user", "content": request.prompt}] for request in batch],
            add_generation_prompt=True,
            padding=True,
            return_tensors="pt",
            tokenizer_kwargs={"padding_side": "left"},
        ).to(model.device)
        width = inputs["input_ids"].shape[1]
        limits = loaded.tensor([request.max_tokens for request in batch])
        output = model.generate(
            **inputs,
            do_sample=True,
            temperature=local.temperature,
            top_k=local.top_k,
            top_p=local.top_p,
            max_new_tokens=int(limits.max()),
            stopping_criteria=[lambda ids, scores, ends=width + limits: ids.shape[1] >= ends],
        )
        written += int((output[:, width:] != tokenizer.pad_token_id).sum())
    return written


def ours(local: Local, requests: list[Request]) -> int:
    return sum(reply.output_tokens or 0 for _, reply in local.complete_many(requests))


def measure(
    write: Callable[[Local, list[Request]], int], local: Local, requests: list[Request]
) -> tuple[float, float, int]:
    write(local, [Request("Hello", max_tokens=2)])
    wall, cpu = time.perf_counter(), time.process_time()
    tokens = write(local, requests)
    return time.perf_counter() - wall, time.process_time() - cpu, tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with splits/")
    parser.add_argument("--requests", type=int, default=64)
    parser.add_argument("--variants", type=int, default=1, help="requests for each source row")
    parser.add_argument("--model", default=Local().model)
    parser.add_argument("--precision", choices=["auto", "fp32", "bf16"], default="auto")
    parser.add_argument("--batch-size", type=int, default=Local().batch_size)
    options = parser.parse_args()
    local = Local(model=options.model, precision=options.precision, batch_size=options.batch_size)
    requests = paraphrase_requests(options.data, options.requests, options.variants)
    dtype = load(local.checkpoint(), AutoModelForCausalLM).model.dtype
    print(f"{local.model}, {dtype}, {torch.get_num_threads()} threads, {len(requests)} requests")
    results = []
    for name, write in (("generate", plain), ("local", ours)):
        results.append(result := measure(write, local, requests))
        print("{:9}{:7.1f} s wall {:7.1f} s CPU {:6} tokens written".format(name, *result))
    (slow_wall, slow_cpu, slow_tokens), (wall, cpu, tokens) = results
    print(
        f"local is {slow_wall / wall:.2f} times as fast by wall clock, {slow_cpu / cpu:.2f} by CPU "
        f"time, and {slow_wall / wall * tokens / slow_tokens:.2f} by tokens a second (target: 2)"
    )


if __name__ == "__main__":
    main()
