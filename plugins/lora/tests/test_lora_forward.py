"""The packed forward pass against transformers' own."""

from contextlib import contextmanager

import pytest
import torch
from synthcore_lora import forward, packed
from synthcore_lora.adapters import adapted
from synthcore_lora.checkpoint import read_model
from synthcore_lora.forward import PaddedForward, make_forward, passes
from synthcore_lora.packed import PackedForward

PAD = 1
TEXTS = [
    (0, 5, 8, 9, 10, 11, 2),
    (0, 6, 9, 2),
    (0, 7, 8, 2),
    (0, 2),
    (0, 6, 9, 2),
    (0, *[9] * 30, 2),
]


@contextmanager
def learning(options):
    """A model in training whose adapters, unlike new ones, already change its output."""
    torch.manual_seed(0)
    model, untrained = read_model(options.model)
    names = ("method", "rank", "alpha", "modules", "frozen_share", "dropout")
    settings = {name: getattr(options, name) for name in names}
    with adapted(model, untrained, ("a", "b", "c"), torch.zeros(5), **settings):
        for name, weight in model.named_parameters():
            if "lora_B" in name or name.endswith("bias"):
                torch.nn.init.normal_(weight, std=0.05)
        yield model.train()


def logits_and_gradients(model, run):
    logits = run(TEXTS)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    return logits, torch.autograd.grad(logits.sin().sum(), weights)


@pytest.mark.parametrize("kind", ["distilbert", "bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("method", ["lora", "full"])
@pytest.mark.parametrize("frozen_share", [0.0, 0.4, 0.9])
def test_logits_and_gradients_equal_those_of_transformers(tiny, kind, method, frozen_share):
    with learning(tiny(kind, method=method, frozen_share=frozen_share)) as model:
        fast = make_forward(model, PAD, "fp32")
        assert isinstance(fast, PackedForward)
        expected = logits_and_gradients(model, PaddedForward(model, PAD, torch.float32))
        for _ in ("computed", "remembered"):
            found = logits_and_gradients(model, fast)
            torch.testing.assert_close(found, expected, atol=2e-5, rtol=1e-3)


def test_bf16_stays_close_to_fp32(tiny):
    with learning(tiny()) as model:
        exact, rough = (make_forward(model, PAD, name)(TEXTS) for name in ("fp32", "bf16"))
    assert 0 < (exact - rough).abs().max() < 0.05 * exact.abs().max()


@pytest.mark.parametrize(("room", "runs"), [(packed.MEMO_BYTES, 1), (0, 3)])
def test_frozen_layers_run_once_while_there_is_room(tiny, monkeypatch, room, runs):
    monkeypatch.setattr(packed, "MEMO_BYTES", room)
    with learning(tiny(frozen_share=0.4)) as model:
        calls = []
        model.base_model.embeddings.register_forward_hook(lambda *_: calls.append(1))
        fast = make_forward(model, PAD, "fp32")
        results = [fast(TEXTS) for _ in range(3)]
    assert len(calls) == runs
    torch.testing.assert_close(results[0], results[2])


def test_dropout_acts_in_training_and_is_never_remembered(tiny):
    with learning(tiny(frozen_share=0.4, dropout=0.3)) as model:
        fast = make_forward(model, PAD, "fp32")
        assert not torch.allclose(fast(TEXTS), fast(TEXTS))
        model.eval()
        torch.testing.assert_close(fast(TEXTS), PaddedForward(model, PAD, torch.float32)(TEXTS))


@pytest.mark.parametrize(
    ("pads", "expected"), [(False, [[5], [0, 1, 2], [4, 3]]), (True, [[5], [0, 1], [2, 4, 3]])]
)
def test_passes_bound_the_tokens_and_lose_no_row(monkeypatch, pads, expected):
    monkeypatch.setattr(forward, "TOKENS_PER_PASS", 16)
    assert list(passes([(text,) for text in TEXTS], range(len(TEXTS)), pads)) == expected
    assert list(passes([(TEXTS[1],) * 2] * 3, range(3), pads)) == [[0, 1], [2]]
