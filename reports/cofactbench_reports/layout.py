"""The table of results: systems down, metrics across, datasets side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import pandas as pd

from cofactbench_reports.info import AVG, MetricInfo, SystemInfo
from cofactbench_reports.names import dataset_title
from cofactbench_reports.resampling import ALPHA
from cofactbench_reports.results import SIGNIFICANT, Record, Results, significant
from cofactbench_reports.summary import ROUGE_L, summarize
from cofactbench_reports.table import (
    Cell,
    Column,
    Row,
    Table,
    listing,
    number,
    ranked,
    sentences,
    share,
    to_records,
)


def results_table(
    scores: pd.DataFrame,
    metrics: Iterable[MetricInfo] = (),
    systems: Iterable[SystemInfo] = (),
    avg: Sequence[str] | None = None,
    baseline: str | None = None,
    caption: str = "",
    notes: Iterable[str] = (),
    *,
    reported: pd.DataFrame | None = None,
) -> Table:
    """Table 1, or an ablation. The caption gains n, the interval, the test, AVG's columns and the stand-ins.

    `reported` (`dataset, system, metric, mean`, as from `reported_figures`) adds rows that are marked as reported, in
    the columns that the table has. They are neither ranked nor tested.
    """
    metrics = list(metrics)
    results = Results(summarize(scores, metrics, avg, baseline), metrics, systems, avg, baseline)
    layout = _Layout(results, scores)
    quoted = layout.quoted(reported)
    return Table(
        layout.columns(),
        (*layout.means(), *layout.nothing_to_check(), *layout.seed_spread(), *layout.reported(quoted)),
        sentences(caption, layout.size(), *layout.method(), results.avg_sentence(), results.stand_in_sentence()),
        (*results.notes(), *notes),
        results.signatures(),
        (*results.records, *quoted),
    )


class _Layout:
    """Results on a grid. A slot is a dataset's metric, or its `None`: the n column, there when systems differ in it."""

    def __init__(self, results: Results, scores: pd.DataFrame) -> None:
        self.results = results
        self.systems = [str(name) for name in scores["system"].unique()]
        metrics = dict.fromkeys([*map(str, scores["metric"].unique()), AVG.name])
        self.sizes = {d: {results.size(d, s) for s in self.systems} - {0} for d in results.dataset_names}
        self.slots: list[tuple[str, str | None]] = []
        for dataset in results.dataset_names:
            self.slots += [(dataset, None)] * (len(self.sizes[dataset]) > 1)
            self.slots += [(dataset, m) for m in metrics if any((dataset, s, m) in results.cells for s in self.systems)]

    def columns(self) -> tuple[Column, ...]:
        columns = [Column("System", kind="name")]
        for dataset, metric in self.slots:
            group = dataset_title(dataset) if len(self.sizes) > 1 else ""
            if metric is None:
                columns.append(Column("n", group))
                continue
            info = self.results.metrics[metric]
            title = info.heading + " ↓" * (info.higher_is_better is False)
            columns.append(Column(title, group, self.results.metric_marks(metric), shaded=info.factuality))
        return tuple(columns)

    def means(self) -> list[Row]:
        results = self.results
        columns = [[results.system_cell(system) for system in self.systems]]
        for dataset, metric in self.slots:
            if metric is None:
                columns.append([Cell(f"{n:,}") if (n := results.size(dataset, s)) else Cell() for s in self.systems])
            else:
                cells = [results.mean_cell(results.cells.get((dataset, system, metric))) for system in self.systems]
                columns.append(ranked(cells, results.metrics[metric].higher_is_better))
        return [Row(cells) for cells in zip(*columns, strict=True)]

    def nothing_to_check(self) -> list[Row]:
        texts = {}
        for key, record in self.results.cells.items():
            if record["nothing_to_check"]:
                rest, scale = record["mean_of_rest"], self.results.metrics[key[2]].scale
                texts[key] = share(record["nothing_to_check"])
                texts[key] += (
                    "" if rest is None else f" ({number(rest * scale, self.results.digits[key[2]] - (scale > 1))})"
                )
        return self._minor_rows("Summaries with nothing to check (and the mean of the rest)", texts)

    def seed_spread(self) -> list[Row]:
        texts = {
            key: f"{self.results.printed(key[2], record['seed_sd'])} ({record['seeds']})"
            for key, record in self.results.cells.items()
            if record["seed_sd"] is not None
        }
        return self._minor_rows("Standard deviation over seeds (and their number)", texts)

    def quoted(self, reported: pd.DataFrame | None) -> list[Record]:
        """The reported figures that have a column here. A reported AVG has one only if its columns are ours."""
        if reported is None or not self.results.records:
            return []
        blank = dict.fromkeys(self.results.records[0])
        rows = [row for row in to_records(reported) if (row["dataset"], row["metric"]) in self.slots]
        theirs = set(reported["metric"]) - {ROUGE_L, AVG.name}
        return [
            blank | row | {"system": f"{row['system']} (reported)", "signature": "reported", "reported": True}
            for row in rows
            if row["metric"] != AVG.name or theirs == set(self.results.avg)
        ]

    def reported(self, quoted: Sequence[Record]) -> list[Row]:
        rows: dict[str, dict[tuple[str, str | None], Cell]] = {}
        for record in quoted:
            text = number(record["mean"] * self.results.metrics[record["metric"]].scale)
            rows.setdefault(record["system"].removesuffix(" (reported)"), {})[record["dataset"], record["metric"]] = (
                Cell(text)
            )
        section = "Reported in the paper, not measured here"
        return [Row((Cell(name), *(row.get(s, Cell()) for s in self.slots)), section) for name, row in rows.items()]

    def size(self) -> str:
        parts = [
            (f"{min(sizes):,}" if len(sizes) == 1 else f"{min(sizes):,} to {max(sizes):,}")
            + (f" on {dataset_title(dataset)}" if len(self.sizes) > 1 else "")
            for dataset, sizes in self.sizes.items()
            if sizes
        ]
        return f"n = {listing(parts)}" if parts else ""

    def method(self) -> Iterator[str]:
        results = self.results
        yield "Below each mean is its 95% bootstrap interval"
        tested = [record for record in results.records if record.get("p_value") is not None]
        if results.baseline is not None and tested:
            partly = any(r["n_paired"] != r["n"] for r in tested) or any(len(s) > 1 for s in self.sizes.values())
            test = f"paired permutation test{' on shared examples' * partly}, Holm-corrected p < {ALPHA}"
            baseline = results.systems[results.baseline].heading
            if any(map(significant, tested)):
                yield f"{SIGNIFICANT} Differs from {baseline} ({test})"
            else:
                yield f"No difference from {baseline} is significant ({test})"

    def _minor_rows(self, section: str, texts: Mapping[tuple[str, str, str], str]) -> list[Row]:
        rows = []
        for system in self.systems:
            cells = [Cell(texts.get((dataset, system, metric or ""), "")) for dataset, metric in self.slots]
            if any(cell.text for cell in cells):
                rows.append(Row((Cell(self.results.systems[system].heading), *cells), section, minor=True))
        return rows
