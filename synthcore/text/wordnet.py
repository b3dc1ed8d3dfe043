"""Synonyms straight from WordNet's database files."""

from functools import cache
from pathlib import Path

from synthcore.contracts import ResourceError

PARTS_OF_SPEECH = ("noun", "verb", "adj", "adv")
INSTALL_HINT = (
    "On Debian or Ubuntu, `sudo apt-get install wordnet-base` puts it in /usr/share/wordnet; "
    "on macOS, use `brew install wordnet` and name its dict folder."
)


def check_wordnet(folder: str) -> None:
    """Raise, with the command that installs WordNet, unless the folder holds it."""
    for name in (f"{file}.{part}" for file in ("index", "data") for part in PARTS_OF_SPEECH):
        if not (Path(folder).expanduser() / name).is_file():
            raise ResourceError(f"No WordNet in {folder!r}: {name} is missing. {INSTALL_HINT}")


class WordNet:
    """Looks up the commonest sense of a word, since rarer senses change what a text says."""

    def __init__(self, folder: Path) -> None:
        self._data = {part: (folder / f"data.{part}").read_bytes() for part in PARTS_OF_SPEECH}
        self._senses: dict[str, dict[str, tuple[int, int]]] = {}
        for part in PARTS_OF_SPEECH:
            for line in (folder / f"index.{part}").read_text(encoding="utf-8").splitlines():
                if not line.startswith(" "):
                    # The line ends with the count of attested senses, then each sense's offset.
                    cells = line.split()
                    first = len(cells) - int(cells[2])
                    sense = int(cells[first - 1]), int(cells[first])
                    self._senses.setdefault(cells[0], {})[part] = sense

    def part_of_speech(self, word: str) -> str | None:
        """The part of speech in which a lower-case base form has the most attested senses."""
        senses = self._senses.get(word)
        return max(senses, key=lambda part: senses[part][0]) if senses else None

    def synonyms(self, word: str) -> list[str]:
        """Single words, in attested use, that share the commonest sense of this one."""
        part = self.part_of_speech(word)
        if part is None:
            return []
        data, offset = self._data[part], self._senses[word][part][1]
        cells = data[offset : data.index(b"\n", offset)].decode().split()
        lemmas = [cell.partition("(")[0] for cell in cells[4 : 4 + 2 * int(cells[3], 16) : 2]]
        return [
            lemma
            for lemma in lemmas
            if lemma != word
            and lemma.isalpha()
            and lemma.islower()
            and self._senses.get(lemma, {}).get(part, (0, 0))[0] > 0
        ]


@cache
def open_wordnet(folder: str) -> WordNet:
    """Read a WordNet folder, once per process."""
    check_wordnet(folder)
    return WordNet(Path(folder).expanduser())
