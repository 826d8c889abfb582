"""The table of results: systems down, metrics across, datasets side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from cofactbench_reports.info import AVG, STAND_IN, MetricInfo, Metrics, SystemInfo, Systems
from cofactbench_reports.resampling import ALPHA
from cofactbench_reports.summary import ROUGE_L, flag_columns, summarize
from cofactbench_reports.table import (
    DEPENDENT,
    Cell,
    Column,
    Row,
    Table,
    interval,
    listing,
    number,
    ranked,
    sentences,
    share,
    to_records,
)

Record: TypeAlias = Mapping[str, Any]

_SIGNIFICANT, _STAND_IN = "*", "†"
_DATASET_TITLES = {"xsum": "XSum", "cnndm": "CNN/DM"}
_SYSTEM_FLAGS = {
    "length_limit": "Summaries that stopped at the length limit",
    "input_cut": "Articles cut to fit the system's input",
    "empty_summary": "Empty summaries",
    "empty_source": "Empty articles",
}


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


def dataset_title(name: str) -> str:
    """A dataset's name as papers print it."""
    return _DATASET_TITLES.get(name, name)


class Results:
    """A summary with the marks, sentences and notes that any table of it must carry."""

    def __init__(
        self,
        summary: pd.DataFrame,
        metrics: Iterable[MetricInfo],
        systems: Iterable[SystemInfo],
        avg: Sequence[str] | None,
        baseline: str | None,
    ) -> None:
        self.metrics, self.systems, self.baseline = Metrics(metrics), Systems(systems), baseline
        self.records: tuple[Record, ...] = tuple(
            row | {"system_signature": self.systems[row["system"]].signature_on(row["dataset"])}
            for row in to_records(summary)
        )
        self.avg = list(dict.fromkeys(avg or ()))
        self.cells = {(r["dataset"], r["system"], r["metric"]): r for r in self.records}
        self.dataset_names, self.system_names, self.metric_names = (
            list(dict.fromkeys(key[i] for key in self.cells)) for i in range(3)
        )
        self.digits = {
            name: self.metrics[name].digits(r["mean"] for r in self.records if r["metric"] == name)
            for name in self.metric_names
        }
        self._flags = [flag for flag in flag_columns(summary) if flag != "nothing_to_check"]

    def metric_marks(self, metric: str) -> str:
        """The stand-in sign, which AVG inherits from its columns."""
        return _STAND_IN if any(self.metrics[part].label == STAND_IN for part in self._parts(metric)) else ""

    def system_cell(self, system: str) -> Cell:
        """A row's heading."""
        return Cell(self.systems[system].heading, marks=_STAND_IN if self.systems[system].label == STAND_IN else "")

    def mean_cell(self, record: Record | None, *, starred: bool = True) -> Cell:
        """A mean over its interval."""
        if record is None or record["mean"] is None:
            return Cell()
        scale, digits = self.metrics[record["metric"]].scale, self.digits[record["metric"]]
        marks = _SIGNIFICANT * (starred and significant(record)) + DEPENDENT * self._dependent(record)
        bounds = interval(record["ci_low"], record["ci_high"], scale, digits)
        return Cell(self.printed(record["metric"], record["mean"]), bounds, marks)

    def printed(self, metric: str, value: float, *, signed: bool = False) -> str:
        """A value on its column's scale, with its column's decimals."""
        return number(value * self.metrics[metric].scale, self.digits[metric], signed=signed)

    def avg_sentence(self) -> str:
        """What AVG is made of."""
        if not self.avg or AVG.name not in self.metric_names:
            return ""
        names = listing(self.metrics[name].heading for name in self.avg)
        return f"AVG = ({self.metrics[ROUGE_L].heading} + {'mean of ' * (len(self.avg) > 1)}{names}) / 2"

    def stand_in_sentence(self) -> str:
        """Which rows and columns are not the published ones."""
        infos: list[SystemInfo | MetricInfo] = [self.systems[name] for name in self.system_names]
        infos += [self.metrics[name] for name in self.metric_names]
        names = [info.heading for info in infos if info.label == STAND_IN]
        return f"{_STAND_IN} Stand-in, not comparable with published figures: {listing(names)}" if names else ""

    def notes(self) -> Iterator[str]:
        """Dependence, metrics that apply to only some examples, and flags."""
        if any(map(self._dependent, self.records)):
            yield f"{DEPENDENT} The system consulted this metric or its references: no independent evidence, unranked."
        for dataset in self.dataset_names:
            where = f" ({dataset_title(dataset)})" if len(self.dataset_names) > 1 else ""
            for metric in self.metric_names:
                short = {
                    system: f"{record['n']:,} of {size:,}"
                    for system in self.system_names
                    if (record := self.cells.get((dataset, system, metric)))
                    and record["n"] < (size := self.size(dataset, system))
                }
                if short:
                    yield f"Examples with a score for {self.metrics[metric].heading}{where}: {self._by_system(short)}."
            for flag in self._flags:
                yield from self._flag_notes(dataset, flag, where)

    def signatures(self) -> tuple[str, ...]:
        """Each signature once, with its datasets where they differ in it."""
        found: dict[tuple[str, str], dict[str, dict[str, None]]] = {}
        for kind, key in (("metric", "signature"), ("system", "system_signature")):
            for record in self.records:
                if signature := record[key]:
                    if kind == "system" and signature.partition("|")[0] != record[kind]:
                        signature = f"{record[kind]}: {signature}"
                    found.setdefault((kind, record[kind]), {}).setdefault(signature, {})[record["dataset"]] = None
        return tuple(
            signature if len(variants) == 1 else f"{signature} ({', '.join(datasets)})"
            for variants in found.values()
            for signature, datasets in variants.items()
        )

    def size(self, dataset: str, system: str) -> int:
        """How many examples a system has scores for."""
        return max((r["n"] for m in self.metric_names if (r := self.cells.get((dataset, system, m)))), default=0)

    def _parts(self, metric: str) -> list[str]:
        return [ROUGE_L, *self.avg] if metric == AVG.name and self.avg else [metric]

    def _dependent(self, record: Record) -> bool:
        return not set(self._parts(record["metric"])).isdisjoint(self.systems[record["system"]].dependent_on)

    def _flag_notes(self, dataset: str, flag: str, where: str) -> Iterator[str]:
        found: dict[str, dict[str, float]] = {}
        for record in self.records:
            if record["dataset"] == dataset and record[flag]:
                metric = self.metrics[record["metric"]].heading
                other = f"Articles that {metric} cut" if flag == "source_cut" else f"Flagged {flag} by {metric}"
                shares = found.setdefault(_SYSTEM_FLAGS.get(flag, other), {})
                shares[record["system"]] = max(record[flag], shares.get(record["system"], 0))
        for what, shares in found.items():
            yield f"{what}{where}: {self._by_system({system: share(value) for system, value in shares.items()})}."

    def _by_system(self, texts: Mapping[str, str]) -> str:
        if len(texts) == len(self.system_names) and len(set(texts.values())) == 1:
            return next(iter(texts.values()))
        return ", ".join(f"{self.systems[system].heading} {text}" for system, text in texts.items())


def significant(record: Record) -> bool:
    """Whether a row was tested, and passed."""
    return record.get("p_value") is not None and record["p_value"] < ALPHA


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
                yield f"{_SIGNIFICANT} Differs from {baseline} ({test})"
            else:
                yield f"No difference from {baseline} is significant ({test})"

    def _minor_rows(self, section: str, texts: Mapping[tuple[str, str, str], str]) -> list[Row]:
        rows = []
        for system in self.systems:
            cells = [Cell(texts.get((dataset, system, metric or ""), "")) for dataset, metric in self.slots]
            if any(cell.text for cell in cells):
                rows.append(Row((Cell(self.results.systems[system].heading), *cells), section, minor=True))
        return rows
