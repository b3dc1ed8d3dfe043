"""How likely a causal model finds a text after a prompt."""

from collections.abc import Sequence

import torch
from torch.nn.utils.rnn import pad_sequence

from synthcore_huggingface.models import Loaded
from synthcore_huggingface.prefill import Tokens

_IGNORED = -100


def surprise(loaded: Loaded, pairs: Sequence[tuple[Tokens, Tokens]]) -> torch.Tensor:
    """For each prompt and text, the negative log-probability of the text."""
    first = min(len(prompt) for prompt, _ in pairs)
    # No token attends to a later one, so padding on the right needs no mask.
    ids = pad_sequence([loaded.tensor(prompt + text[:-1]) for prompt, text in pairs], True)
    targets = pad_sequence(
        [loaded.tensor((_IGNORED,) * (len(prompt) - first) + text) for prompt, text in pairs],
        batch_first=True,
        padding_value=_IGNORED,
    )
    kept = targets.shape[1]
    logits = loaded.model(input_ids=ids, use_cache=False, logits_to_keep=kept).logits[:, -kept:]
    losses = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1).float(), targets.flatten(), reduction="none"
    )
    return losses.view_as(targets).sum(1)
