import pytest

from synthcore.contracts import ResourceError
from synthcore.neural import fetching, length_batches


def test_a_missing_model_gets_the_command_that_fetches_it():
    with pytest.raises(ResourceError, match="hf download maker/model"), fetching("maker/model"):
        raise OSError("no connection")


def test_batches_cover_every_row_once_from_the_longest_down():
    assert length_batches([1, 5, 3, 4, 2], 2) == [[1, 3], [2, 4], [0]]
