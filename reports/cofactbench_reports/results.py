"""Means and tests as tables and figures print them, with their signs, sentences and notes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import pandas as pd

from cofactbench_reports.info import AVG, STAND_IN, MetricInfo, Metrics, SystemInfo, Systems
from cofactbench_reports.names import dataset_title
from cofactbench_reports.resampling import ALPHA
from cofactbench_reports.summary import ROUGE_L, flag_columns
from cofactbench_reports.table import (
    DEPENDENT,
    Cell,
    interval,
    listing,
    number,
    share,
    to_records,
)

Record: TypeAlias = Mapping[str, Any]

SIGNIFICANT, _STAND_IN = "*", "†"
_SYSTEM_FLAGS = {
    "length_limit": "Summaries that stopped at the length limit",
    "input_cut": "Articles cut to fit the system's input",
    "empty_summary": "Empty summaries",
    "empty_source": "Empty articles",
}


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
        marks = SIGNIFICANT * (starred and significant(record)) + DEPENDENT * self._dependent(record)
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
