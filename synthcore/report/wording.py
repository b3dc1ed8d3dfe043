"""Sentences that the terminal and the report share."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import TypeAlias

from attrs import frozen

from synthcore.experiment.scores import Scores
from synthcore.experiment.verdict import Gain
from synthcore.report.results import Assessment, Drift, Estimate, Results, Verdict

Answers: TypeAlias = dict[str, list[str]]
"""The questions that a practitioner asks first, each with its paragraphs."""

FEW_ROWS = 20
"""A bootstrap over fewer gives intervals that are far too narrow."""
LEFT_OUT = {
    "trained_on": "that the model was trained on",
    "near_copies": "that nearly copy a training row, or name one as their parent",
    "synthetic": "marked as synthetic",
    "model_labelled": "labelled by a model",
    "chosen": "picked for labelling by a model",
}

_SUBJECTS = {"synthetic": "Synthetic data", "mined": "Model-labelled rows"}
_VERBS = {"helped": "helped", "hurt": "hurt", "no-detectable-gain": "gave no detectable gain"}
_MEANINGS = {
    "macro-F1": "Macro-F1 runs from 0 to 1, and counts every {noun} the same however rare.",
    "balanced accuracy": "Balanced accuracy is the share found of each {noun}, averaged.",
}
_LISTED, _WEAKEST = 10, 3
_STRONG_F1 = 0.9
_TAIL_CLASSES, _TAIL_RATIO = 9, 5
"""A long tail has so many classes, and a head whose classes are so many times as large."""
_LITTLE = 0.005


@frozen
class ClassGroup:
    """A third of the classes, by their training rows. `f1` is None if none was scored."""

    name: str
    classes: int
    sizes: str
    """Such as "3 to 12"."""
    scored_rows: int
    f1: float | None
    never_predicted: int


def listed(names: Sequence[str], most: int = _LISTED) -> str:
    """Some names in quotes, with a count of those that would be too many to read."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def weakest_first(scores: Scores) -> list[str]:
    """The classes that have scored rows, by their F1 and then with the larger first."""
    scored = {name: own for name, own in scores.per_class.items() if own.support}
    return sorted(scored, key=lambda name: (scored[name].f1, -scored[name].support))


def class_groups(scores: Scores, sizes: Mapping[str, int] | None) -> list[ClassGroup]:
    """The head, the middle and the tail, if classes of these sizes have a long tail."""
    if not sizes or len(sizes) < _TAIL_CLASSES:
        return []
    ranked = sorted((n for n in sizes if n in scores.per_class), key=lambda name: -sizes[name])
    third = len(ranked) // 3
    parts = {"head": ranked[:third], "middle": ranked[third:-third], "tail": ranked[-third:]}
    if sum(sizes[n] for n in parts["head"]) < _TAIL_RATIO * sum(sizes[n] for n in parts["tail"]):
        return []
    groups = []
    for title, names in parts.items():
        scored = [own for name in names if (own := scores.per_class[name]).support]
        groups.append(
            ClassGroup(
                title,
                len(names),
                " to ".join(dict.fromkeys(f"{sizes[names[i]]:,}" for i in (-1, 0))),
                sum(own.support for own in scored),
                fmean(own.f1 for own in scored) if scored else None,
                sum(not own.predicted for own in scored),
            )
        )
    return groups


def describe_gain(name: str, gain: Gain | str, objective: str) -> str:
    """A verdict in a sentence or two. In place of a gain, there may be the reason for none."""
    subject = _SUBJECTS.get(name, f"The rows of {name}")
    if isinstance(gain, str):
        return f"{subject} gave no detectable gain: {gain}."
    low, high = gain.interval
    worth = ""
    if gain.real_labels and gain.verdict == "helped":
        worth = f" That is about as much as {gain.real_labels:,} more labelled rows."
    return (
        f"{subject} {_VERBS[gain.verdict]}: {gain.difference:+z.3f} {objective} beside the best "
        f"model without any (95% interval {low:+.3f} to {high:+.3f}).{worth}"
    )


def main_verdict(results: Results) -> str:
    """The verdict on the best of the user's files, if they gave any, and else on all arms."""
    verdicts = {own.verdict for own in results.files or [results.synthetic]}
    return next(own for own in ("helped", "no-detectable-gain", "hurt") if own in verdicts)


def run_title(results: Results) -> str:
    """The whole run in one line."""
    verdict = main_verdict(results)
    subject = "your synthetic data" if results.files else "synthetic data"
    outcome = f"{subject.capitalize()} {verdict}."
    if not results.files and not any(arm.synthetic for arm in results.arms):
        outcome = "No synthetic data was tried."
    elif verdict == "no-detectable-gain":
        outcome = f"No detectable gain from {subject}."
    score = f"Expect about {results.estimate.score:.2f} {results.objective}."
    return f"{_title(results.estimate, score)} {outcome}"


