"""The lora classifier beside transformers' Trainer with PEFT, and beside its pipeline, on the CPU.

Trainer has the same checkpoint, adapters, frozen layers, rows, batch size, rate, schedule and
epochs. It runs twice: as it comes (fp32, dynamic padding), and tuned (bf16, batches grouped by
length, eager attention, and no dropout, as in lora). Only lora pays for validation. Training times
include reading the checkpoint and tokenizing. All times are CPU times.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lora_rows import macro_f1, parser_for, read_splits
from peft import LoraConfig, get_peft_model
from synthcore_lora import Lora
from synthcore_lora.adapters import adapted_names
from synthcore_lora.training import WARM_UP_SHARE
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    PrinterCallback,
    Trainer,
    TrainingArguments,
    pipeline,
    set_seed,
)

from synthcore.contracts import Context, Examples
from synthcore.neural import pick_dtype, quiet_transformers


class Timed(NamedTuple):
    result: Any
    seconds: float

    def beside(self, ours: "Timed") -> str:
        return f"{self.seconds:.1f} s ({self.seconds / ours.seconds:.1f} times lora's)"


def timed(work: Callable[..., Any], *arguments: Any) -> Timed:
    start = time.process_time()
    return Timed(work(*arguments), time.process_time() - start)


def train_peer(options: Lora, train: Examples, seed: int, folder: str, tuned: bool) -> Any:
    """Train with Trainer, and return the model's pipeline."""
    set_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(options.model, model_max_length=options.max_length)
    # On a CPU, the default attention's backward pass is slow in bf16.
    model = AutoModelForSequenceClassification.from_pretrained(
        options.model,
        id2label=dict(enumerate(train.classes)),
        attn_implementation="eager" if tuned else None,
    )
    for module in model.modules():
        if tuned and isinstance(module, torch.nn.Dropout):
            module.p = options.dropout
    adapters = LoraConfig(
        task_type="SEQ_CLS",
        r=options.rank,
        lora_alpha=options.alpha,
        target_modules=adapted_names(model, options.modules, options.frozen_share),
    )
    model = get_peft_model(model, adapters)
    ids = tokenizer(list(train.inputs), truncation=True)["input_ids"]
    settings = TrainingArguments(
        folder,
        per_device_train_batch_size=options.batch_size,
        num_train_epochs=options.planned_epochs(len(train)),
        learning_rate=options.peak_rate,
        warmup_steps=WARM_UP_SHARE,
        seed=seed,
        use_cpu=True,
        bf16=tuned,
        train_sampling_strategy="group_by_length" if tuned else "random",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    rows = [{"input_ids": i, "label": int(y)} for i, y in zip(ids, train.labels, strict=True)]
    trainer = Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    model = model.merge_and_unload().eval()
    if tuned:
        model.to(torch.bfloat16).set_attn_implementation("sdpa")
    return pipeline("text-classification", model, tokenizer=tokenizer, device="cpu")


def predict_peer(classify: Any, test: Examples, tuned: bool) -> list[int]:
    texts = test.inputs
    if tuned:
        lengths = map(len, classify.tokenizer(list(texts))["input_ids"])
        texts = [text for _, text in sorted(zip(lengths, texts, strict=True))]
    answers = dict(zip(texts, classify(list(texts), batch_size=32, truncation=True), strict=True))
    return [test.classes.index(answers[text]["label"]) for text in test.inputs]


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--epochs", type=int, help="for every run, in place of the default")
    arguments = parser.parse_args()
    train, validation, test = read_splits(arguments)
    options = Lora(
        device="cpu", precision=arguments.precision, epochs=arguments.epochs, max_pieces=1
    )
    print(
        f"{arguments.name}: {len(train)} training rows, {options.planned_epochs(len(train))} "
        f"epochs, {len(test)} test rows, {torch.get_num_threads()} threads, "
        f"lora in {pick_dtype(torch.device('cpu'), options.precision)}",
        flush=True,
    )
    with quiet_transformers(), tempfile.TemporaryDirectory() as folder:
        # No run should pay for the download or the first imports.
        AutoModelForSequenceClassification.from_pretrained(options.model)
        AutoTokenizer.from_pretrained(options.model)

        context = Context(rng=np.random.default_rng(arguments.seed))
        fit = timed(options.fit, train, validation, context)
        fit.result.save(Path(folder))
        use = timed(options.load(Path(folder)).predict_proba, test.inputs, context)
        print(
            f"lora: training {fit.seconds:.1f} s, prediction {use.seconds:.1f} s, "
            f"macro-F1 {macro_f1(test, use.result.argmax(axis=1)):.3f}"
        )
        for name, tuned in (("tuned", True), ("as it comes", False)):
            peer_fit = timed(train_peer, options, train, arguments.seed, folder, tuned)
            peer_use = timed(predict_peer, peer_fit.result, test, tuned)
            print(
                f"Trainer, {name}: training {peer_fit.beside(fit)}, "
                f"prediction {peer_use.beside(use)}, "
                f"macro-F1 {macro_f1(test, peer_use.result):.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
