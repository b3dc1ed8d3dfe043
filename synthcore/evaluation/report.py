"""report.html: one file, with no scripts and nothing fetched."""

from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from synthcore.evaluation.wording import advise, describe_evaluation, describe_model

_SAMPLES = 6


def render_report(results: dict[str, Any], synthetic: pd.DataFrame, recipe: str) -> str:
    """The page, with all of the user's text escaped."""
    environment = Environment(
        loader=PackageLoader("synthcore.evaluation"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["score"] = lambda value: "–" if value is None else f"{value:.3f}"
    environment.filters["thousands"] = "{:,}".format
    bounds = [bound for arm in results["arms"] for bound in arm["macro_f1_interval"]]
    low, span = min(bounds), max(max(bounds) - min(bounds), 1e-9)
    return environment.get_template("report.html").render(
        results=results,
        best=next(arm for arm in results["arms"] if arm["name"] == results["best"]),
        evaluation=describe_evaluation(results),
        model=describe_model(results),
        advice=advise(results),
        place=lambda value: round(2 + 96 * (value - low) / span, 2),
        samples=_samples(synthetic),
        recipe=recipe,
    )


def _samples(synthetic: pd.DataFrame) -> dict[str, list[dict[Any, Any]]]:
    samples = {}
    for origin, own in synthetic[synthetic["origin"] != "duplicate"].groupby("origin"):
        shuffled = own.sample(frac=1, random_state=0)
        kept = shuffled[shuffled["rejected_by"] == ""].head(_SAMPLES)
        rejected = shuffled[~shuffled["rejected_by"].isin(["", "over-quota"])]
        shown = pd.concat([kept, rejected.groupby("rejected_by").head(2).head(_SAMPLES)])
        samples[str(origin)] = shown.to_dict("records")
    return samples
