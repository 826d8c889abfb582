"""The table of `agreement`: a section per dataset, a row per metric."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from cofactbench_reports.agreement import FOLDS, STATISTICS
from cofactbench_reports.info import STAND_IN
from cofactbench_reports.table import Cell, Column, Row, Table, interval, listing, number, ranked, to_records

_TITLES = ("AUC", "Bal. acc.", "Pearson", "Spearman", "Partial P.", "Partial S.", "Pairs", "Original")
_MEANINGS = {
    "partial_pearson": "Partial P. and S.: the correlations once each system's mean is removed.",
    "pair_accuracy": "Pairs: minimal pairs that the metric orders as people do; a tie is a miss.",
    "original_spearman": "Original: Spearman with the published per-row scores of the same metric.",
    "cpu_seconds": "CPU s: per summary when it was scored, with model loading; + where stored stages saved some work.",
}
_THRESHOLDS = {"validation": "the validation split", "cross-validation": f"{FOLDS}-fold cross-validation by document"}
_CAPTION = "Agreement with people, times 100, with 95% intervals that resample documents."


def agreement_table(frame: pd.DataFrame, notes: Iterable[str] = ()) -> Table:
    """`frame` is what `agreement` returns, perhaps with `cpu_seconds`, `kind` (such as stand-in) and `signature`."""
    records = to_records(frame)
    titles = dict(zip(STATISTICS, _TITLES, strict=True)) | {"cpu_seconds": "CPU s"}
    shown = [key for key in titles if any(record.get(key) is not None for record in records)]
    rows = []
    for dataset in dict.fromkeys(record["dataset"] for record in records):
        own = [record for record in records if record["dataset"] == dataset]
        total, documents = max(r["n"] + r["unscored"] for r in own), max(r["documents"] for r in own)
        section = f"{dataset}: {total:,} summaries of {documents:,} documents"
        columns = [list(map(_name, own)), *(_cells(own, key) for key in shown)]
        rows += [Row(cells, section) for cells in zip(*columns, strict=True)]
    return Table(
        (Column("Metric", kind="name"), *(Column(titles[key]) for key in shown)),
        tuple(rows),
        _CAPTION,
        (*(_MEANINGS[key] for key in shown if key in _MEANINGS), *_notes(records), *notes),
        tuple(dict.fromkeys(record["signature"] for record in records if record.get("signature"))),
        records,
    )


def _name(record: Mapping[str, Any]) -> Cell:
    return Cell(record["metric"] + " (published)" * record["published"], marks="†" * (record.get("kind") == STAND_IN))


def _cells(records: Sequence[Mapping[str, Any]], key: str) -> list[Cell]:
    if key == "cpu_seconds":
        return [Cell(number(record[key]), marks="+" * bool(record.get("cpu_at_least"))) for record in records]
    cells = [
        Cell() if r[key] is None else Cell(number(100 * r[key], 1), interval(r[f"{key}_low"], r[f"{key}_high"], 100))
        for r in records
    ]
    return cells if key == "original_spearman" else ranked(cells, higher_is_better=True)


def _notes(records: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for source, words in _THRESHOLDS.items():
        if datasets := dict.fromkeys(r["dataset"] for r in records if r["threshold_from"] == source):
            yield f"Thresholds for balanced accuracy on {listing(datasets)} come from {words}."
    for dataset in dict.fromkeys(record["dataset"] for record in records):
        yield from _verdict_notes(max((r for r in records if r["dataset"] == dataset), key=lambda r: r["n"]))
    if any(record.get("kind") == STAND_IN for record in records):
        yield "† A stand-in: its numbers are not comparable with the original's."
    for record in (record for record in records if record["unscored"]):
        yield f"{_name(record).text} has no score for {record['unscored']:,} summaries of {record['dataset']}."


def _verdict_notes(record: Mapping[str, Any]) -> Iterator[str]:
    """What people's side of a dataset's figures is, where that is not a label and a score on every row."""
    dataset, total = record["dataset"], record["n"]
    if not record["rated"]:
        yield f"{dataset} has no scores, so correlations are with its labels."
    elif record["rated"] < total:
        yield f"Correlations on {dataset} use the {record['rated']:,} of {total:,} summaries that have a score."
    if record["labelled"] and record["auc"] is None:
        yield f"All labels of {dataset} are the same, so it has no AUC or balanced accuracy."
    elif 0 < record["labelled"] < total:
        yield f"AUC and balanced accuracy on {dataset} use the {record['labelled']:,} summaries that have a label."
