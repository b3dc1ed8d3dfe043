"""The lora classifier beside transformers' Trainer with PEFT, and beside its pipeline, on the CPU.

The stock run has the same checkpoint, adapters, frozen layers, rows, batch size, rate, schedule
and epochs, in fp32 with dynamic padding. It is spared validation, which ours pays for. Both
training times include reading the checkpoint and tokenizing.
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
    wall: float
    cpu: float


def timed(work: Callable[[], Any]) -> Timed:
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return Timed(result, time.perf_counter() - wall, time.process_time() - cpu)


def compare(task: str, stock: Timed, ours: Timed) -> None:
    print(
        f"{task}: stock {stock.wall:.1f} s, lora {ours.wall:.1f} s, "
        f"{stock.wall / ours.wall:.1f} times sooner (CPU time: {stock.cpu:.1f} s, "
        f"{ours.cpu:.1f} s, {stock.cpu / ours.cpu:.1f} times)",
        flush=True,
    )


def train_stock(options: Lora, train: Examples, seed: int, folder: str) -> tuple[Any, Any]:
    set_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(options.model, model_max_length=options.max_length)
    model = AutoModelForSequenceClassification.from_pretrained(
        options.model, id2label=dict(enumerate(train.classes))
    )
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
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    rows = [{"input_ids": i, "label": int(y)} for i, y in zip(ids, train.labels, strict=True)]
    trainer = Trainer(model, settings, train_dataset=rows, processing_class=tokenizer)
    trainer.remove_callback(PrinterCallback)
    trainer.train()
    return model.merge_and_unload().eval(), tokenizer


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--epochs", type=int, help="for both runs, in place of the default")
    arguments = parser.parse_args()
    train, validation, test = read_splits(arguments)
    options = Lora(device="cpu", precision=arguments.precision, epochs=arguments.epochs)
    print(
        f"{arguments.name}: {len(train)} training rows, {options.planned_epochs(len(train))} "
        f"epochs, {len(test)} test rows, {torch.get_num_threads()} threads, "
        f"lora in {pick_dtype(torch.device('cpu'), options.precision)}",
        flush=True,
    )
    with quiet_transformers(), tempfile.TemporaryDirectory() as folder:
        # Neither run should pay for the download or the first imports.
        AutoModelForSequenceClassification.from_pretrained(options.model)
        AutoTokenizer.from_pretrained(options.model)

        context = Context(rng=np.random.default_rng(arguments.seed))
        ours = timed(lambda: options.fit(train, validation, context))
        stock = timed(lambda: train_stock(options, train, arguments.seed, folder))
        compare("training", stock, ours)

        ours.result.save(Path(folder))
        loaded = options.load(Path(folder))
        model, tokenizer = stock.result
        classify = pipeline("text-classification", model, tokenizer=tokenizer, device="cpu")
        ours = timed(lambda: loaded.predict_proba(test.inputs, context))
        stock = timed(lambda: classify(list(test.inputs), batch_size=32, truncation=True))
        compare("prediction", stock, ours)

    stock_score = macro_f1(test, [test.classes.index(row["label"]) for row in stock.result])
    our_score = macro_f1(test, ours.result.argmax(axis=1))
    print(
        f"macro-F1: stock {stock_score:.4f}, lora {our_score:.4f}, {our_score - stock_score:+.4f}"
    )


if __name__ == "__main__":
    main()
