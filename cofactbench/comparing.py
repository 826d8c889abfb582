"""`compare`: two stored systems or files of summaries, example by example."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import pandas as pd

import cofactbench_reports as reports
from cofactbench import registry
from cofactbench.api import File
from cofactbench.data import text_key
from cofactbench.errors import CofactError, unknown
from cofactbench.options import flag, parse_options
from cofactbench.runner.scoring import metric_class, metric_name
from cofactbench.sides import COPYING, Side, from_files, from_runs, is_file, routed

Key: TypeAlias = tuple[str, str]
Items: TypeAlias = dict[Key, dict[str, Any]]

_RESCORING = ("models", "settings", "dtype")
_NO_DATASET = "own"


@dataclass(frozen=True, repr=False)
class Comparison:
    """`table` has each metric's difference, B minus A, and its test. `examples` are those that differ most."""

    table: reports.Table
    examples: reports.Table | None
    left_out: int
    different_documents: int

    @property
    def rows(self) -> pd.DataFrame:
        return pd.DataFrame(self.table.records)

    def render(self, format: str = "text", width: int = 100) -> str:
        """JSON has the counts and the examples under keys of their own, and CSV only the table."""
        extras = {"left_out": self.left_out, "different_documents": self.different_documents}
        table = replace(self.table, extras=extras | {"examples": self.examples.records if self.examples else []})
        shown = [table, self.examples] if self.examples and format not in ("json", "csv") else [table]
        return "\n".join(reports.render(each, format, width=width) for each in shown)

    def __repr__(self) -> str:
        return self.render()


def compare(
    a: File,
    b: File,
    run: int | None = None,
    source: File | None = None,
    by: str | None = None,
    examples: int = 5,
    **flags: Any,
) -> Comparison:
    """Compare B with A. Each is a file of summaries, `NAME=FILE`, a stored system, or `SYSTEM@RUN`.

    Stored systems come from the latest run that has them, from `run`, or from the export `source`.
    """
    flags = {key: value for key, value in flags.items() if value is not None}
    entries, options = [str(a), str(b)], parse_options(**flags)
    for plugin in options.plugin:
        registry.load_plugin(plugin)
    files = [entry for entry in entries if is_file(entry)]
    stored = from_runs([entry for entry in entries if entry not in files], options, run, source)
    for key in flags.keys() & {"data", "split", "limit", *(_RESCORING if source else ())} if not files else ():
        raise CofactError(f"{flag(key)} is for files. These two are compared as they are, on the ids that both have.")
    metrics = list(options.metrics if source else map(metric_name, options.metrics)) or _shared(stored, bool(files))
    fixed = [] if flags.keys() & _RESCORING and not source else stored
    alike = stored[0].flags_for(metrics, flags) if stored and files else flags
    given = from_files(files, alike | {"metrics": metrics or None}, fixed) if files else []
    stored = stored if source else [_completed(side, stored, metrics, flags) for side in stored]
    sides = [given.pop(0) if entry in files else stored.pop(0) for entry in entries]
    if absent := [
        (name, side.name) for side in sides for name in options.metrics if source and name not in side.metrics
    ]:
        raise CofactError("The export has no {} scores for {}.".format(*absent[0]))
    pair = _Pair(sides[0], sides[1], entries, metrics)
    table = pair.table([metric_name(name) for name in options.avg] or sides[0].run.record["avg"])
    return Comparison(table, pair.largest(by, examples), pair.left_out, pair.different["document"])


def _shared(stored: Sequence[Side], with_file: bool) -> list[str]:
    """The stored systems' metrics. A file is scored only by those that are installed, so no script runs unnamed."""
    names = [name for side in stored[:1] for name in side.metrics if name in stored[-1].metrics]
    names = [name for name in names if name in {*registry.names("metric")} - {"evaluate"}] if with_file else names
    if stored and not names:
        raise CofactError("The two have no metric in common. Name some with --metrics.")
    return names


def _completed(side: Side, stored: Sequence[Side], metrics: Sequence[str], flags: Mapping[str, Any]) -> Side:
    """With the metrics that its run lacks. A flag that changes scores has them all computed under it.

    What the flags leave open is as in this side's run, or in the other's for a metric that only that one has.
    """
    known = {info.name: info.factuality for info in side.run.metrics}
    if any(known[name] if name in known else metric_class(name).factuality for name in metrics):
        metrics = list(dict.fromkeys([*metrics, *COPYING]))
    needed = [name for name in metrics if name not in side.metrics or flags.keys() & _RESCORING]
    other = next((each for each in stored if each is not side), side)
    theirs = [name for name in needed if name in other.metrics and name not in side.metrics]
    given = routed(flags, needed)
    for model, names in ((side, [name for name in needed if name not in theirs]), (other, theirs)):
        if names:
            settings = {f"{name}.{key}": value for name in names for key, value in given[name].items()}
            side = side.scored(names, model.flags_for(names, {**flags, "settings": settings}))
    return side


