"""What each table or figure of a study shows of its plan, with the defaults filled in and checked."""

from collections.abc import Sequence
from typing import Any

from cofactbench.errors import CofactError, unknown
from cofactbench.runner.plan import Plan
from cofactbench.runner.scoring import metric_name
from cofactbench.studies.schema import Part
from cofactbench.studies.variants import Cell
from cofactbench.views import View

_MARKING = ("judge", "qags", "qafacteval")  # their evidence points at words


class NoMetricError(CofactError):
    """The table's metrics have none of the sort that it needs."""


def view_of(part: Part, run: str, plan: Plan, rows: Sequence[Cell]) -> View:
    kind = part.kind or "results"
    keys: dict[str, Any] = {"reported": part.reported}
    if kind == "sweep":
        keys = {"sweeps": _sweeps(rows)}
    elif kind != "results":
        if plan.baseline is None:
            raise CofactError(f"A part of the kind {kind!r} needs a baseline and at least one more row.")
        own = {"pairwise": _pairwise, "case": _case, "extractiveness": _extractiveness}[kind]
        keys = {"baseline": plan.baseline} | own(part, plan)
    return View(run=run, kind=kind, caption=part.caption, **keys)


def _ranking(plan: Plan, factuality: bool) -> list[str]:
    found = [n for n, m in plan.metrics.items() if m.factuality == factuality and m.higher_is_better is not None]
    if not found:
        raise NoMetricError(f"It needs {'a factuality metric' if factuality else 'a metric such as rouge-l'}.")
    return [name for name in found if plan.metrics[name].percent] or found[:1]  # a mean needs one scale


def _pairwise(part: Part, plan: Plan) -> dict[str, Any]:
    judges = [metric_name(name) for name in part.judges]
    if not judges:
        judges = _ranking(plan, part.criterion == "consistency")
        judges = ["rouge-l"] if "rouge-l" in judges else judges
    for name in judges:
        if name in plan.metrics and plan.metrics[name].higher_is_better is None:
            raise CofactError(f"{name} describes summaries and has no better direction, so it cannot judge them.")
    return {"criterion": part.criterion, "judges": judges, "margin": part.margin}


def _case(part: Part, plan: Plan) -> dict[str, Any]:
    others = list(dict.fromkeys(row.name for row in plan.rows if row.name != plan.baseline))
    focus = next((name for name in reversed(others) if (part.focus or name).lower() == name.lower()), None)
    if focus is None:
        raise unknown("focus", part.focus or "", others)
    if part.id is not None and not any(example.id == part.id for row in plan.rows for example in row.examples):
        raise CofactError(f"None of its examples has the id {part.id!r}.")
    marks = part.marks or next((name for name in _MARKING if name in plan.metrics), None) or _ranking(plan, True)[0]
    return {"focus": focus, "marks": metric_name(marks), "id": part.id}


def _extractiveness(part: Part, plan: Plan) -> dict[str, Any]:
    _ranking(plan, True)
    return {"against": metric_name(part.against)}


def _sweeps(rows: Sequence[Cell]) -> dict[str, dict[str, float]]:
    """An axis for each variant, named as it says or else after its setting."""
    by_variant: dict[str, list[Cell]] = {}
    for row in rows:
        if [type(value) in (int, float) for value in row.point.values()] != [True]:
            raise CofactError(
                f"A sweep takes variants with a grid over one number, as in grid.alpha = [0, 0.1], "
                f"and {row.variant or row.name!r} is none."
            )
        by_variant.setdefault(row.variant, []).append(row)
    labels = {name: cells[0].axis for name, cells in by_variant.items()}
    distinct = len(set(labels.values())) == len(labels)
    return {
        labels[name] if distinct else f"{labels[name]} ({name})": {c.name: next(iter(c.point.values())) for c in cells}
        for name, cells in by_variant.items()
    }
