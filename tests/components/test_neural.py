from unittest.mock import Mock

import pytest

from synthcore import neural
from synthcore.contracts import Context, ResourceError
from synthcore.neural import EarlyStopping, fetching, length_batches, split_evenly, train_model


def test_a_missing_model_gets_the_command_that_fetches_it():
    pytest.importorskip("huggingface_hub")
    with pytest.raises(ResourceError, match="hf download maker/model"), fetching("maker/model"):
        raise OSError("no connection")


def test_batches_cover_every_row_once_from_the_longest_down():
    assert length_batches([1, 5, 3, 4, 2], 2) == [[1, 3], [2, 4], [0]]


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def descend(torch, loss_of=lambda weight: -weight.sum(), **settings):
    """Train one weight from 0. By default each epoch adds 1 to it."""
    model = torch.nn.Linear(1, 1, bias=False)
    torch.nn.init.zeros_(model.weight)
    optimizer = torch.optim.SGD(model.parameters(), 0.5)
    history = train_model(
        model, optimizer, lambda: "ab", lambda _: loss_of(model.weight), Context(), **settings
    )
    return model.weight.item(), history


@pytest.mark.parametrize(
    ("scores", "best", "last"),
    [
        ([(1,), (3,), (3,), (2,), (9,)], 2, 4),
        ([(1, 0), (1, 1), (1, 0), (0, 0), (9, 9)], 2, 4),
        ([(5, 0), (1, 1), (1, 2), (1, 2), (1, 0), (9, 9)], 1, 5),
    ],
)
def test_training_keeps_the_best_epoch_and_waits_while_any_score_improves(
    torch, scores, best, last
):
    stopping = EarlyStopping(iter(scores).__next__, patience=2)
    weight, history = descend(torch, epochs=9, stopping=stopping)
    assert (weight, history.best_epoch, len(history.losses)) == (best, best, last)


def test_a_loss_in_parts_trains_as_their_sum(torch):
    weight, history = descend(torch, lambda weight: (-weight.sum() / 4 for _ in range(4)), epochs=2)
    assert (weight, history.losses) == (2, [[0, -0.5], [-1, -1.5]])


def test_gradients_are_clipped(torch):
    assert descend(torch, max_gradient_norm=0.1)[0] == pytest.approx(0.1, rel=1e-4)


def test_pieces_hold_every_token_in_order_and_are_even():
    for length in range(30):
        pieces = split_evenly(range(length), 7)
        sizes = [len(piece) for piece in pieces]
        assert sum(pieces, ()) == tuple(range(length))
        assert min(sizes) + 1 >= max(sizes) <= 7
        assert len(pieces) == max(-(-length // 7), 1)


@pytest.mark.parametrize("supported", [True, False])
def test_a_card_for_which_torch_has_no_kernels_is_passed_over(torch, monkeypatch, supported):
    def ones(size, device):
        if device.startswith("cuda") and not supported:
            raise RuntimeError("CUDA error: no kernel image is available")
        return torch.zeros(size)

    monkeypatch.setattr(torch, "ones", ones)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(neural, "_runs_kernels", neural._runs_kernels.__wrapped__)
    assert (neural.pick_device().type == "cuda") == supported
    if not supported:
        with pytest.raises(ResourceError, match="Install a build"):
            neural.pick_device("cuda")


def test_a_model_with_only_bin_weights_starts_no_second_download(torch, monkeypatch, tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = dict.fromkeys(("vocab_size", "hidden_size", "intermediate_size"), 12)
    config = transformers.BertConfig(num_hidden_layers=1, **sizes)
    torch.save(transformers.BertModel(config).state_dict(), tmp_path / "pytorch_model.bin")
    hub = {
        "cached_file": lambda _, name, **__: str(tmp_path / name) if ".bin" in name else None,
        "has_file": lambda *_, **__: False,
        "is_offline_mode": lambda: False,
        "Thread": Mock(),
    }
    for name, stand_in in hub.items():
        monkeypatch.setattr(f"transformers.modeling_utils.{name}", stand_in)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.delenv("DISABLE_SAFETENSORS_CONVERSION", raising=False)
    with fetching("maker/model"):
        transformers.BertModel.from_pretrained("maker/model", config=config)
    assert not hub["Thread"].called
    transformers.BertModel.from_pretrained("maker/model", config=config)
    assert hub["Thread"].called
