"""Label Studio's exports: JSON, with a record for each task, and the flat CSV and JSON-MIN."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from synthcore.builtin.formats.annotations import (
    CANCELLED,
    OVERRULED,
    REPEATED,
    Answer,
    Tally,
    commonest_spellings,
    with_answers,
)
from synthcore.contracts import InputFile, Record

_OWN_COLUMNS = {"annotation_id", "annotator", "lead_time"}
_NOT_ANSWERS = {"id", "created_at", "updated_at", "agreement", "history", "text", *_OWN_COLUMNS}
_OUR_COLUMNS = ("suggested", "reason", "prediction", "origin", "parent", "p_", "synthcore_")
"""How the columns that synthcore adds to a file start. They come back in an export of it."""
_LONGEST_CHOICE = 100
_MOST_CHOICES = 1_000


class LabelStudio:
    """The JSON export. Each question is a column, and the most answered is also `label`."""

    title = "a Label Studio export"

    def recognises(self, file: InputFile) -> bool:
        tasks = file.first_records
        return all(isinstance(task.get("data"), dict) for task in tasks) and any(
            task.get(key) == [] or "result" in str(task.get(key) or "")[:2_000]
            for task in tasks
            for key in ("annotations", "completions")
        )

    def read(self, file: InputFile) -> Iterator[Record]:
        answered = Counter(
            question
            for task in file.records()
            for annotation in _annotations(task)
            if not _is_cancelled(annotation)
            for question in _answers(annotation)
        )
        spelt = commonest_spellings(answered)
        questions = sorted(
            set(spelt.values()), key=lambda name: (name != "label", -answered[name], name)
        )
        _note_questions(file, questions[:1])
        if others := ", ".join(map(repr, questions[1:])):
            file.note(f"--label can choose another question: {others}.")
        tally = Tally()
        for task in file.records():
            kept = [own for own in _annotations(task) if not _is_cancelled(own)]
            tally[CANCELLED] += len(_annotations(task)) - len(kept)
            given = [{spelt[q]: chosen for q, chosen in _answers(own).items()} for own in kept]
            truths = [own for own, it in zip(given, kept, strict=True) if it.get("ground_truth")]
            tally[OVERRULED] += bool(truths) and any(own != truths[0] for own in given)
            answers: Record = {
                question: tally.vote([own.get(question, ()) for own in truths or given])
                for question in questions
            }
            answers["label"] = next(iter(answers.values()), None)
            # A plain text file is uploaded under the key "$undefined$".
            fields = {"text" if k == "$undefined$" else k: v for k, v in task["data"].items()}
            meta = {k: v for k, v in (task.get("meta") or {}).items() if k not in fields}
            about = {"task_id": task.get("id"), "task_created_at": task.get("created_at")}
            yield about | with_answers(fields | meta, answers)
        tally.report(file)


def _annotations(task: Record) -> list[Record]:
    return task.get("annotations") or task.get("completions") or []


def _is_cancelled(annotation: Record) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _answers(annotation: Record) -> dict[str, Answer]:
    """What was chosen for the whole text, by question. Marked spans are no classes."""
    found = {}
    for result in annotation.get("result") or ():
        value = result.get("value") or {}
        if "start" not in value and (chosen := _chosen(value)) is not None:
            found[str(result.get("from_name") or "label")] = chosen
    return found


def _chosen(value: Record) -> Answer | None:
    """The labels in the value of a Choices, Taxonomy or Rating control; None for any other."""
    if "rating" in value:
        return (str(value["rating"]),)
    if (chosen := value.get("choices", value.get("taxonomy"))) is None:
        return None
    return tuple(sorted("/".join(own) if isinstance(own, list) else str(own) for own in chosen))


def _note_questions(file: InputFile, questions: list[str]) -> None:
    if len(questions) > 1:
        listed = ", ".join(map(repr, questions))
        file.note(f"The labels may be in any of {listed}; --label chooses.")
    elif questions:
        file.note(f"The labels are the answers to {questions[0]!r}.")
    else:
        file.note("Found no answer to a Choices, Taxonomy or Rating question.")


class LabelStudioTable:
    """The CSV, TSV and JSON-MIN exports, with a row for each annotation.

    Every row is kept. A task's settled answer is the `label` of its first row.
    """

    title = "a flat Label Studio export"

    def recognises(self, file: InputFile) -> bool:
        return any(row.keys() >= _OWN_COLUMNS for row in file.first_records[:1])

    def read(self, file: InputFile) -> Iterator[Record]:
        questions = _find_questions(file)
        _note_questions(file, questions)
        votes: defaultdict[Any, list[Answer]] = defaultdict(list)
        if len(questions) == 1:
            for number, row in enumerate(file.records()):
                given = _cell_answer(row[questions[0]])
                votes[_task(row, number)] += [given] if given or row["annotation_id"] else []
        tally = Tally()
        for number, row in enumerate(file.records()):
            # Under another name, so that what synthcore writes is not taken for an export again.
            row["annotation"] = row.pop("annotation_id")
            row |= {question: _cell_answer(row[question]) or None for question in questions}
            if len(questions) == 1:
                answers = votes.pop(_task(row, number), None)
                tally[REPEATED] += answers is None
                if questions == ["label"]:
                    row["answer_given"] = row.pop("label")
                row = with_answers(row, {"label": tally.vote(answers or [])})
            elif questions and "label" not in questions and "label" in row:
                row["imported_label"] = row.pop("label")
            yield row
        tally.report(file)


def _task(row: Record, number: int) -> Any:
    """An uploaded `id` replaces the task's in this export, and need not be unique."""
    return (row["id"], hash(str(row.get("text")))) if row.get("id") not in (None, "") else number


