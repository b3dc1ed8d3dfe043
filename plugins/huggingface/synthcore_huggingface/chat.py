"""From requests to a chat model's tokens, and back to replies."""

from collections.abc import Iterator, Sequence
from typing import Any

from jinja2 import TemplateError
from transformers import AutoModelForCausalLM

from synthcore.contracts import Completion, Failure, Reply, Request, ResourceError
from synthcore.llm import request_seed
from synthcore_huggingface.checkpoints import Checkpoint
from synthcore_huggingface.decoding import Continuation, Decoder, Generation
from synthcore_huggingface.models import load
from synthcore_huggingface.prefill import Tokens


def answer(
    checkpoint: Checkpoint,
    requests: Sequence[Request],
    *,
    temperature: float,
    max_tokens: int,
    top_k: int,
    top_p: float,
    batch_size: int,
) -> Iterator[tuple[int, Reply]]:
    """Each request's position and reply, as it finishes.

    `temperature` and `max_tokens` hold for the requests that set none.
    """
    loaded = load(checkpoint, AutoModelForCausalLM)
    if not loaded.tokenizer.chat_template:
        raise ResourceError(
            f"The model {checkpoint.name!r} has no chat template, so it would not follow a prompt. "
            "Name an instruction-tuned one, such as HuggingFaceTB/SmolLM2-360M-Instruct."
        )
    markers = [token for token in loaded.tokenizer.added_tokens_decoder.values() if token.special]
    generations, positions = [], []
    for position, request in enumerate(requests):
        prompt = _prompt_tokens(loaded.tokenizer, request, [token.content for token in markers])
        room = loaded.window - len(prompt)
        if room < 1:
            message = f"The prompt has {len(prompt)} tokens, and the model reads {loaded.window}."
            yield position, Failure("too-long", f"{message} Shorten it, or use another model.")
            continue
        limit = min(request.max_tokens or max_tokens, room)
        heat = temperature if request.temperature is None else request.temperature
        generations.append(Generation(prompt, limit, heat, request_seed(request)))
        positions.append(position)
    for done in Decoder(loaded, top_k, top_p, batch_size).run(generations):
        yield positions[done.position], _reply(loaded.tokenizer, generations[done.position], done)


def _prompt_tokens(tokenizer: Any, request: Request, markers: list[str]) -> Tokens:
    def render(**turns: str) -> str:
        messages = [{"role": role, "content": _defuse(turns[role], markers)} for role in turns]
        # Reasoning would spend the reply's few tokens before the reply began.
        return str(
            tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        )

    if not request.system:
        text = render(user=request.prompt)
    else:
        try:
            text = render(system=request.system, user=request.prompt)
        except TemplateError:
            # Some models have no system role.
            text = render(user=f"{request.system}\n\n{request.prompt}")
    return tuple(tokenizer.encode(text, add_special_tokens=False, verbose=False))


def _defuse(text: str, markers: list[str]) -> str:
    """Break up anything in a user's text that the model would read as the end of a turn."""
    for marker in markers:
        text = text.replace(marker, f"{marker[0]} {marker[1:]}")
    return text


def _reply(tokenizer: Any, generation: Generation, done: Continuation) -> Reply:
    read, wrote = len(generation.prompt), len(done.tokens)
    if not done.complete:
        message = f"The reply did not end within {generation.max_tokens} tokens."
        return Failure("cut-off", message, input_tokens=read, output_tokens=wrote)
    if text := tokenizer.decode(done.tokens, skip_special_tokens=True).strip():
        return Completion(text, read, wrote)
    return Failure("empty", "The model wrote nothing.", input_tokens=read, output_tokens=wrote)
