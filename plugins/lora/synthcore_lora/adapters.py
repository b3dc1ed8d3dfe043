"""Which weights learn, and folding what they learned into a plain transformers model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from peft import LoraConfig, LoraModel
from torch import nn

from synthcore.contracts import RecipeError, suggest
from synthcore_lora.checkpoint import Model
from synthcore_lora.classifier import Lora


def _upper_layers(model: Model, frozen_share: float) -> list[nn.Module]:
    """The layers that learn. Where layers share weights, as in ALBERT, none can be frozen."""
    depth = getattr(model.config, "num_hidden_layers", None)
    for module in model.base_model.modules():
        if isinstance(module, nn.ModuleList) and len(module) == depth:
            return list(module)[int(frozen_share * len(module)) :]
    return [part for name, part in model.base_model.named_children() if name != "pooler"]


def adapted_names(model: Model, options: Lora) -> list[str]:
    """The full names of the linear layers that get an adapter."""
    upper = set(nn.ModuleList(_upper_layers(model, options.frozen_share)).modules())
    names = [
        n for n, part in model.named_modules() if part in upper and isinstance(part, nn.Linear)
    ]
    if not names:
        raise RecipeError(f"{options.model!r} has no linear layers to adapt. Set method to 'full'.")
    for wanted in options.modules:
        if not any(name.endswith(f".{wanted}") for name in names):
            hint = suggest(wanted, (name.rpartition(".")[2] for name in names))
            raise RecipeError(f"modules: {options.model!r} has no linear layer {wanted!r}. {hint}")
    endings = tuple(f".{wanted}" for wanted in options.modules)
    return [name for name in names if not endings or name.endswith(endings)]


def _output_layer(model: Model) -> nn.Linear:
    body = set(model.base_model.modules())
    return [m for m in model.modules() if isinstance(m, nn.Linear) and m not in body][-1]


def _set_outputs(layer: nn.Linear, weight: torch.Tensor, bias: torch.Tensor) -> None:
    layer.out_features = len(weight)
    layer.weight = nn.Parameter(weight.detach().clone())
    if layer.bias is not None:
        layer.bias = nn.Parameter(bias.detach().clone())


@contextmanager
def adapted(
    model: Model, options: Lora, untrained: set[str], classes: Sequence[str], extra_outputs: int
) -> Iterator[None]:
    """Inside, the model is ready to learn, with the extra target's logits after the classes'.

    Afterwards it is a plain model again: adapters are merged and the extra logits are gone.
    """
    # Always new: a checkpoint's own classes are not the user's, even when they are as many.
    output, width = _output_layer(model), len(classes) + extra_outputs
    _set_outputs(output, 0.02 * torch.randn(width, output.in_features), torch.zeros(width))
    body = set(model.base_model.parameters())
    learning = [p for name, p in model.named_parameters() if p not in body or name in untrained]

    adapters = None
    if options.method == "lora":
        config = LoraConfig(
            r=options.rank, lora_alpha=options.alpha, target_modules=adapted_names(model, options)
        )
        adapters = LoraModel(model, config, "default")
    elif options.frozen_share:
        model.requires_grad_(False)
        learning += nn.ModuleList(_upper_layers(model, options.frozen_share)).parameters()
    for parameter in learning:
        parameter.requires_grad_(True)
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = options.dropout

    yield

    if adapters is not None:
        adapters.merge_and_unload()
    kept = slice(len(classes))
    _set_outputs(
        output, output.weight[kept], output.bias if output.bias is None else output.bias[kept]
    )
    model.zero_grad()
    model.requires_grad_(False).eval()
    model.config.id2label = dict(enumerate(classes))
    model.config.label2id = {label: code for code, label in enumerate(classes)}
    model.config.problem_type = "single_label_classification"
