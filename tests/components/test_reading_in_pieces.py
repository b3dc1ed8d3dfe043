import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from synthcore.contracts import Context
from synthcore.onnx.reading import Reading


def count(text):
    """Two marks, and a token for each letter."""
    return 2 + len(text.replace(" ", ""))


class ShareOfB:
    window, count = 12, staticmethod(count)

    def run(self, texts, limit):
        for i, text in reversed(list(enumerate(texts))):
            yield [i], np.array([[text.count("b") / len(text)]])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text("ab 世", max_size=300), st.integers(6, 40))
def test_the_pieces_fit_and_are_the_whole_text(text, limit):
    reading = Reading(prefix="q ", suffix=" ??", max_tokens=limit, max_pieces=1000)
    pieces = reading.pieces(text, count, limit)
    assert "".join(pieces) == text
    assert all(count(f"q {piece} ??") <= limit for piece in pieces)


def test_past_the_limit_the_start_and_the_end_are_read():
    text = " ".join(f"w{number}" for number in range(500))
    pieces = Reading(max_tokens=40, max_pieces=3).pieces(text, count, 40)
    assert len(pieces) == 3
    assert (pieces[0].split()[0], pieces[-1].split()[-1]) == ("w0", "w499")


def test_rows_are_averaged_by_length_and_keep_their_order():
    texts = ["a" * 30 + "b" * 10, "b", "a" * 19 + "b"]
    found = Reading(max_tokens=99, max_pieces=9).matrix(ShareOfB(), texts, Context())
    np.testing.assert_allclose(found[:, 0], [0.25, 1, 0.05])
