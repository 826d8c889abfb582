"""A finished study: its runs, and the tables and figures that show them. A single run is a study of one table."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import cofactbench_reports as reports
from cofactbench.data.columns import simple
from cofactbench.data.paths import expanded
from cofactbench.errors import unknown
from cofactbench.garbage import without_cycles
from cofactbench.options import split_names
from cofactbench.results import Results, stored_record
from cofactbench.study_folder import DOCUMENT, PDF, StudyFolder
from cofactbench.views import FIGURES, Drawn, View, absent

ONLY_TABLE = "table-1"
_REPORT = "report.html"
_SUFFIXES = {"markdown": "md", "csv": "csv", "json": "json"}


def chosen(only: str | Sequence[str], names: Iterable[str]) -> list[str]:
    """The names that `--only` picks, in the study's order. `Table 1` is `table-1`."""
    names, picked = list(names), set()
    for wanted in split_names(only):
        same = [name for name in names if name == wanted] or [name for name in names if simple(name) == simple(wanted)]
        if not same:
            raise unknown("table or figure", wanted, names)
        picked.update(same)
    return [name for name in names if name in picked or not picked]


def file_names(views: Mapping[str, View]) -> list[str]:
    """Every file that a study of these parts may write."""
    names = [_REPORT, f"{DOCUMENT}.tex", PDF]
    for name, view in views.items():
        own = ("pdf", "png") if view.kind in FIGURES else ("md",)
        names += [f"{_stem(name)}.{suffix}" for suffix in ("tex", "csv", "json", *own)]
    return names


def _stem(name: str) -> str:
    return reports.file_stem(name, reserved=DOCUMENT)


@dataclass(frozen=True, repr=False)
class StudyResults:
    """`study["table-1"]` is the run behind a table or figure, with its `scores`, `means` and `samples`."""

    title: str
    views: Mapping[str, View]
    runs: Mapping[str, Results]
    name: str = ""
    """The stem of the study's file."""
    skipped: Sequence[str] = ()
    """The study's parts that `--only` did not pick."""
    problems: dict[str, str] = field(default_factory=dict)
    """Why a table or figure could not be drawn, once that has been tried."""

    @classmethod
    def of(cls, results: "Results | StudyResults") -> "StudyResults":
        if isinstance(results, StudyResults):
            return results
        return cls("Results", {ONLY_TABLE: View(run=ONLY_TABLE)}, {ONLY_TABLE: results})

    @classmethod
    def load(cls, store: str | PathLike[str] = "cofactbench-store", run: int | None = None) -> "StudyResults":
        """A stored study or run: the latest, or the one with this number."""
        folder = expanded(store)
        record, number = stored_record(folder, run)
        if "runs" not in record:
            return cls.of(Results(record, folder, number))
        views = {name: View(**view) for name, view in record["parts"].items()}
        runs = {name: Results(run, folder, number) for name, run in record["runs"].items()}
        return cls(record["title"], views, runs, record.get("name", ""), record.get("skipped", ()))

    @property
    def record(self) -> dict[str, Any]:
        parts = {name: view.model_dump(mode="json", exclude_defaults=True) for name, view in self.views.items()}
        runs = {name: run.record for name, run in self.runs.items()}
        return {"title": self.title, "name": self.name, "skipped": list(self.skipped), "parts": parts, "runs": runs}

    def __getitem__(self, name: str) -> Results:
        return self.runs[self.views[chosen([name], self.views)[0]].run]

    @property
    def first(self) -> Results:
        """The run behind the first table."""
        return self.runs[next(iter(self.views.values())).run]

    def only(self, names: str | Sequence[str]) -> Self:
        """The study with just these tables and figures, or whole if none is named."""
        views = {name: self.views[name] for name in chosen(names, self.views)}
        runs = {view.run: self.runs[view.run] for view in views.values()}
        skipped = [*self.skipped, *(name for name in self.views if name not in views)]
        return replace(self, views=views, runs=runs, skipped=skipped, problems={})

    @cached_property
    def tables(self) -> dict[str, reports.Table]:
        drawn = {name: self._draw(name) for name, view in self.views.items() if view.kind not in FIGURES}
        return {name: part for name, part in drawn.items() if isinstance(part, reports.Table)}

    @cached_property
    def parts(self) -> dict[str, Drawn]:
        """The tables and figures."""
        return {name: self.tables.get(name) or self._draw(name) for name in self.views}

    def render(self, format: str = "text", width: int = 100) -> str:
        """The tables as text, json, csv, markdown or latex. With nothing but figures, their numbers."""
        tables = self.tables or {name: self.runs[view.run].table(view.caption) for name, view in self.views.items()}
        return reports.render_all(tables, format, width=width)

    def items(self) -> Iterator[dict[str, Any]]:
        """As `Results.items`. With several runs, each item names its `table`."""
        for name, run in self.runs.items():
            yield from (item | {"table": name} for item in run.items()) if len(self.runs) > 1 else run.items()

    @without_cycles()
    def html(self) -> str:
        """One page that needs no network: the tables, the figures, and the examples of the first table."""
        run = self.first
        records = run.outlines() if run.text != "none" else ()
        return reports.html_report(self.parts, records, run.metrics, run.systems, self.title, texts=run.items_of)

    def write(self, folder: str | PathLike[str]) -> Path:
        """Write every table and figure in every format, the report and the document. Returns the document.

        Only a study's own, unedited files are replaced, and those of parts that it no longer makes are removed.
        """
        target, names = StudyFolder(expanded(folder)), file_names(self.views)
        target.check(names)
        files = {name: text.encode(errors="backslashreplace") for name, text in self._texts()}
        with tempfile.TemporaryDirectory() as scratch:
            document = reports.write_document(Path(scratch, f"{DOCUMENT}.tex"), self.parts, self.title)
            try:
                made = reports.compile_document(document) or document
            finally:
                files |= {file.name: file.read_bytes() for file in Path(scratch).iterdir()}
                target.update(self.name, files, blank=names, kept=set(map(_stem, self.skipped)))
        return target.path / made.name

    def _texts(self) -> Iterator[tuple[str, str]]:
        yield _REPORT, self.html()
        for name, part in self.parts.items():
            table = part if isinstance(part, reports.Table) else reports.frame_table(part.points, part.caption)
            for format, suffix in _SUFFIXES.items():
                if name in self.tables or format != "markdown":
                    yield f"{_stem(name)}.{suffix}", reports.render(table, format)

    def _draw(self, name: str) -> Drawn:
        view = self.views[name]
        try:
            return view.draw(self.runs[view.run])
        except reports.ReportError as error:
            if len(self.views) == 1 and view.kind == "results":
                raise
            self.problems[name] = str(error)
            return absent(self.runs[view.run].caption(view.caption), str(error))

    def __repr__(self) -> str:
        return self.render()