def assessment_title(found: Assessment) -> str:
    """The whole evaluation in one line."""
    drifted = found.drift and (found.drift.texts or found.drift.class_mix)
    score = f"It scores {found.score:.2f} {found.objective} on {found.rows:,} rows."
    return _title(found, score) + " They have drifted." * bool(drifted)


def run_answers(results: Results) -> Answers:
    """How good the model is, where it fails, whether synthetic rows helped, and what to do."""
    estimate, facts = results.estimate, results.evaluation
    later = facts.by_time and facts.method != "test-file"
    opening = f"On {'later' if later else 'new'} rows like these, expect about"
    return {
        "How good is the model?": [
            *_quality(estimate, results.objective, results.tagged, opening, _run_precision),
            _describe_rows(results),
        ],
        "Where does it fail?": [*_failures(estimate, results.tagged, results.data["classes"])],
        "Did synthetic rows help?": [*_synthetic(results)],
        "What next?": [*_advice(results)],
    }


def assessment_answers(found: Assessment) -> Answers:
    """How good the model is on new rows, where it fails, and whether they have drifted."""
    opening = f"On {found.rows:,} rows, it scores"
    quality = [*_quality(found, found.objective, found.tagged, opening, _measured_precision)]
    if found.expected and found.target_precision is None and found.rows >= FEW_ROWS:
        score, low, high = found.expected
        ours = found.score_interval
        how = "lower than" if ours[1] < low else "higher than" if ours[0] > high else "in line with"
        quality[0] += f" That is {how} the {score:.3f} that its run expected."
    if gone := [f"{n:,} {LEFT_OUT[key]}" for key, n in found.left_out.items() if n]:
        quality.append(f"Rows left out of the score: {', '.join(gone)}.")
    if found.drift is None:
        quality.append(
            "A model saved by synthcore 0.1 cannot tell which rows it was trained on. If any are "
            "here, they flatter these scores."
        )
    failures = [*_failures(found, found.tagged, found.training_rows)]
    if found.unknown_classes:
        rows = sum(found.per_class[name].support for name in found.unknown_classes)
        failures.insert(
            0, f"It does not know {listed(found.unknown_classes)}: {rows:,} row(s) count as missed."
        )
    return {
        "How good is the model?": quality,
        "Where does it fail?": failures,
        "Have the rows drifted?": [*_drift(found.drift, found.unfamiliar_texts)],
    }


def describe_arms(results: Results) -> list[str]:
    """What the table of arms shows, with its terms explained."""
    best, facts = results.best_arm, results.evaluation
    members = best.records.get("powers") if best.learner == "blend" else None
    model = f"a blend of {', '.join(members)}" if members else f"the arm {results.best!r}"
    folds = (
        f" The rows were cut into {facts.outer_folds} folds (parts), each scored by models that "
        "were trained and chosen on the others."
    )
    return [
        f"Each arm is one way to train that was tried. The saved model (*) is {model}.",
        "It was chosen on inner rows (training rows held back for choices), and never on the "
        f"scored ones, so it need not top this table.{folds * (facts.method == 'kfold')} "
        '"Untuned" is the score before thresholds were tuned for the rare classes.',
        *["An arm that misses the precision scores 0."] * bool(results.estimate.target_precision),
    ]


def describe_calibration(estimate: Estimate) -> list[str]:
    """For each class that is shown in detail, how far its probabilities can be taken as read."""
    lines = []
    for name, bins in estimate.reliability.items():
        rows, own = sum(count for *_, count in bins), estimate.per_class[name]
        mean = sum(said * count for said, _, count in bins) / rows
        lines.append(
            f"Calibration of {name!r}: its probability averages {mean:.1%}, and "
            f"{own.support / rows:.1%} of rows have it; the error is {own.calibration_error:.3f}."
        )
    return lines


def _title(estimate: Estimate, score: str) -> str:
    if estimate.target_precision is not None:
        aim = f"{estimate.target_precision * 100:g}% precision for {estimate.objective_class!r}"
        score = f"The rows {'support' if estimate.target_met else 'do not support'} {aim}."
    if never := estimate.never_predicted:
        which = listed(never) if len(never) <= 2 else f"{len(never):,} labels"
        score += f" The model never predicts {which}."
    return score


