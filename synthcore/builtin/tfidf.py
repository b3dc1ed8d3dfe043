"""The `tfidf` encoder's options."""

from pathlib import Path
from typing import ClassVar

from attrs import field, frozen
from attrs.validators import ge, le

from synthcore.contracts import Context, FittedEncoder, Rows


@frozen
class Tfidf:
    """Word and character n-grams, weighted by their rarity and by how well they tell classes apart.

    N-grams are hashed, so words that only synthetic rows bring still reach the classifier.
    """

    sparse: ClassVar[bool] = True
    thread_safe: ClassVar[bool] = True
    learns_from_synthetic: ClassVar[bool] = True

    words: int = field(
        default=2, validator=[ge(1), le(4)], metadata={"help": "The longest run of words."}
    )
    characters: int = field(
        default=4,
        validator=[ge(0), le(8)],
        metadata={"help": "The longest run of characters, from 2 up; 0 for none."},
    )
    use_labels: bool = field(
        default=True, metadata={"help": "Favour n-grams that lean toward a class."}
    )

    def fit(self, rows: Rows, context: Context) -> FittedEncoder:
        from synthcore.builtin.tfidf_model import TfidfModel

        return TfidfModel.fit(self.words, self.characters, rows, self.use_labels)

    def load(self, folder: Path) -> FittedEncoder:
        from synthcore.builtin.tfidf_model import TfidfModel

        return TfidfModel.load(self.words, self.characters, folder)
