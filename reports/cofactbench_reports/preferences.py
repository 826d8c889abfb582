"""Win, tie and lose against a baseline (Tables 2 and 3), judged by people or by metrics."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cofactbench_reports.errors import ReportError
from cofactbench_reports.info import STAND_IN, MetricInfo, Metrics, SystemInfo, Systems
from cofactbench_reports.names import dataset_title
from cofactbench_reports.resampling import holm, sign_test
from cofactbench_reports.series import NOTHING_TO_CHECK, Scores, require
from cofactbench_reports.table import (
    DEPENDENT,
    Cell,
    Column,
    Row,
    Table,
    listing,
    nothing_to_check,
    number,
    p_value,
    ranked,
    sentences,
    to_records,
)

OUTCOMES = ("win", "tie", "lose")
CRITERIA = {"consistency": "factual consistency", "overall": "overall quality"}
_DIRECTIONS = {"win": True, "tie": None, "lose": False}
_TITLES = {"win": "Win ↑", "tie": "Tie", "lose": "Lose ↓", "p_value": "p", "alpha": "α"}


def human_table(
    ratings: pd.DataFrame,
    criterion: str,
    systems: Iterable[SystemInfo] = (),
    caption: str = "",
    notes: Iterable[str] = (),
) -> Table:
    """People's ratings on one criterion, with a sign test and Krippendorff's alpha.

    `ratings` has `dataset, system, baseline, id, rater, criterion, outcome` (win, tie or lose), as `read_ratings`
    gives. Shares count ratings; the sign test counts examples, since ratings of one example are not independent.
    """
    chosen = ratings[ratings["criterion"] == criterion]
    if chosen.empty:
        raise ReportError(f"Nobody has rated {criterion}.")
    if unknown := set(chosen["outcome"]) - set(OUTCOMES):
        raise ReportError(f"An outcome is win, tie or lose, not {unknown.pop()!r}.")
    named, raters = Systems(systems), chosen["rater"].nunique()
    counts = _count(chosen).assign(criterion=criterion, judged_by="people")
    baselines = listing(named[name].heading for name in chosen["baseline"].unique())
    method = (
        f"Pairwise human evaluation (% of ratings) of {CRITERIA.get(criterion, criterion)} against {baselines}",
        f"{raters} rater{'s' * (raters > 1)}" * bool(chosen["rater"].ne("").all()),
        f"Each comparison has {_range(counts['ratings'])} ratings of {_range(counts['n'])} examples",
        "p: sign test on each example's net vote, Holm-corrected. α: Krippendorff's alpha, nominal",
    )
    return _table(counts, list(counts["system"].unique()), named, sentences(caption, *method), tuple(notes))


def model_judged_table(
    scores: pd.DataFrame,
    metrics: Iterable[MetricInfo],
    systems: Iterable[SystemInfo],
    baseline: str,
    criterion: str,
    judges: Sequence[str],
    caption: str = "",
    notes: Iterable[str] = (),
    *,
    margin: float = 0.05,
) -> Table:
    """The same table with no raters: a summary wins if the `judges` favour it by more than `margin` on average."""
    data, infos, named = Scores(scores), Metrics(metrics), Systems(systems)
    require("baseline", baseline, data.systems)
    if isinstance(judges, str) or not judges:
        raise ReportError(f"judges is a list of one or more metrics, not {judges!r}.")
    for judge in judges:
        require("metric", judge, data.metrics)
        if infos[judge].higher_is_better is None:
            raise ReportError(f"{judge} describes summaries and has no better direction, so it cannot judge them.")
    parts = [
        pd.DataFrame({"dataset": dataset, "system": system, "baseline": baseline, "id": lead.index, "lead": lead})
        for dataset in data.datasets
        for system in data.systems
        if system != baseline and len(lead := _lead(data, dataset, system, baseline, [infos[j] for j in judges]))
    ]
    if not parts:
        raise ReportError(f"No system shares an example with {baseline} that {listing(judges)} scored.")
    votes = pd.concat(parts, ignore_index=True)
    decided = votes["lead"].abs() > margin + 1e-12
    votes["outcome"] = np.where(decided, np.where(votes["lead"] > 0, "win", "lose"), "tie")
    counts = _count(votes).drop(columns=["alpha", "ratings"]).assign(criterion=criterion, judged_by=",".join(judges))
    empty = {key: s.flag_shares.get(NOTHING_TO_CHECK, 0.0) for key, s in data.series.items() if len(s.values)}
    counts["nothing_to_check"] = [
        max(empty.get((dataset, name, judge), 0.0) for name in (system, baseline) for judge in judges)
        for dataset, system in zip(counts["dataset"], counts["system"], strict=True)
    ]
    names = listing(infos[judge].heading + "†" * (infos[judge].label == STAND_IN) for judge in judges)
    gap = f"{margin * 100:g} points" if infos[judges[0]].percent else f"{margin:g}"
    method = (
        f"Model-judged pairwise comparison (%) of {CRITERIA.get(criterion, criterion)} against "
        f"{named[baseline].heading}, not a human evaluation",
        f"Judged by {'the mean of ' * (len(judges) > 1)}{names}; a gap of up to {gap} is a tie",
        f"n = {_range(counts['n'])}. p: sign test, Holm-corrected",
        nothing_to_check({infos[j].heading: [share for key, share in empty.items() if key[2] == j] for j in judges}),
    )
    partial = [s for s in (baseline, *counts["system"].unique()) if set(judges) & set(named[s].dependent_on)]
    who = listing(named[name].heading for name in partial) if partial else ""
    warning = f"{DEPENDENT} No independent evidence for {who}, which consulted a judge or its references."
    signatures = dict.fromkeys(s.signature for key, s in data.series.items() if key[2] in judges and s.signature)
    rows = [system for system in data.systems if system != baseline]
    dependent = rows if baseline in partial else partial
    notes = (warning, *notes) if partial else tuple(notes)
    return _table(counts, rows, named, sentences(caption, *method), notes, tuple(signatures), dependent)


def krippendorff_alpha(counts: np.ndarray[Any, Any]) -> float:
    """Nominal alpha from [units, categories] counts of ratings; NaN if none can be paired or all are the same."""
    pairable = counts[counts.sum(axis=1) > 1].astype(float)
    per_unit, per_category = pairable.sum(axis=1), pairable.sum(axis=0)
    observed = ((per_unit**2 - (pairable**2).sum(axis=1)) / (per_unit - 1)).sum()
    expected = per_unit.sum() ** 2 - (per_category**2).sum()
    return float(1 - (per_unit.sum() - 1) * observed / expected) if expected else np.nan


def _lead(data: Scores, dataset: str, system: str, baseline: str, judges: Sequence[MetricInfo]) -> "pd.Series[float]":
    """How far each example is ahead of the baseline's, over the judges that apply to both."""
    leads = []
    for judge in judges:
        own, base = (data.series.get((dataset, name, judge.name)) for name in (system, baseline))
        if own is None or base is None:
            return pd.Series(dtype=float)
        paired = own.minus(base)
        leads.append(pd.Series(paired.values * (1 if judge.higher_is_better else -1), paired.examples))
    return pd.concat(leads, axis=1).mean(axis=1)