def _quality(
    estimate: Estimate,
    objective: str,
    tagged: bool,
    opening: str,
    precision: Callable[[Estimate, str, str], str],
) -> Iterator[str]:
    if estimate.target_precision is not None:
        aim = f"{estimate.target_precision * 100:g}% precision for {estimate.objective_class!r}"
        yield precision(estimate, aim, _operating_point(estimate))
    else:
        low, high = estimate.score_interval
        yield f"{opening} {estimate.score:.3f} {objective} (95% interval {low:.3f} to {high:.3f})."
    if never := estimate.never_predicted:
        yield f"It never predicts {listed(never, _WEAKEST)} for any scored row."
    overall = f"Micro-F1, over all tags at once, is {estimate.micro_f1:.3f}."
    if not tagged:
        sizes = [own.support for own in estimate.per_class.values()]
        overall = (
            f"It labels {estimate.accuracy:.0%} of texts correctly; always giving the commonest "
            f"class would get {max(sizes) / sum(sizes):.0%}."
        )
    meaning = _MEANINGS.get(objective, f"Macro-F1 is {estimate.macro_f1:.3f}.")
    yield f"{meaning.format(noun='tag' if tagged else 'class')} {overall}"


def _operating_point(estimate: Estimate) -> str:
    """The precision and the recall of the objective's class; "" if it was never predicted."""
    if estimate.precision_interval is None:
        return ""
    low, high = estimate.precision_interval
    return (
        f"{estimate.precision:.0%} precision (95% interval {low:.0%} to {high:.0%}), finding "
        f"{estimate.recall:.0%} of the {estimate.objective_class!r} rows"
    )


def _run_precision(estimate: Estimate, aim: str, point: str) -> str:
    if estimate.target_met:
        return f"The rows support {aim}. On new rows like these, expect about {point}."
    if not point:
        return f"The rows do not support {aim}: no scored row was sure enough to be flagged."
    if estimate.target_supported:
        return (
            f"The rows do not support {aim}. The threshold had it on the rows that set it, but on "
            f"the scored rows it gives {point}."
        )
    if (estimate.precision or 0) >= (estimate.target_precision or 0):
        return (
            f"The rows do not support {aim}: they are too few to be sure of it. The best that "
            f"they can show, and what the model is set to, is {point}."
        )
    return (
        f"The rows do not support {aim}. The best that they can give, and what the model is set "
        f"to, is about {point}."
    )


def _measured_precision(estimate: Estimate, aim: str, point: str) -> str:
    reached = f"It has {point}." if point else "It flags none of them."
    return (
        f"The model {'keeps' if estimate.target_met else 'misses'} {aim} on these rows. {reached}"
    )


def _describe_rows(results: Results) -> str:
    facts = results.evaluation
    rows = f"{facts.scored_rows:,} real rows"
    if facts.method == "kfold":
        return f"Scored on {rows} by cross-validation: each by a model that never saw it."
    if facts.method == "test-file":
        return f"Scored on the test file's {rows}."
    if facts.by_time:
        return f"Scored on the latest {rows}, by a model trained and chosen on earlier ones."
    return f"Scored on {rows} that were held out of training."


def _failures(estimate: Estimate, tagged: bool, sizes: Mapping[str, int] | None) -> Iterator[str]:
    if groups := class_groups(estimate, sizes):
        scores = ", ".join(
            f"{own.name} {'not scored' if own.f1 is None else format(own.f1, '.2f')} "
            f"({own.sizes} rows each)"
            for own in groups
        )
        yield f"Mean F1 by thirds of the {'tags' if tagged else 'classes'}: {scores}."
    ranked, names = weakest_first(estimate), list(estimate.per_class)
    # Of a few classes, the strongest is no failure unless it is the only one.
    weak = ranked[: min(_WEAKEST, max(1, len(ranked) - (not tagged)))]
    absent = {n: own.predicted for n, own in estimate.per_class.items() if n not in ranked}
    if wrongly := [name for name, count in absent.items() if count]:
        yield (
            f"No scored row has {listed(wrongly, _WEAKEST)}, yet the model says so "
            f"{sum(absent.values()):,} time(s). Each of these counts as an F1 of 0."
        )
    elif weak and (lowest := estimate.per_class[weak[0]].f1) >= _STRONG_F1:
        yield f"Nowhere much: the lowest F1 is {lowest:.2f}, for {weak[0]!r}."
    for name in [name for name in weak if estimate.per_class[name].f1 < _STRONG_F1]:
        own = estimate.per_class[name]
        found = round((own.recall or 0) * own.support)
        line = f"{name!r} (F1 {own.f1:.2f}): it finds {found:,} of {own.support:,}"
        if own.predicted:
            line += f", and is right in {own.precision:.0%} of the {own.predicted:,} that it flags"
        if not tagged and len(names) > 2 and found < own.support:
            taken = dict(zip(names, estimate.confusion[names.index(name)], strict=True)) | {name: 0}
            line += f". Misses go most to {max(taken, key=taken.__getitem__)!r}"
        yield f"{line}."


