"""The MLP's network, and its one file."""

from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from synthcore.contracts import Context, DataError, Floats
from synthcore.neural import pick_device
from synthcore_gan.classifier import MLP
from synthcore_gan.layers import dense_stack

_FILE = "mlp.safetensors"
_HEADER = {"format_version": "1"}


class Perceptron(nn.Module):
    """Centres and scales its inputs, so that one learning rate suits any encoder."""

    def __init__(self, options: MLP, centre: Tensor, scale: Tensor, classes: int) -> None:
        super().__init__()
        self.centre, self.scale = nn.Buffer(centre), nn.Buffer(scale)
        self.layers = dense_stack(len(centre), options.units, classes)
        self.to(pick_device(options.device))

    @classmethod
    def load(cls, options: MLP, folder: Path) -> Self:
        try:
            with safe_open(folder / _FILE, "pt") as file:
                if file.metadata() != _HEADER:
                    raise ValueError("another version of this plugin wrote it")
                saved = file.get_tensors()
            classes = len(saved[f"layers.{2 * len(options.units)}.bias"])
            model = cls(options, saved["centre"], saved["scale"], classes)
            model.load_state_dict(saved)
        except (OSError, SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
            raise DataError(
                f"{str(folder / _FILE)!r} is not an MLP with these options ({error}). "
                "Restore the saved file, or train again."
            ) from error
        return model

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_bytes(save(self.state_dict(), _HEADER))

    def forward(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.layers((vectors.to(self.centre.device) - self.centre) / self.scale)
        return logits

    def predict_proba(self, inputs: Floats, context: Context) -> Floats:
        with torch.no_grad():
            logits = self.forward(torch.tensor(inputs, dtype=torch.float32))
        return logits.cpu().double().softmax(dim=1).numpy()