def _count(votes: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (dataset, system), group in votes.groupby(["dataset", "system"], sort=False):
        if group["baseline"].nunique() > 1:
            raise ReportError(f"{system} was compared with several baselines; make one table for each.")
        marks = pd.DataFrame({outcome: group["outcome"] == outcome for outcome in OUTCOMES})
        units = marks.groupby(group["id"]).sum()
        net = units["win"] - units["lose"]
        rows.append(
            {"dataset": dataset, "system": system, "baseline": group["baseline"].iloc[0]}
            | {outcome: marks[outcome].mean() for outcome in OUTCOMES}
            | {"wins": marks["win"].sum(), "ties": marks["tie"].sum(), "losses": marks["lose"].sum()}
            | {"n": len(units), "ratings": len(group), "alpha": krippendorff_alpha(units.to_numpy())}
            | {"p_raw": sign_test(int((net > 0).sum()), int((net < 0).sum()))}
        )
    counts = pd.DataFrame(rows)
    return counts.assign(p_value=counts.groupby("dataset")["p_raw"].transform(lambda p: holm(p.tolist())))


def _table(
    counts: pd.DataFrame,
    names: Sequence[str],
    systems: Systems,
    caption: str,
    notes: tuple[str, ...],
    signatures: tuple[str, ...] = (),
    dependent: Collection[str] = (),
) -> Table:
    records = to_records(counts)
    found = {(record["dataset"], record["system"]): record for record in records}
    datasets = list(counts["dataset"].unique())
    columns = [Column("System", kind="name")]
    cells = [[Cell(systems[name].heading, marks="†" * (systems[name].label == STAND_IN)) for name in names]]
    for dataset in datasets:
        for key in (key for key in _TITLES if key in counts):
            columns.append(Column(_TITLES[key], dataset_title(dataset) if len(datasets) > 1 else ""))
            values = [found.get((dataset, name), {}).get(key) for name in names]
            if key in OUTCOMES:
                marks = [DEPENDENT * (name in dependent) for name in names]
                shares = [
                    Cell() if v is None else Cell(number(v * 100), marks=m) for v, m in zip(values, marks, strict=True)
                ]
                cells.append(ranked(shares, _DIRECTIONS[key]))
            else:
                cells.append([Cell(p_value(value) if key == "p_value" else number(value)) for value in values])
    caption = sentences(caption, "† Stand-in" * ("†" in caption or any(cell.marks for cell in cells[0])))
    rows = tuple(Row(row) for row in zip(*cells, strict=True))
    return Table(tuple(columns), rows, caption, notes, signatures=signatures, records=records)


def _range(counts: "pd.Series[int]") -> str:
    return f"{counts.min():,}" if counts.nunique() == 1 else f"{counts.min():,} to {counts.max():,}"
