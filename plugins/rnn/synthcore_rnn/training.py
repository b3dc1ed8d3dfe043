"""Training a network from fresh or ready word vectors."""

import math
from collections.abc import Sequence

import torch
from attrs import evolve
from torch.nn.functional import cross_entropy

from synthcore.contracts import Context, Examples, RecipeError
from synthcore.neural import length_batches, pick_dtype, seeded
from synthcore_rnn.classifiers import WordNetwork
from synthcore_rnn.fitted import FittedNetwork
from synthcore_rnn.glove import WordVectors, read_vectors
from synthcore_rnn.stopping import EarlyStopping
from synthcore_rnn.vocabulary import Vocabulary, common_words

_KERAS_EMBEDDING_RANGE = 0.05
_KERAS_EPSILON = 1e-7


def train_network(
    options: WordNetwork, train: Examples, validation: Examples | None, context: Context
) -> FittedNetwork:
    ready = None if options.vectors is None else read_vectors(options.vectors)
    words = common_words(train.inputs)[: options.max_tokens]
    with seeded(context.rng):
        embedding = _first_embedding(words, ready, options.output_dim)
        fitted = FittedNetwork.build(options, words, embedding, len(train.classes))
        fitted.network.embedding.requires_grad_(options.trainable)
        _run_epochs(fitted, train, validation, context)
    if ready is None:
        return fitted
    context.record("words_with_vectors", sum(w in ready.rows for w in words) / max(len(words), 1))
    return _with_unseen_words(fitted, ready)


def _first_embedding(words: Sequence[str], ready: WordVectors | None, width: int) -> torch.Tensor:
    embedding = torch.empty(len(words) + 1, ready.matrix.shape[1] if ready else width)
    embedding.uniform_(-_KERAS_EMBEDDING_RANGE, _KERAS_EMBEDDING_RANGE)
    if ready:
        found = {word: row for row, word in enumerate(words, start=1) if word in ready.rows}
        embedding[list(found.values())] = torch.from_numpy(ready.take(found))
    return embedding


def _with_unseen_words(fitted: FittedNetwork, ready: WordVectors) -> FittedNetwork:
    """Add words that training never met. Added before it, they would only slow each step."""
    words, learned = fitted.vocabulary.words, fitted.network.embedding.detach()
    unseen = ready.others(words, fitted.options.max_tokens)
    added = torch.from_numpy(ready.take(unseen)).to(learned.device)
    fitted.network.embedding = torch.nn.Parameter(torch.cat([learned, added]))
    return evolve(fitted, vocabulary=Vocabulary([*words, *unseen]))


def _run_epochs(
    fitted: FittedNetwork, train: Examples, validation: Examples | None, context: Context
) -> None:
    options, network = fitted.options, fitted.network
    device = network.embedding.device
    half = pick_dtype(device, options.precision) == torch.bfloat16
    texts = fitted.number(train.inputs)
    lengths = [len(text) for text in texts]
    labels = torch.tensor(train.labels, dtype=torch.long, device=device)
    weights = torch.tensor(train.weights, dtype=torch.float32, device=device)
    optimizer = torch.optim.Adam(
        network.parameters(), options.learning_rate, eps=_KERAS_EPSILON, fused=True
    )
    stopping = EarlyStopping(fitted, validation, len(train)) if validation else None
    losses: list[float] = []
    with context.progress("Training", options.epochs * len(train)) as advance:
        for _ in range(options.epochs):
            network.train()
            total = torch.zeros((), device=device)
            for batch in length_batches(lengths, options.batch_size, context.rng):
                with torch.autocast(device.type, torch.bfloat16, enabled=half):
                    logits = network([texts[row] for row in batch])
                loss = (
                    cross_entropy(logits.float(), labels[batch], reduction="none") @ weights[batch]
                )
                optimizer.zero_grad()
                torch.autograd.backward(loss / options.batch_size)
                optimizer.step()
                total += loss.detach()
                advance(len(batch))
            losses.append(total.item() / len(train))
            if not math.isfinite(losses[-1]):
                raise RecipeError(
                    f"Training diverged. Lower learning_rate from {options.learning_rate}."
                )
            if stopping and stopping.should_stop():
                break
    context.record("loss", losses)
    if stopping:
        stopping.restore_best(context)
