"""A finished run: its frames, its table, and its summaries with their evidence."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import pandas as pd

import cofactbench_reports as reports
from cofactbench.errors import CofactError
from cofactbench.garbage import without_cycles
from cofactbench.store import Store

Text: TypeAlias = Literal["none", "summaries", "articles"]

_READ_AT_ONCE = 1024
_COLUMNS = ("dataset", "system", "id", "metric", "value", "signature", "flags")


def stored_record(folder: Path, number: int | None = None) -> tuple[dict[str, Any], int]:
    """The record of a run or a study, and its number. The latest by default."""
    with closing(Store.existing(folder)) as store:
        keys = {run[0]: run[3] for run in store.runs()}
        if not keys:
            raise CofactError(f"{folder} holds no finished run.")
        number = max(keys) if number is None else number
        if number not in keys:
            raise CofactError(f"{folder} has no run {number}. `cofactbench list runs` shows those that it has.")
        return store.get([keys[number]])[keys[number]], number


def _cut(row: Mapping[str, Any], places: list[int]) -> dict[str, Any]:
    """Every list in a row, or in one of its columns of scores, is empty or has an entry for each example."""
    cut = {key: [value[p] for p in places] for key, value in row.items() if value and isinstance(value, list)}
    columns = {"scores": {name: _cut(c, places) for name, c in row["scores"].items()}} if "scores" in row else {}
    return {**row, **cut, **columns}


@dataclass(frozen=True, repr=False)
class Results:
    """`record` has every value and flag; texts and evidence stay in the store, under the record's keys.

    A row that failed has no ids, and a metric that failed has no scores.
    """

    record: Mapping[str, Any]
    store: Path
    number: int

    @classmethod
    def load(cls, folder: Path, number: int | None = None) -> Self:
        """A stored run: the latest, unless `number` names another. Of a study, its first table's."""
        record, number = stored_record(folder, number)
        return cls(next(iter(record["runs"].values())) if "runs" in record else record, folder, number)

    @property
    def text(self) -> Text:
        """How much text `items` can give."""
        return "articles"

    @cached_property
    def metrics(self) -> list[reports.MetricInfo]:
        return [reports.MetricInfo(**metric["info"]) for metric in self.record["metrics"]]

    @cached_property
    def systems(self) -> list[reports.SystemInfo]:
        return [reports.SystemInfo(**system) for system in self.record["systems"]]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per dataset, system, example and metric, on the metric's own scale. NaN is "does not apply"."""
        return self._frame(gaps=False)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """`scores`, with one NaN for each cell that has none, which keeps its place in a table."""
        whole = all(len(row["scores"]) == len(self.record["metrics"]) for row in self.record["rows"])
        return self.scores if whole else self._frame(gaps=True)

    @cached_property
    def means(self) -> pd.DataFrame:
        """One row per dataset, system and metric: the mean, its interval, n, the signature, and the paired test."""
        return reports.summarize(self.scores, self.metrics, self.record["avg"], self.record["baseline"])

    @property
    @without_cycles()
    def samples(self) -> pd.DataFrame:
        """One row per system and example: the summary, and a column per metric. Several seeds have a row each."""
        keys = ("dataset", "system", *["seed"] * self._several_seeds, "id", "summary")
        return pd.DataFrame([{key: item[key] for key in keys} | item["scores"] for item in self.items()])

    def table(self, caption: str = "", reported: int | None = None) -> reports.Table:
        """`caption` goes before the run's own. `reported` adds the rows of the paper's Table 1, 4, 5 or 6."""
        record, quoted = self.record, None if reported is None else reports.reported_figures(reported)
        arguments = record["avg"], record["baseline"], self.caption(caption), record["notes"]
        return reports.results_table(self.cells, self.metrics, self.systems, *arguments, reported=quoted)

    def caption(self, opening: str = "") -> str:
        """The datasets and the backbone, after `opening`."""
        return reports.sentences(opening, self.record["caption"])

    def render(self, format: str = "text", width: int = 100) -> str:
        """The table as text, json, csv, markdown or latex."""
        return reports.render(self.table(), format, width=width)

    def items(self, documents: bool = False) -> Iterator[dict[str, Any]]:
        """Each system's examples in the input's order, with the summary, scores, flags and evidence."""
        with closing(Store.existing(self.store)) as store:
            articles = lru_cache(1)(store.get) if documents else None  # the next system may have the same
            for row in self.record["rows"]:
                for start in range(0, len(row["ids"]), _READ_AT_ONCE):
                    yield from self._items(store, row, range(len(row["ids"]))[start : start + _READ_AT_ONCE], articles)

    def outlines(self) -> Iterator[dict[str, Any]]:
        """The items with nothing but their scores, which takes no reading from the store."""
        for row in self.record["rows"]:
            for id, *values in zip(row["ids"], *(column["values"] for column in row["scores"].values()), strict=True):
                scores = dict(zip(row["scores"], values, strict=True))
                yield {"id": id, "system": row["system"], "dataset": row["dataset"], "scores": scores}

    def items_of(self, examples: Iterable[tuple[str, str]]) -> Iterator[dict[str, Any]]:
        """The items of these datasets and ids alone, with their documents."""
        wanted, rows = set(examples), []
        for row, places in zip(self.record["rows"], self._places, strict=True):
            rows.append(
                _cut(row, sorted(places[id] for dataset, id in wanted if dataset == row["dataset"] and id in places))
            )
        return replace(self, record={**self.record, "rows": rows}).items(documents=True)

    def texts(self) -> Iterator[dict[str, Any]]:
        """The items with their documents, and without scores or evidence."""
        rows = [row | {"scores": {}} for row in self.record["rows"]]
        return replace(self, record={**self.record, "rows": rows}).items(documents=True)

    @cached_property
    def _places(self) -> list[dict[str, int]]:
        return [{id: place for place, id in enumerate(row["ids"])} for row in self.record["rows"]]

    @cached_property
    def _several_seeds(self) -> bool:
        return len({row["seed"] for row in self.record["rows"]} - {None}) > 1

    def _frame(self, gaps: bool) -> pd.DataFrame:
        frames = []
        for row, metric in product(self.record["rows"], self.record["metrics"]):
            found = row["scores"].get(name := metric["info"]["name"])
            if found or gaps:
                ids, column = (row["ids"], found) if found else ([""], {"values": [None], "flags": [""]})
                frames.append(
                    pd.DataFrame(
                        {"dataset": row["dataset"], "system": row["system"], "id": ids, "metric": name}
                        | {"value": pd.Series(column["values"], dtype=float), "signature": metric["signature"]}
                        | {"flags": column["flags"]}
                        | ({"seed": row["seed"] or 0} if self._several_seeds else {})
                    )
                )
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=_COLUMNS)

    def _items(
        self, store: Store, row: Mapping[str, Any], places: range, articles: Callable[..., dict[str, Any]] | None
    ) -> Iterator[dict[str, Any]]:
        prefixes = {m["info"]["name"]: m["key"] for m in self.record["metrics"] if m["info"]["name"] in row["scores"]}
        keys = [prefix + row["samples"][place] for prefix in prefixes.values() for place in places]
        stored = store.get([*keys, *(row["summaries"][place] for place in places)])
        stored |= articles(tuple(row["examples"][place] for place in places)) if articles else {}
        for place in places:
            text, flags, details = stored[row["summaries"][place]]
            scores = {name: stored[prefix + row["samples"][place]] for name, prefix in prefixes.items()}
            item = {"id": row["ids"][place], "system": row["system"], "dataset": row["dataset"], "seed": row["seed"]}
            if articles:
                document, references = stored[row["examples"][place]]
                item |= {"document": document, "reference": next(iter(references), None)}
            yield item | {
                "summary": text,
                "scores": {name: value for name, (value, _, _) in scores.items()},
                "flags": {name: raised for name, (*_, raised) in ({"summary": [flags]} | scores).items() if raised},
                "evidence": {name: evidence for name, (_, evidence, _) in scores.items() if evidence is not None},
                "details": details,
            }

    def __repr__(self) -> str:
        return self.render()