def _synthetic(results: Results) -> Iterator[str]:
    files, best, overall = results.files, results.best_arm, results.synthetic
    sources = {arm.source for arm in results.arms if arm.synthetic}
    if len(files) == 1:
        yield files[0].summary
    elif files:
        yield from (f"{rank}. {own.summary}" for rank, own in enumerate(files, start=1))
    if not (files or sources or results.failures):
        yield "None were tried."
    elif not files or sources - {own.name for own in files}:
        yield "Over all that was tried: " * bool(files) + overall.summary + _tried(results)
    if results.mining:
        yield results.mining.summary
    verdict = next((own for own in files if own.name == best.source), overall)
    if best.mined and results.mining:
        verdict = results.mining
    if best.synthetic or best.mined:
        yield _why_used(verdict, best.source, len(sources) > 1)
    elif any(own and own.verdict == "helped" for own in (overall, results.mining, *files)):
        yield (
            "The saved model uses none of them all the same. It is chosen without the scored rows, "
            "and the others gave no reason to."
        )
    elif sources or results.mining:
        yield "The saved model uses none of them."


def _tried(results: Results) -> str:
    if any(arm.source for arm in results.arms if arm.synthetic):
        return " That includes the synthetic rows of your data file." * any(
            arm.source == "supplied" for arm in results.arms
        )
    remedies = (arm.name.rpartition("/")[2] for arm in results.arms if arm.synthetic)
    names = dict.fromkeys(own.split()[0].rstrip(",") for own in remedies if "blend" not in own)
    return f" Tried: {', '.join(names)}." if names else ""


def _why_used(verdict: Verdict, source: str | None, several: bool) -> str:
    rows = f"the rows of {source}" if verdict.name == source and several else "them"
    if verdict.verdict == "helped":
        return f"The saved model uses {rows}."
    if source == "model-labelled" and not verdict.comparison:
        return "The saved model uses them, since your file has them."
    if verdict.verdict == "hurt":
        return f"The saved model uses {rows}, as it was chosen without the scored rows."
    return (
        f"The saved model uses {rows} all the same: they led on the rows kept for choosing. "
        "That makes them the better bet, while a claim of gain needs more evidence."
    )


def _advice(results: Results) -> Iterator[str]:
    estimate, best = results.estimate, results.best_arm
    if best.synthetic or best.mined:
        hurt = results.mining if best.mined else results.synthetic
        yield (
            "Run again without these added rows."
            if hurt and hurt.verdict == "hurt"
            else "Read a sample of the added rows, in synthetic.csv, before you rely on them."
        )
    if estimate.target_met is False:
        yield "Ask for a lower precision, which the report's table of thresholds helps to choose."
    measure = results.objective
    if estimate.target_precision is not None:
        measure = f"F1 of {estimate.objective_class!r}"
    (few, little), *_, (many, more) = results.more_labels.items() or [(0, 0.0)] * 2
    if few and more < _LITTLE:
        yield f"Even {many:,} more labels like these would probably add under {_LITTLE} {measure}."
    elif few:
        yield (
            f"{few:,} more labelled rows would probably add about {little:.3f} {measure}, and "
            f"{many:,} about {more:.3f}."
        )
    wanted = estimate.objective_class or weakest_first(estimate)[0]
    groups = class_groups(estimate, results.data["classes"])
    tailed = groups and min(reversed(groups), key=lambda own: own.f1 or 0) is groups[-1]
    wanted = "the tail" if tailed and not estimate.objective_class else repr(wanted)
    yield f"Rows of {wanted} are the most wanted. To find them among unlabelled texts:"
    yield "synthcore suggest DATA POOL -n 100 -o to-label.csv"
    if results.next_step:
        yield results.next_step


def _drift(drift: Drift | None, unfamiliar: int | None) -> Iterator[str]:
    if drift is None:
        yield "It cannot tell: the model has no record of its training rows."
        return
    (usual, new), (was, now) = drift.new_words, drift.median_words
    verdict = {
        True: "The texts have changed",
        False: "The texts are like the training texts",
        None: "The texts are too few to tell",
    }[drift.texts]
    yield (
        f"{verdict}: {new:.0%} of their words are new to the model ({usual:.0%} is usual), and a "
        f"typical one has {now:,.0f} words ({was:,.0f} in training)."
        + f" Newly common: {listed(drift.risen_words)}."
        * bool(drift.risen_words)
    )
    if unfamiliar:
        yield f"{unfamiliar:,} text(s) are unfamiliar, in their script or nearly all their words."
    shifts = [f"{n!r} from {a:.1%} to {b:.1%}" for n, (a, b) in drift.shifted_classes.items()]
    if shifts:
        more = f", and {len(shifts) - _WEAKEST:,} more" * (len(shifts) > _WEAKEST)
        yield (
            f"The class mix has changed: {', '.join(shifts[:_WEAKEST])}{more}. Probabilities and "
            "precision hold for the training mix only."
        )
    else:
        yield "The class mix shows no change."
    if drift.texts or shifts:
        yield "If new texts will be like these, add these rows to the others and run again."
