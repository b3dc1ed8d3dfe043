"""report.html: one file, with no scripts and nothing fetched."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from synthcore.report import charts
from synthcore.report.evidence import Evidence, added_sections, loss_curves
from synthcore.report.wording import advise, describe_evaluation, describe_model, summaries

_CURVES_SHOWN = 6
_MIX_UPS_SHOWN = 12


def render_report(results: dict[str, Any], evidence: Evidence, recipe: str) -> str:
    """The whole page."""
    estimate, names = results["estimate"], list(results["estimate"]["per_class"])
    weakest = sorted(estimate["curves"], key=lambda name: estimate["per_class"][name]["f1"])
    shown = [name for name in names if name in weakest[:_CURVES_SHOWN]]
    mix_ups = [
        (count, names[true], names[said])
        for true, row in enumerate(estimate["confusion"])
        for said, count in enumerate(row)
        if count and true != said
    ]
    return _render(
        "report.html",
        results,
        roc=charts.lines({name: estimate["curves"][name]["roc"] for name in shown}, unit=True),
        precision_recall=charts.lines(
            {name: estimate["curves"][name]["precision_recall"] for name in shown}, unit=True
        ),
        mix_ups=sorted(mix_ups, key=lambda own: -own[0])[:_MIX_UPS_SHOWN],
        added=added_sections(results, evidence),
        losses=loss_curves(results),
        recipe=recipe,
    )


def render_summary(results: dict[str, Any]) -> str:
    """The verdict and the arms, as a fragment for a notebook."""
    return _render("notebook.html", results)


def _render(template: str, results: dict[str, Any], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("synthcore.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["score"] = lambda value: "–" if value is None else f"{value:.3f}"
    environment.filters["thousands"] = "{:,}".format
    environment.filters["percent"] = "{:.0%}".format
    bounds = [bound for arm in results["arms"] for bound in arm["score_interval"]]
    low, span = min(bounds), max(max(bounds) - min(bounds), 1e-9)
    return environment.get_template(template).render(
        results=results,
        best=next(arm for arm in results["arms"] if arm["name"] == results["best"]),
        summaries=summaries(results),
        evaluation=describe_evaluation(results),
        model=describe_model(results),
        advice=advise(results),
        place=lambda value: round(4 + 92 * (value - low) / span, 2),
        **values,
    )
