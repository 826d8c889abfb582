"""The two sides of a comparison: finding a stored system, and scoring a file or what a run lacks."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from os.path import isfile
from pathlib import Path
from typing import Any, Self

from cofactbench import registry
from cofactbench.api import File, planned_score
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError, unknown
from cofactbench.exporting import read_export
from cofactbench.options import Options, parse_options
from cofactbench.overrides import route
from cofactbench.records import Example
from cofactbench.results import Results
from cofactbench.runner.execution import execute
from cofactbench.runner.identity import metric_identity
from cofactbench.runner.plan import Planner, opened
from cofactbench.runner.rows import GivenRow
from cofactbench.runner.scoring import build_metric, metric_class
from cofactbench.store import Store
from cofactbench.study_results import StudyResults
from cofactbench_reports import signature_clash

COPYING = ("coverage", "length")  # copying wins every factuality metric, so these stand beside them
_FLAGS = {"dtype": "--dtype", "code": "--plugin"} | dict.fromkeys(("v", "fitted", "parser"), "the metric's version")


@dataclass(frozen=True)
class Side:
    """A run, cut down to one system."""

    name: str
    run: Results

    @classmethod
    def of(cls, run: Results, name: str) -> Self:
        return cls(name, run).changed(rows=[row for row in run.record["rows"] if row["system"] == name and row["ids"]])

    @property
    def rows(self) -> list[dict[str, Any]]:
        return list(self.run.record["rows"])

    @property
    def metrics(self) -> list[str]:
        return [info.name for info in self.run.metrics if any(info.name in row["scores"] for row in self.rows)]

    @property
    def signatures(self) -> dict[str, str]:
        return {m["info"]["name"]: m["signature"] for m in self.run.record["metrics"] if m["signature"]}

    @property
    def notes(self) -> list[str]:
        """Those of the run that name this system."""
        names = [self.name, *(info.heading for info in self.run.systems if info.name == self.name)]
        pattern = rf"(?<![\w-])(?:{'|'.join(map(re.escape, names))})(?![\w-])"
        return [note for note in self.run.record["notes"] if re.search(pattern, note)]

    def require_alike(self, other: str, signatures: Mapping[str, str]) -> None:
        """Refuse scores that were computed in another way than this side's, and name the flag behind that."""
        for metric, theirs in signatures.items():
            if (own := self.signatures.get(metric, theirs)) != theirs:
                error = signature_clash(metric, (self.name, own), (other, theirs))
                causes = dict.fromkeys(_FLAGS.get(key, f"--set {metric}.{key} (or --models)") for key in error.keys)
                raise CofactError(
                    f"{error} They differ in {' and '.join(causes)}. "
                    "Give `compare` --models, --set or --dtype, and it scores both alike."
                )

    def changed(self, **fields: Any) -> Self:
        return replace(self, run=replace(self.run, record={**self.run.record, **fields}))

    def flags_for(self, metrics: Sequence[str], flags: Mapping[str, Any]) -> dict[str, Any]:
        """The flags that score these metrics as this side's run did, but for what `flags` say themselves."""
        scoring, settings = self.run.record.get("scoring", {}), dict[str, Any]()
        given = routed(flags, metrics)
        for name in metrics:
            preset = {key for values in metric_class(name).presets.values() for key in values if "models" in flags}
            own = {key: value for key, value in scoring.get("settings", {}).get(name, {}).items() if key not in preset}
            settings |= {f"{name}.{key}": value for key, value in (own | given[name]).items()}
        return {key: scoring.get(key) for key in ("models", "dtype")} | dict(flags) | {"settings": settings}

    def scored(self, metrics: Sequence[str], flags: Mapping[str, Any]) -> Self:
        """With these metrics computed from the stored texts, under the flags."""
        options = parse_options(**{**flags, "metrics": metrics, "avg": None})
        with opened(options) as context:
            rows = [_given(row, f"{self.name} ({place})", context.store) for place, row in enumerate(self.rows, 1)]
            plan = Planner(context, options, []).plan(rows)
            new = execute(plan, None).record
        kept = [metric for metric in self.run.record["metrics"] if metric["info"]["name"] not in metrics]
        pairs = zip(self.rows, new["rows"], strict=True)
        seen = [name for name, metric in plan.metrics.items() if metric.needs_reference and self._reads_references]
        return self.changed(
            rows=[a | {"scores": a["scores"] | b["scores"]} for a, b in pairs],
            metrics=kept + new["metrics"],
            systems=[info | {"dependent_on": [*info["dependent_on"], *seen]} for info in self.run.record["systems"]],
        )

    @property
    def _reads_references(self) -> bool:
        known = self.name in registry.names("system") and self.rows[0]["seed"] is not None  # a file has no seed
        return known and bool(registry.find("system", self.name).needs_reference)


