"""The options that the GANs and the MLP have in common."""

from typing import ClassVar

from attrs import field, frozen
from attrs.validators import deep_iterable, ge

from synthcore.neural import pick_device


@frozen(kw_only=True)
class DenseOptions:
    needs_dense: ClassVar[bool] = True

    units: tuple[int, ...] = field(
        default=(128, 128),
        validator=deep_iterable(ge(1)),
        metadata={"help": "Width of each hidden ReLU layer."},
    )
    batch_size: int = field(
        default=16, validator=ge(1), metadata={"help": "Rows in each training step."}
    )
    device: str = field(default="auto", metadata={"help": "auto, cpu, cuda, cuda:N or mps."})

    def check(self) -> None:
        pick_device(self.device)
