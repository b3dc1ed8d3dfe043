"""A trained network with its vocabulary."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from attrs import frozen

from synthcore.contracts import Context, Floats
from synthcore.neural import length_batches, pick_device
from synthcore_rnn import storage
from synthcore_rnn.classifiers import WordNetwork
from synthcore_rnn.networks import Network
from synthcore_rnn.vocabulary import Vocabulary

_PREDICTION_BATCH = 128


@frozen(eq=False)
class FittedNetwork:
    options: WordNetwork
    vocabulary: Vocabulary
    network: Network
    classes: int

    @classmethod
    def build(
        cls, options: WordNetwork, words: Sequence[str], embedding: torch.Tensor, classes: int
    ) -> Self:
        """Fresh layers over an embedding whose first row is the blank."""
        rows, width = embedding.shape
        if rows != len(words) + 1:
            raise ValueError(f"{len(words)} words do not match {rows - 1} vectors")
        body = options.body(width)
        network = Network(embedding, body, options.dense_units, options.dropout, classes)
        return cls(options, Vocabulary(words), network.to(pick_device(options.device)), classes)

    @classmethod
    def load(cls, options: WordNetwork, folder: Path) -> Self:
        with storage.reading(folder) as (words, arrays):
            weights = {name: torch.tensor(array) for name, array in arrays.items()}
            fitted = cls.build(options, words, weights["embedding"], len(weights["head.3.bias"]))
            fitted.network.load_state_dict(weights)
        return fitted

    def save(self, folder: Path) -> None:
        arrays = {name: value.cpu().numpy() for name, value in self.network.state_dict().items()}
        storage.write(folder, self.vocabulary.words, arrays)

    def number(self, texts: Sequence[str]) -> list[list[int]]:
        return [self.vocabulary.number(text, self.options.output_sequence_length) for text in texts]

    def logits(self, texts: Sequence[list[int]]) -> torch.Tensor:
        """Always in fp32: bf16 rounds differently from one batch shape to the next."""
        self.network.eval()
        logits = torch.empty(len(texts), self.classes)
        with torch.no_grad():
            for batch in length_batches([len(text) for text in texts], _PREDICTION_BATCH):
                logits[batch] = self.network([texts[row] for row in batch]).cpu()
        return logits

    def predict_proba(self, inputs: Sequence[str], context: Context) -> Floats:
        return self.logits(self.number(inputs)).double().softmax(dim=1).numpy()
