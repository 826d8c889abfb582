"""Systems against a baseline in detail: each difference with its test, and the examples behind it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cofactbench_reports.errors import ReportError
from cofactbench_reports.info import MetricInfo, Metrics, SystemInfo, Systems
from cofactbench_reports.names import dataset_title
from cofactbench_reports.resampling import ALPHA, POWER
from cofactbench_reports.results import Record, Results, significant
from cofactbench_reports.series import Scores, require
from cofactbench_reports.summary import summarize
from cofactbench_reports.table import (
    Cell,
    Column,
    Row,
    Table,
    interval,
    listing,
    number,
    p_value,
    sentences,
    share,
    to_records,
)

_MOST_EXAMPLES = 1_000_000


def comparison_table(
    scores: pd.DataFrame,
    metrics: Iterable[MetricInfo] = (),
    systems: Iterable[SystemInfo] = (),
    avg: Sequence[str] | None = None,
    baseline: str | None = None,
    caption: str = "",
    notes: Iterable[str] = (),
) -> Table:
    """A row per metric: both means, their difference, p, and the examples that a null result would take.

    Only ids that all systems have are used, and a note counts the others. The baseline is the first system by default.
    """
    metrics = list(metrics)
    shared, left_out = _shared_examples(scores)
    names = [str(name) for name in shared["system"].unique()]
    baseline = names[0] if baseline is None else baseline
    results = Results(summarize(shared, metrics, avg, baseline), metrics, systems, avg, baseline)
    others = [name for name in names if name != baseline]
    several = len(others) > 1
    base, other = results.system_cell(baseline), Cell("System") if several else results.system_cell(others[0])
    columns = [
        Column("Metric", kind="name"),
        Column(base.text, marks=base.marks),
        Column(other.text, marks=other.marks),
    ]
    columns += [Column(title) for title in ("Difference", "p", "Examples needed")]
    rows = []
    for record in results.records:
        if record["system"] != baseline:
            section = [dataset_title(record["dataset"])] * (len(results.dataset_names) > 1)
            section += [results.systems[record["system"]].heading] * several
            rows.append(Row(_compared(results, record, baseline), ": ".join(section)))
    sizes = {d: f"{max(results.size(d, name) for name in names):,}" for d in results.dataset_names}
    method = (
        f"n = {listing(n + f' on {dataset_title(d)}' * (len(sizes) > 1) for d, n in sizes.items())}",
        f"Means and differences from {base.text}, with 95% bootstrap intervals",
        f"p is from a paired permutation test, Holm-corrected (* p < {ALPHA})",
        f"Examples needed: for {POWER:.0%} power, if the observed difference is the true one",
    )
    dropped = [f"Left out {left_out:,} example{'s' * (left_out > 1)} that not every system has."] * bool(left_out)
    return Table(
        tuple(columns),
        tuple(rows),
        sentences(caption, *method, results.avg_sentence(), results.stand_in_sentence()),
        (*dropped, *_nothing_to_check(results), *results.notes(), *notes),
        signatures=results.signatures(),
        records=results.records,
    )


def largest_differences(scores: pd.DataFrame, baseline: str, system: str, metric: str, count: int = 5) -> pd.DataFrame:
    """The examples on which two systems differ most, in either direction: `dataset, id, difference`, largest first."""
    data = Scores(scores)
    require("metric", metric, data.metrics)
    for name in (baseline, system):
        require("system", name, data.systems)
    found = []
    for dataset in data.datasets:
        if (dataset, system, metric) in data.series and (dataset, baseline, metric) in data.series:
            paired = data.series[dataset, system, metric].minus(data.series[dataset, baseline, metric])
            largest = np.argsort(-np.abs(paired.values), kind="stable")[:count]
            found += [(dataset, data.ids[paired.examples[i]], paired.values[i]) for i in largest if paired.values[i]]
    return pd.DataFrame(sorted(found, key=lambda row: -abs(row[2]))[:count], columns=["dataset", "id", "difference"])


def differences_table(
    scores: pd.DataFrame,
    records: Iterable[Mapping[str, Any]],
    metrics: Iterable[MetricInfo],
    systems: Iterable[SystemInfo],
    baseline: str,
    system: str,
    metric: str,
    count: int = 5,
) -> Table:
    """`largest_differences` with both summaries, from records that have `dataset, id, system, summary`."""
    info, named = Metrics(metrics)[metric], Systems(systems)
    texts = {(record["dataset"], str(record["id"]), record["system"]): record["summary"] for record in records}
    found: list[Record] = [
        row
        | {"metric": metric}
        | {
            key: texts.get((row["dataset"], row["id"], name), "")
            for key, name in (("baseline_summary", baseline), ("summary", system))
        }
        for row in to_records(largest_differences(scores, baseline, system, metric, count))
    ]
    columns = (
        Column("id", kind="name"),
        Column("Difference"),
        *(Column(named[name].heading, kind="prose") for name in (baseline, system)),
    )
    digits = info.digits(row["difference"] for row in found)
    rows = [
        (
            row["id"],
            number(row["difference"] * info.scale, digits, signed=True),
            row["baseline_summary"],
            row["summary"],
        )
        for row in found
    ]
    caption = f"The examples on which {named[system].heading} differs most from {named[baseline].heading}"
    notes = () if found else ("No example differs.",)
    cells = tuple(Row(tuple(map(Cell, row))) for row in rows)
    return Table(columns, cells, f"{caption} in {info.heading}.", notes, records=tuple(found))


def _shared_examples(scores: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    if (count := scores["system"].nunique()) < 2:
        raise ReportError(f"A comparison takes two systems with different names; the scores hold {count}.")
    examples = scores.groupby(["dataset", "id"], sort=False, observed=True)["system"]
    everyone = scores.groupby("dataset", sort=False, observed=True)["system"].transform("nunique")
    shared = scores[examples.transform("nunique") == everyone]
    if shared["system"].nunique() < 2:
        raise ReportError("The systems have no id in common, so there is nothing to compare.")
    return shared, examples.ngroups - shared.groupby(["dataset", "id"], observed=True).ngroups


def _compared(results: Results, record: Record, baseline: str) -> tuple[Cell, ...]:
    info = results.metrics[record["metric"]]
    difference, needed = record["difference"], record["examples_needed"]
    change = Cell()
    if difference is not None:
        bounds = interval(
            record["difference_low"], record["difference_high"], info.scale, results.digits[info.name], signed=True
        )
        change = Cell(results.printed(info.name, difference, signed=True), bounds, "*" * significant(record))
    examples = Cell("") if significant(record) else Cell()
    if needed is not None:
        examples = Cell(f"{needed:,}" if needed <= _MOST_EXAMPLES else f">{_MOST_EXAMPLES:,}")
    return (
        Cell(info.heading + " ↓" * (info.higher_is_better is False), marks=results.metric_marks(info.name)),
        results.mean_cell(results.cells.get((record["dataset"], baseline, info.name))),
        results.mean_cell(record, starred=False),
        change,
        Cell(p_value(record["p_value"])),
        examples,
    )


def _nothing_to_check(results: Results) -> list[str]:
    found: dict[str, list[str]] = {}
    for record in results.records:
        if record["nothing_to_check"]:
            info, rest = results.metrics[record["metric"]], record["mean_of_rest"]
            where = f" on {dataset_title(record['dataset'])}" * (len(results.dataset_names) > 1)
            text = f"{results.systems[record['system']].heading} {share(record['nothing_to_check'])}"
            text += "" if rest is None else f" (the rest: {results.printed(info.name, rest)})"
            found.setdefault(info.heading + where, []).append(text)
    return [f"Nothing to check for {metric}: {', '.join(texts)}." for metric, texts in found.items()]