@dataclass
class _Pair:
    """Two sides on the examples and metrics that both have."""

    a: Side
    b: Side
    entries: Sequence[str]
    wanted: Sequence[str]

    @cached_property
    def sides(self) -> dict[str, Side]:
        """Under names that differ. A file that names no dataset is taken to be on the other side's."""
        names = [self.a.name, self.b.name]
        if names[0] == names[1]:
            names = list(self.entries) if len(set(self.entries)) > 1 else [f"{names[0]} (A)", f"{names[1]} (B)"]
        sides = {}
        for name, side, other in zip(names, (self.a, self.b), (self.b, self.a), strict=True):
            own, theirs = ({row["dataset"] for row in each.rows} for each in (side, other))
            moved = {"dataset": theirs.pop()} if own == {_NO_DATASET} and len(theirs) == 1 else {}
            sides[name] = side.changed(rows=[row | moved | {"system": name} for row in side.rows])
        return sides

    @cached_property
    def hashes(self) -> list[dict[Key, str]]:
        """Of each example's document and references."""
        return [
            {
                (row["dataset"], id): key
                for row in side.rows
                for id, key in zip(row["ids"], row["examples"], strict=True)
            }
            for side in self.sides.values()
        ]

    def items(self, keys: Sequence[Key]) -> list[Items]:
        """Of several seeds, the first."""
        found = (reversed(list(side.run.items_of(keys))) for side in self.sides.values())
        return [{(item["dataset"], item["id"]): item for item in items} for items in found]

    @cached_property
    def shared(self) -> set[Key]:
        if not (shared := self.hashes[0].keys() & self.hashes[1].keys()):
            where = (f"{name} has {':'.join(min(keys))}" for name, keys in zip(self.sides, self.hashes, strict=True))
            raise CofactError(f"The two have no dataset and id in common: {' and '.join(where)}, among others.")
        return shared

    @property
    def left_out(self) -> int:
        return len(self.hashes[0].keys() ^ self.hashes[1].keys())

    @cached_property
    def different(self) -> dict[str, int]:
        """How many shared ids have another `document` and `reference`, letter case and spacing aside."""
        keys = [key for key in self.shared if self.hashes[0][key] != self.hashes[1][key]]
        if any(side.run.text != "articles" for side in self.sides.values()):  # an export has only their hashes
            return {"document": len(keys), "reference": 0}
        first, second = self.items(keys)
        return {
            field: sum(text_key(first[key][field] or "") != text_key(second[key][field] or "") for key in keys)
            for field in ("document", "reference")
        }

    @cached_property
    def metrics(self) -> list[reports.MetricInfo]:
        infos = {info.name: info for info in self.a.run.metrics if info.name in {*self.a.metrics} & {*self.b.metrics}}
        names = [name for name in self.wanted or infos if name in infos]
        names += COPYING * any(infos[name].factuality for name in names)
        if not names:
            raise CofactError("The two have no metric in common. Name some with --metrics.")
        return [infos[name] for name in dict.fromkeys(names) if name in infos]

    @cached_property
    def systems(self) -> list[reports.SystemInfo]:
        found = ((name, side, info) for name, side in self.sides.items() for info in side.run.systems)
        return [replace(i, name=name, title=i.title * (name == s.name)) for name, s, i in found if i.name == s.name]

    @cached_property
    def scores(self) -> pd.DataFrame:
        frames = [side.run.scores for side in self.sides.values()]
        scores = pd.concat([f[f["metric"] == info.name] for f in frames for info in self.metrics], ignore_index=True)
        return scores[pd.MultiIndex.from_frame(scores[["dataset", "id"]]).isin(self.shared)]

    def table(self, avg: Sequence[str]) -> reports.Table:
        (first, a), (second, b) = self.sides.items()
        replace(a, name=first).require_alike(second, {info.name: b.signatures[info.name] for info in self.metrics})
        notes = [f"Ids left out, since only one system has them: {self.left_out:,}."]
        notes += [f"Ids compared although their documents differ: {self.different['document']:,}."]
        if references := self.different["reference"]:
            notes += [f"Ids compared although their references differ: {references:,}."]
        notes += dict.fromkeys([*a.notes, *b.notes])
        caption = " ".join(dict.fromkeys(side.run.caption() for side in self.sides.values()))
        return reports.comparison_table(self.scores, self.metrics, self.systems, avg, None, caption, notes)

    def largest(self, by: str | None, count: int) -> reports.Table | None:
        names = [info.name for info in self.metrics]
        by = by or next((info.name for info in self.metrics if info.factuality), names[0])
        if (metric := next((name for name in names if name.lower() == by.lower()), None)) is None:
            raise unknown("metric for --by", by, names)
        if count < 1 or any(side.run.text == "none" for side in self.sides.values()):
            return None
        baseline, system = self.sides
        largest = reports.largest_differences(self.scores, baseline, system, metric, count)
        keys = list(zip(largest["dataset"], largest["id"], strict=True))
        records = [item for items in self.items(keys) for item in items.values()]
        return reports.differences_table(
            self.scores, records, self.metrics, self.systems, baseline, system, metric, count
        )
