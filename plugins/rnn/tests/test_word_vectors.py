from zipfile import ZipFile

import huggingface_hub
import numpy as np
import pytest
from synthcore_rnn import Glove
from synthcore_rnn.glove import read_vectors
from synthcore_rnn.vocabulary import split_words

from synthcore.contracts import Context, ResourceError, Rows

ROWS = Rows(("the flight was great", "awful crew"), ("good", "bad"))


def test_words_are_spelt_as_in_glove():
    assert split_words("@United I DON’T think it's #Great!") == (
        ["@united", "i", "do", "n't", "think", "it", "'s", "#", "great", "!"]
    )


def test_reads_the_quirks_of_published_files(tmp_path):
    path = tmp_path / "quirks.txt"
    path.write_bytes("5 2\r\nThe 1 2 \r\nthe 9 9\n. . . 3 4\n\n\x85 5 6\n2010 7e-1 -8\n".encode())
    vectors = read_vectors(str(path))
    np.testing.assert_allclose(vectors.take(["the", ". . .", "2010"]), [[1, 2], [3, 4], [0.7, -8]])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a 1 2\nb 1\n", "line 2"),
        ("a 1 2\nb 1 nan\n", "line 2"),
        ("text,label\n", "line 1"),
        ("just some prose\n", "line 1"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(tmp_path, content, cause):
    path = tmp_path / "bad.txt"
    path.write_text(content)
    with pytest.raises(ResourceError, match=cause):
        read_vectors(str(path))


def test_a_file_is_read_again_only_when_it_changes(vector_file):
    assert read_vectors(str(vector_file)) is read_vectors(str(vector_file))
    vector_file.write_text("new 1 2\n")
    assert list(read_vectors(str(vector_file)).rows) == ["new"]


def test_a_published_set_is_read_from_its_archive(tmp_path, vector_file, monkeypatch):
    path = tmp_path / "glove.6B.zip"
    with ZipFile(path, "w") as archive:
        archive.writestr("glove.6B.50d.txt", "great 9\n")
        archive.write(vector_file, "glove.6B.100d.txt")
    hub = {("stanfordnlp/glove", "glove.6B.zip"): str(path)}
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *file: hub[file])
    assert Glove().fit(ROWS, Context()).encode(["great"], Context()).tolist() == [[0, 0, 1, 0]]
    with pytest.raises(ResourceError, match="Unzip"):
        Glove(vectors=str(path)).check()


def test_a_failed_download_names_the_command(monkeypatch):
    def unreachable(*file):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", unreachable)
    with pytest.raises(ResourceError, match=r"hf download stanfordnlp/glove glove\.6B\.zip"):
        Glove().fit(ROWS, Context())


def test_the_encoder_averages_known_words_and_reloads_without_the_file(vector_file, tmp_path):
    encoder = Glove(vectors=str(vector_file))
    fitted = encoder.fit(ROWS, Context())
    fitted.save(tmp_path)
    vector_file.unlink()
    for model in (fitted, encoder.load(tmp_path)):
        encoded = model.encode(["SUPERB zzz crew", "zzz", ""], Context())
        assert encoded.tolist() == [[0, 0, 0.5, 0.5], [0] * 4, [0] * 4]


def test_the_encoder_keeps_training_words_first(vector_file):
    fitted = Glove(vectors=str(vector_file), max_tokens=7).fit(ROWS, Context())
    known = fitted.encode(["crew", "dreadful", "superb"], Context()).any(axis=1)
    assert known.tolist() == [True, True, False]


def test_vectors_of_another_language_are_refused(vector_file):
    with pytest.raises(ResourceError, match="language"):
        Glove(vectors=str(vector_file)).fit(Rows(("schöner Flug",), ("gut",)), Context())