def _control_value(cell: Any) -> Answer | None:
    """The labels in a cell that holds a control's value, as an object or as JSON."""
    if isinstance(cell, str) and cell.startswith(('{"choices"', '[{"taxonomy"', '[{"rating"')):
        cell = json.loads(cell)
    value = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    return _chosen(value) if isinstance(value, dict) and "start" not in value else None


def _cell_answer(cell: Any) -> Answer:
    chosen = _control_value(cell)
    return chosen if chosen is not None else () if cell in (None, "") else (str(cell),)


def _find_questions(file: InputFile) -> list[str]:
    """The columns that hold answers, which this export does not mark apart from uploaded ones.

    An answer is short, repeats, and is absent from tasks without annotations. A column that holds
    a control's value, or that differs between one task's rows, is surely one.
    """
    names = file.first_records[0]
    seen: dict[str, set[Answer]] = {
        name: set() for name in names if name not in _NOT_ANSWERS and not _is_ours(name)
    }
    sure, rows = set(), 0
    before: Record = {}
    for rows, row in enumerate(file.records(), 1):
        same_task = _task(row, rows) == _task(before, rows - 1)
        for name in list(seen):
            if not (answer := _cell_answer(row[name])):
                continue
            if _control_value(row[name]) or (same_task and before[name] != row[name]):
                sure.add(name)
            seen[name].add(answer)
            is_long = max(map(len, answer)) > _LONGEST_CHOICE or answer[0].startswith(("[", "{"))
            is_upload = row["annotation_id"] in (None, "")
            if is_long or is_upload or (len(seen[name]) > _MOST_CHOICES and name not in sure):
                del seen[name]
        before = row
    filled = [name for name, answers in seen.items() if answers]
    likely = [name for name in filled if len(seen[name]) <= max(2, rows / 2)]
    return [name for name in filled if name in sure and name in likely] or likely or filled


def _is_ours(name: str) -> bool:
    return any(name == own or (own[-1] == "_" and name.startswith(own)) for own in _OUR_COLUMNS)
