"""The exports of Prodigy and doccano, and spaCy's training data."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from synthcore.builtin.formats.annotations import (
    IGNORED,
    OUTVOTED,
    REJECTED,
    REPEATED,
    TIED,
    Answer,
    Tally,
    commonest_spellings,
    keyword,
    with_answers,
)
from synthcore.contracts import InputFile, Record

_SOFT = "{:,} text(s) have scores between 0 and 1; those above 0.5 count as chosen."
_UNANSWERED = "Left out {:,} row(s) whose answer is not accept, reject or ignore."
_ANSWERS = ("accept", "reject", "ignore")


def _negative(label: str) -> str:
    """The other class, where a file says only whether one label applies."""
    return f"not {label}"


class Prodigy:
    """`prodigy db-out`, from the choice interface or from yes-or-no questions.

    Every row is kept. A text's settled answer is the `label` of its first row.
    """

    title = "a Prodigy export"

    def recognises(self, file: InputFile) -> bool:
        rows = file.first_records
        answers = [keyword(row["answer"]) for row in rows if row.get("answer")]
        # One odd answer must not turn the rejected rows into labelled ones.
        is_answered = 2 * sum(answer in _ANSWERS for answer in answers) > len(answers)
        marks = {"_input_hash", "_task_hash", "accept", "label"}
        return is_answered and not marks.isdisjoint(rows[0])

    def read(self, file: InputFile) -> Iterator[Record]:
        tally = Tally()
        choices: defaultdict[Any, list[Answer]] = defaultdict(list)
        verdicts: defaultdict[Any, list[tuple[str, bool]]] = defaultdict(list)
        for row in file.records():
            answer, given = keyword(row.get("answer")), choices[_input(row)]
            tally[IGNORED] += answer == "ignore"
            tally[REJECTED] += answer == "reject"
            tally[_UNANSWERED] += answer not in _ANSWERS
            if isinstance(row.get("accept"), list):
                given += [_options_chosen(row)] * (answer == "accept")
            elif answer in ("accept", "reject") and (row.get("label") or row.get("spans") is None):
                verdicts[_input(row)].append(
                    (str(row.get("label") or "accept"), answer == "accept")
                )
        spelt = commonest_spellings(Counter(name for own in verdicts.values() for name, _ in own))
        for own in verdicts.values():
            own[:] = [(spelt[label], accepted) for label, accepted in own]
        asked = set(spelt.values())
        only = asked.pop() if len(asked) == 1 and not any(choices.values()) else None
        if only:
            no = "reject" if only == "accept" else _negative(only)
            file.note(
                f"Accepted texts are {only!r}, and the {tally.pop(REJECTED):,} rejected are {no!r}."
            )
        for row in file.records():
            label = None
            if (settled := choices.pop(_input(row), None)) is None:
                tally[REPEATED] += 1
            elif only:
                label = tally.vote([(only if yes else no,) for _, yes in verdicts[_input(row)]])
            else:
                label = tally.vote(settled + _accepted(verdicts[_input(row)], tally))
            yield _prodigy_row(row, label)
        tally.report(file)


def _input(row: Record) -> Any:
    known = row.get("_input_hash")
    return hash(str(row.get("text"))) if known in (None, "") else known


def _options_chosen(row: Record) -> Answer:
    """The ids that were ticked, or for ids that are mere numbers, the texts that were shown."""
    shown = {own["id"]: own.get("text") for own in row.get("options") or ()}
    return tuple(
        own if isinstance(own, str) else str(shown.get(own) or own) for own in row["accept"]
    )


def _accepted(verdicts: list[tuple[str, bool]], tally: Tally) -> list[Answer]:
    """One text's yes-or-no answers as a single choice, or as none if no label was accepted."""
    yes = Counter(label for label, accepted in verdicts if accepted)
    no = Counter(label for label, accepted in verdicts if not accepted)
    if any(yes[label] == no[label] for label in yes):
        tally[TIED] += 1
        return []
    tally[OUTVOTED] += bool(yes & no)
    return [tuple(yes - no)] if yes - no else []


