"""Writing new texts with a model that was tuned to follow a label."""

import re
from collections import Counter
from collections.abc import Mapping

import torch
from attrs import evolve, frozen

from synthcore.contracts import Context, Draft, Rows
from synthcore.neural import length_batches
from synthcore_huggingface.decoding import Decoder, Job
from synthcore_huggingface.finetuned import Finetuned
from synthcore_huggingface.likelihood import surprise
from synthcore_huggingface.models import Loaded
from synthcore_huggingface.prefill import Tokens

_LINK = re.compile(r"\s*(?:https?://|www\.)\S+")
_RIVALS = 3
"""A text is weighed against this many of the largest classes, which it is likeliest to echo."""


def without_links(text: str) -> str:
    """A model that learns links invents them, and an invented link can lead anywhere."""
    return _LINK.sub("", text).strip()


def _fault(text: str, complete: bool) -> str | None:
    if not complete:
        return "cut-off"
    # A byte-level model can write half of an emoji.
    return "garbled" if "\ufffd" in text else None


@frozen
class Writer:
    """A tuned model, and the prompt that stands for each label."""

    options: Finetuned
    loaded: Loaded
    prompts: Mapping[str, Tokens]

    def generate(self, rows: Rows, quota: Mapping[str, int], context: Context) -> list[Draft]:
        options, tokenizer = self.options, self.loaded.tokenizer
        labels = [label for label, count in quota.items() for _ in range(count)]
        seeds = context.rng.integers(2**63, size=len(labels)).tolist()
        jobs = [
            Job(self.prompts[label], options.max_tokens + 1, options.temperature, seed)
            for label, seed in zip(labels, seeds, strict=True)
        ]
        drafts = [Draft("", label, rejected="empty") for label in labels]
        written: dict[int, Tokens] = {}
        with context.progress("Writing with the tuned model", len(jobs)) as advance:
            decoder = Decoder(self.loaded, options.top_k, options.top_p, options.batch_size)
            for done in decoder.run(jobs):
                if text := without_links(tokenizer.decode(done.tokens, skip_special_tokens=True)):
                    fault = _fault(text, done.complete)
                    drafts[done.position] = Draft(text, labels[done.position], rejected=fault)
                    if not fault:
                        written[done.position] = (*done.tokens, tokenizer.eos_token_id)
                advance(1)
        if options.check_label:
            for position in self._off_label(written, labels, rows, context):
                drafts[position] = evolve(drafts[position], rejected="off-label")
        return drafts

    @torch.inference_mode()
    def _off_label(
        self, texts: Mapping[int, Tokens], labels: list[str], rows: Rows, context: Context
    ) -> list[int]:
        """The texts that the model itself would sooner have written for another label."""
        largest = [label for label, _ in Counter(rows.labels).most_common(_RIVALS)]
        trials = [(i, label) for i in texts for label in dict.fromkeys([labels[i], *largest])]
        pairs = [(self.prompts[label], texts[i]) for i, label in trials]
        costs: dict[tuple[int, str], float] = {}
        with context.progress("Checking labels", len(trials)) as advance:
            lengths = [len(prompt + text) for prompt, text in pairs]
            for batch in length_batches(lengths, self.options.train_batch_size):
                found = surprise(self.loaded, [pairs[i] for i in batch]).tolist()
                costs |= zip([trials[i] for i in batch], found, strict=True)
                advance(len(batch))
        return [i for i in texts if any(costs[i, rival] < costs[i, labels[i]] for rival in largest)]
