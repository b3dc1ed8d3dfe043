"""The training loop."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

from synthcore.contracts import Context, Examples, RecipeError
from synthcore.neural import length_batches, pick_device, seeded
from synthcore_lora.adapters import adapted
from synthcore_lora.checkpoint import (
    Model,
    Tokenizer,
    Tokens,
    limit_length,
    read_model,
    read_tokenizer,
    tokenize,
)
from synthcore_lora.classifier import Lora
from synthcore_lora.fitted import FineTuned
from synthcore_lora.forward import class_logits, make_forward, passes
from synthcore_lora.objective import Objective, macro_f1

WARM_UP_SHARE = 0.1
_RATES = {"lora": 3e-4, "full": 5e-5}
_FEWEST_EPOCHS, _MOST_EPOCHS, _ENOUGH_STEPS = 3, 20, 300


def peak_rate(options: Lora) -> float:
    return options.learning_rate or _RATES[options.method]


def planned_epochs(options: Lora, rows: int) -> int:
    """A small training set needs more passes, to make up enough steps."""
    needed = math.ceil(_ENOUGH_STEPS / math.ceil(rows / options.batch_size))
    return options.epochs or min(max(needed, _FEWEST_EPOCHS), _MOST_EPOCHS)


def fine_tune(
    options: Lora, train: Examples, validation: Examples | None, context: Context
) -> FineTuned:
    device = pick_device(options.device)
    objective = Objective.of(train, options)
    with seeded(context.rng), torch.enable_grad():
        tokenizer = read_tokenizer(options.model)
        model, untrained = read_model(options.model)
        limit_length(tokenizer, model, options.max_length)
        with adapted(model, options, untrained, train.classes, objective.extra_outputs):
            _Training(model.to(device), tokenizer, options, train, objective, context).run(
                validation
            )
    return FineTuned(model, tokenizer, options.precision)


class _Training:
    """One fit's state. `run` leaves the model with the weights of its best epoch."""

    def __init__(
        self,
        model: Model,
        tokenizer: Tokenizer,
        options: Lora,
        train: Examples,
        objective: Objective,
        context: Context,
    ) -> None:
        self._model, self._tokenizer, self._options = model, tokenizer, options
        self._objective, self._context = objective, context
        self._texts = tokenize(tokenizer, train.inputs)
        self._forward = make_forward(model, tokenizer.pad_token_id, options.precision)
        self._learning = [weight for weight in model.parameters() if weight.requires_grad]
        self._epochs = planned_epochs(options, len(train))
        self._steps = self._epochs * math.ceil(len(train) / options.batch_size)
        self._optimizer = torch.optim.Adam(self._learning, peak_rate(options), fused=True)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(self._optimizer, self._rate_factor)
        self._curves: dict[str, list[float]] = defaultdict(list)

    def run(self, validation: Examples | None) -> None:
        held_out = tokenize(self._tokenizer, validation.inputs) if validation else []
        best_score, best_epoch, best_weights = -math.inf, self._epochs, None
        total = self._epochs * (len(self._texts) + len(held_out))
        with self._context.progress("Fine-tuning", total) as advance:
            for epoch in range(1, self._epochs + 1):
                self._train_epoch(advance)
                if not validation:
                    continue
                if (score := self._validate(held_out, validation, advance)) > best_score:
                    best_score, best_epoch = score, epoch
                    best_weights = [weight.detach().clone() for weight in self._learning]
                elif epoch - best_epoch >= self._options.patience:
                    break
        if best_weights is not None:
            for weight, best in zip(self._learning, best_weights, strict=True):
                weight.data = best
        limit = self._tokenizer.model_max_length
        for name, curve in self._curves.items():
            self._context.record(name, curve)
        self._context.record("best_epoch", best_epoch)
        self._context.record("rows_at_max_length", sum(len(t) == limit for t in self._texts))

    def _rate_factor(self, step: int) -> float:
        if self._options.schedule == "constant":
            return 1.0
        rising = math.ceil(WARM_UP_SHARE * self._steps)
        return min((step + 1) / rising, (self._steps - step) / max(self._steps - rising, 1))

    def _batches(self) -> list[list[int]]:
        size, rng = self._options.batch_size, self._context.rng
        if self._forward.pads:
            return length_batches([len(text) for text in self._texts], size, rng)
        # Length often says something of the label, so wholly random batches are better if free.
        order = rng.permutation(len(self._texts)).tolist()
        return [order[start : start + size] for start in range(0, len(order), size)]

    def _train_epoch(self, advance: Callable[[int], None]) -> None:
        self._model.train()
        main_sum = extra_sum = 0.0
        for batch in self._batches():
            for rows in passes(self._texts, batch, self._forward.pads):
                logits = self._forward([self._texts[row] for row in rows])
                main, extra = self._objective.losses(logits, rows)
                loss = main + self._objective.extra_weight * extra
                # By the full size, so that a row's weight means the same in any batch.
                torch.autograd.backward(loss / self._options.batch_size)
                main_sum, extra_sum = main_sum + main.item(), extra_sum + extra.item()
            if not torch.nn.utils.clip_grad_norm_(self._learning, 1.0).isfinite():
                raise RecipeError(
                    "Fine-tuning diverged: its gradient is no longer finite. "
                    "Lower learning_rate, or set precision to 'fp32'."
                )
            self._optimizer.step()
            self._schedule.step()
            self._optimizer.zero_grad()
            advance(len(batch))
        self._curves["loss"].append(main_sum / len(self._texts))
        if self._objective.extra_outputs:
            self._curves["extra_loss"].append(extra_sum / len(self._texts))

    def _validate(
        self, texts: Sequence[Tokens], validation: Examples, advance: Callable[[int], None]
    ) -> float:
        self._model.eval()
        classes = len(validation.classes)
        logits = class_logits(self._forward, texts, classes, advance)
        labels = torch.tensor(validation.labels, dtype=torch.long)
        votes = functional.one_hot(logits.argmax(dim=1), classes)
        score = macro_f1(logits.softmax(dim=1), labels)
        self._curves["validation_loss"].append(functional.cross_entropy(logits, labels).item())
        self._curves["validation_macro_f1"].append(macro_f1(votes, labels))
        self._curves["validation_soft_f1"].append(score)
        return score