def _prodigy_row(row: Record, label: Answer | None) -> Record:
    """The row with `meta` spread out, and no longer in a shape that would be read as an export."""
    is_choice = isinstance(row.get("accept"), list)
    renamed = {"answer": "prodigy_answer", "accept": "prodigy_accept"}
    renamed |= {} if is_choice else {"label": "prodigy_question"}
    interface = ("options", "config", "tokens", "meta")
    fields = {renamed.get(name, name): cell for name, cell in row.items() if name not in interface}
    meta = row["meta"] if isinstance(row.get("meta"), dict) else {}
    fields |= {name: cell for name, cell in meta.items() if fields.get(name) is None}
    if "answer" in fields:
        fields["imported_answer"] = fields.pop("answer")
    return with_answers(fields, {"label": label})


class Doccano:
    """The JSON and JSON Lines exports, alone or in the zip with a file for each annotator."""

    title = "a doccano export"

    def recognises(self, file: InputFile) -> bool:
        if len(file.members) > 1 and all(n.endswith((".jsonl", ".json")) for n in file.members):
            tops = []
            for member in file.members[:2]:
                with file.open(member) as own:
                    if not self.recognises(own):
                        return False
                    tops.append({str(row["id"]) for row in own.first_records})
            return not tops[0].isdisjoint(tops[1])  # Splits would share no example.
        rows = file.first_records
        return bool(rows) and all(
            "id" in row
            and isinstance(row.get("Comments"), list) != isinstance(row.get("data"), str)
            and isinstance(labels := row.get("label", row.get("cats")), list)
            and all(isinstance(label, str) for label in labels)
            for row in rows
        )

    def read(self, file: InputFile) -> Iterator[Record]:
        if not file.members:
            yield from map(_doccano_row, file.records())
            return

        def rows() -> Iterator[Record]:
            for member in file.members:
                with file.open(member) as own:
                    yield from map(_doccano_row, own.records())

        votes: defaultdict[Any, list[Answer]] = defaultdict(list)
        for row in rows():
            votes[_example(row)].append(row["label"])
        file.note(f"Merged the files of {len(file.members):,} annotators.")
        tally = Tally()
        for row in rows():
            if answers := votes.pop(_example(row), None):
                yield row | {"label": tally.vote(answers)}
        tally.report(file)


def _example(row: Record) -> Any:
    return row["id"], hash(row["text"])  # An uploaded `id` replaces doccano's, and may repeat.


def _doccano_row(row: Record) -> Record:
    if "text" not in row:  # Before version 1.7.
        row["text"] = row.pop("data")
    labels = row.pop("label") if "label" in row else row.pop("cats")
    if not isinstance(labels, list):
        return row | {"label": labels}
    return row | {"label": tuple(map(str, labels))}


class SpacyCats:
    """Texts with `cats`: in objects, in (text, annotations) pairs, or in spaCy 2's paragraphs."""

    title = "spaCy's text categories"

    def recognises(self, file: InputFile) -> bool:
        return any(
            isinstance(cats := example.get("cats"), dict)
            and any(_score(cell) is not None for cell in cats.values())
            and "label" not in example
            for row in file.first_records
            for example in _spacy_examples(row)
        )

    def read(self, file: InputFile) -> Iterator[Record]:
        def examples() -> Iterator[Record]:
            return (example for row in file.records() for example in _spacy_examples(row))

        names = {name for example in examples() for name in example.get("cats") or ()}
        tally = Tally()
        for example in examples():
            scores = {name: _score(own) for name, own in (example.pop("cats", None) or {}).items()}
            cats = {name: score for name, score in scores.items() if score is not None}
            tally[_SOFT] += any(0 < score < 1 for score in cats.values())
            chosen = tuple(name for name, score in cats.items() if score > 0.5)
            if len(names) == 1 and not chosen:
                chosen = tuple(map(_negative, names))
            yield with_answers(example, {"label": chosen if cats else None})
        tally.report(file)


def _score(cell: Any) -> float | None:
    """A category's score, or None where it is unknown."""
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return None


def _spacy_examples(row: Record) -> Iterator[Record]:
    if isinstance(row.get("column_2"), dict):
        yield {"text": row.get("column_1")} | row["column_2"]
    elif isinstance(row.get("paragraphs"), list):
        for paragraph in (own for own in row["paragraphs"] if isinstance(own, dict)):
            cats = {own["label"]: own["value"] for own in paragraph.get("cats") or ()}
            text = {"text": paragraph.get("raw")}
            yield {"id": row.get("id")} | text | ({"cats": cats} if "raw" in paragraph else {})
    else:
        yield row
