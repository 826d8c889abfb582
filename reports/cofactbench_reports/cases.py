"""One article with every system's summary, as in the paper's Figure 6."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from cofactbench_reports.errors import ReportError
from cofactbench_reports.highlights import Text, highlights
from cofactbench_reports.info import STAND_IN, MetricInfo, Metrics, SystemInfo, Systems
from cofactbench_reports.names import dataset_title
from cofactbench_reports.report import Texts, by_example
from cofactbench_reports.series import NOTHING_TO_CHECK, require
from cofactbench_reports.table import Cell, Column, Row, Span, Table, listing, number, sentences

_EXCERPT = 900  # characters
_CONTEXT = 150


def case_study(
    records: Iterable[Mapping[str, Any]],
    metrics: Iterable[MetricInfo],
    systems: Iterable[SystemInfo],
    baseline: str,
    system: str,
    metric: str,
    caption: str = "",
    *,
    id: str | None = None,
    texts: Texts | None = None,
) -> Table:
    """The example `id`, or the one where `system` gains most on `baseline` in `metric`, which the caption then says.

    `records` and `texts` are as for `html_report`. The marks come from that metric's evidence; a long article is cut
    around it.
    """
    info, named = Metrics(metrics)[metric], Systems(systems)
    examples = by_example(records)
    for name in (baseline, system):
        require("system", name, (found for example in examples.values() for found in example))
    gains = {key: gain for key, e in examples.items() if (gain := _gain(e, baseline, system, info)) is not None}
    if not (candidates := [key for key in gains if id in (None, key[1])]):
        which = "No example" if id is None else f"No example with the id {id!r}"
        raise ReportError(f"{which} has {metric} scores for both {baseline} and {system}.")
    chosen = max(sorted(candidates), key=gains.__getitem__)
    examples = by_example(texts([chosen])) if texts else examples
    first = examples[chosen][baseline]
    document, sources, rows = Text(first["document"]), [], []
    writers: dict[str, str] = {}
    for name, record in examples[chosen].items():
        evidence = (record.get("evidence") or {}).get(metric)
        unsupported, found = highlights(metric, evidence, Text(record["summary"]), document)
        sources += found
        value = _score(record, metric)
        summary = Cell(record["summary"], spans=tuple(unsupported))
        if (writer := writers.setdefault(record["summary"], name)) != name:
            summary = Cell(f"(The same as {named[writer].heading}.)")
        rows.append(Row((Cell(named[name].heading), summary, Cell(number(value and value * info.scale))), "Summaries"))
    given = [("Article", _excerpt(first["document"], sources))]
    given += [("Reference", Cell(first["reference"]))] if first.get("reference") else []
    rows[:0] = [Row((Cell(name), cell, Cell(""))) for name, cell in given]
    method = [f"Example {chosen[1]} of {dataset_title(chosen[0])}"]
    if id is None:
        pair = f"{named[system].heading} against {named[baseline].heading}"
        method.append(f"Chosen as the best of {len(gains):,} for {pair}, so not typical")
    method.append(f"Scores and marks are automatic, from {info.heading}{' (a stand-in)' * (info.label == STAND_IN)}")
    flags = {name: (record.get("flags") or {}).get(metric, ()) for name, record in examples[chosen].items()}
    if empty := [named[name].heading for name in flags if NOTHING_TO_CHECK in flags[name]]:
        method.append(f"It found nothing to check for {listing(empty)}")
    return Table(
        (Column("", kind="name"), Column("Text", kind="prose"), Column(info.heading)),
        tuple(rows),
        sentences(caption, *method),
        records=tuple(
            {"dataset": chosen[0], "id": chosen[1], "system": name, "summary": record["summary"], "metric": metric}
            | {"value": _score(record, metric)}
            for name, record in examples[chosen].items()
        ),
    )


def _score(record: Mapping[str, Any] | None, metric: str) -> float | None:
    value = record["scores"].get(metric) if record else None
    return None if value is None or value != value else float(value)


def _gain(example: Mapping[str, Mapping[str, Any]], baseline: str, system: str, metric: MetricInfo) -> float | None:
    base, own = _score(example.get(baseline), metric.name), _score(example.get(system), metric.name)
    if base is None or own is None:
        return None
    return base - own if metric.higher_is_better is False else own - base


def _excerpt(document: str, spans: Sequence[Span]) -> Cell:
    """Whole words near the evidence and then from the top, up to about `_EXCERPT` characters."""
    kept: dict[int, None] = {}
    for start, end in [*((start - _CONTEXT, end + _CONTEXT) for start, end, _ in spans), (0, _EXCERPT)]:
        for position in range(max(start, 0), min(end, len(document))):
            if len(kept) < _EXCERPT:
                kept[position] = None
    text, moved, reached = "", [], 0
    for start, end in _runs(sorted(kept)):
        start = max(document.rfind(" ", max(start - 30, 0), start + 1) + 1, start - 30, reached)
        end = space if (space := document.find(" ", end, end + 30)) >= 0 else min(end + 30, len(document))
        text += " […] " * (start > reached)
        shift = len(text) - start
        moved += [(max(a, start) + shift, min(b, end) + shift, kind) for a, b, kind in spans if a < end and b > start]
        text, reached = text + document[start:end], end
    return Cell(text + " […]" * (reached < len(document)), spans=tuple(moved))


def _runs(positions: Sequence[int]) -> list[tuple[int, int]]:
    runs: list[tuple[int, int]] = []
    for position in positions:
        start = runs.pop()[0] if runs and position - runs[-1][1] < 60 else position
        runs.append((start, position + 1))
    return runs