def routed(flags: Mapping[str, Any], metrics: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Each metric's settings among `--set`."""
    return route(parse_options(**flags).settings, {name: metric_class(name).settings_type for name in metrics})


def is_file(entry: str) -> bool:
    """Whether an entry is `FILE` or `NAME=FILE`. A saved dataset counts; another folder may share a system's name."""
    paths = map(expanded, filter(None, (entry, entry.partition("=")[2])))
    return any(isfile(path) or isfile(path / "state.json") for path in paths)  # noqa: PTH113


def from_files(files: Sequence[str], flags: Mapping[str, Any], beside: Sequence[Side]) -> list[Side]:
    """Scored only if their metrics are those of the stored sides that they will stand `beside`."""
    with planned_score(files, flags) as plan:
        if len(plan.rows) > len(files):
            names = " and ".join(row.name for row in plan.rows[:2])
            raise CofactError(f"A file holds several systems. `score` it, then compare two by name, such as {names}.")
        if len({row.name for row in plan.rows}) < len(plan.rows):
            for row, letter in zip(plan.rows, "AB", strict=True):
                row.name += f" ({letter})"
        if any(metric.factuality for metric in plan.metrics.values()):
            plan.metrics |= {name: build_metric(name, "compact", {}) for name in COPYING}
        for side in beside:
            signatures = {name: metric_identity(metric, plan.context)[1] for name, metric in plan.metrics.items()}
            side.require_alike(plan.rows[0].name, signatures)
        results = execute(plan, None)
    return [Side.of(results, row.name) for row in plan.rows]


def from_runs(entries: Sequence[str], options: Options, number: int | None, source: File | None) -> list[Side]:
    """Each from the latest run that has it, but all from one run if any has them all. `SYSTEM@N` names the run."""
    numbered = [re.fullmatch(r"([^@]+)@([0-9]{1,9})", entry) for entry in entries]
    if any(numbered):
        wanted = [(m[1], int(m[2])) if m else (entry, number) for entry, m in zip(entries, numbered, strict=True)]
        return [side for name, run in wanted for side in from_runs([name], options, run, source)]
    latest: dict[str, Side] = {}
    known: set[str] = set()
    for run in _runs(options, number, source, entries) if entries else ():
        names = {row["system"] for row in run.record["rows"] if row["ids"]}
        spelled = [e if e in names else next((n for n in sorted(names) if n.lower() == e.lower()), "") for e in entries]
        found = {entry: Side.of(run, name) for entry, name in zip(entries, spelled, strict=True) if name}
        if all(spelled):
            return [found[entry] for entry in entries]
        latest, known = found | latest, known | names
    for entry in (entry for entry in entries if entry not in latest):
        if Path(entry).suffix[1:].isalpha() or not known:
            raise CofactError(f"There is no file {entry}, and no stored system of that name.")
        raise unknown("file or stored system", entry, known)
    return [latest[entry] for entry in entries]


def _runs(options: Options, number: int | None, source: File | None, entries: Sequence[str]) -> Iterator[Results]:
    """The latest first, and only what is on `--dataset`."""
    if source:
        studies = iter([read_export(source)])
    else:
        try:
            with closing(Store.existing(expanded(options.store))) as store:
                numbers = [run[0] for run in reversed(store.runs())] if number is None else [number]
        except CofactError as error:
            raise CofactError(f"There is no file {entries[0]}. {error}") from error
        studies = (StudyResults.load(options.store, each) for each in numbers)
    datasets = {name.lower() for name in options.dataset}
    for run in (run for study in studies for run in study.runs.values()):
        rows = [row for row in run.record["rows"] if not datasets or row["dataset"].lower() in datasets]
        yield replace(run, record={**run.record, "rows": rows})


def _given(row: Mapping[str, Any], name: str, store: Store) -> GivenRow:
    texts = store.get([*row["examples"], *row["summaries"]])
    pairs = zip(row["ids"], (texts[key] for key in row["examples"]), strict=True)
    examples = [Example(id, text, next(iter(refs), None), tuple(refs[1:])) for id, (text, refs) in pairs]
    return GivenRow(name, row["dataset"], examples, [texts[key][0] for key in row["summaries"]])
