"""The commands as functions. Keyword arguments are the flags: `limit=100`, `settings={"num_beams": 4}`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from os import PathLike
from typing import Any, TypeAlias

import pandas as pd

from cofactbench.corpus import corpora
from cofactbench.data import Output
from cofactbench.data.paths import expanded, named_file
from cofactbench.errors import CofactError
from cofactbench.options import parse_options, split_names
from cofactbench.results import Results
from cofactbench.runner.execution import execute
from cofactbench.runner.parts import MANIFEST
from cofactbench.runner.plan import Plan, Planner, opened, plan_run
from cofactbench.runner.preview import preview
from cofactbench.runner.rows import Row, given_row, given_rows
from cofactbench.team import team

Names: TypeAlias = str | Sequence[str]
File: TypeAlias = str | PathLike[str]


@contextmanager
def planned_run(system: Names, flags: Mapping[str, Any]) -> Iterator[Plan]:
    options = parse_options(**flags)
    with opened(options) as context:
        yield plan_run(context, options, corpora(options, context.store), split_names(system))


@contextmanager
def planned_score(files: Sequence[File], flags: Mapping[str, Any], outputs: Sequence[Output] = ()) -> Iterator[Plan]:
    options = parse_options(**flags)
    with opened(options) as context:
        found = corpora(options) if options.dataset or options.data else []
        if len(found) > 1:
            raise CofactError("Summaries are scored against one dataset at a time.")
        planner, corpus = Planner(context, options, found), next(iter(found), None)
        rows: list[Row] = [given_row("summaries", outputs, corpus, options, "summaries")] if outputs else []
        for file in map(str, files):
            name, path = named_file(file)
            rows += given_rows(path, name or None, corpus, options)
        if not rows:
            raise CofactError("There is nothing to score.")
        yield planner.plan(rows)


def run(system: Names, **flags: Any) -> Results:
    """Train what is missing, summarize, and score. `system` holds names and `NAME=FILE` entries."""
    with planned_run(system, flags) as plan:
        return execute(plan, "run")


def dry_run(system: Names, **flags: Any) -> pd.DataFrame:
    """What `run` would download, train, decode and score, and what is stored already."""
    with planned_run(system, flags) as plan:
        return preview(plan)


def score(
    *files: File,
    summaries: Sequence[str] | None = None,
    documents: Sequence[str] | None = None,
    references: Sequence[str | Sequence[str] | None] | None = None,
    **flags: Any,
) -> Results:
    """Score files of summaries, or a list of `summaries` with their `documents` and `references`."""
    with planned_score(files, flags, _outputs(summaries, documents, references)) as plan:
        return execute(plan, "score")


def train(system: Names, output: File | None = None, **flags: Any) -> pd.DataFrame:
    """Train the systems' parts, and copy them to `output` for `run(trained=...)`. Returns what training reports."""
    options = parse_options(**flags)
    with opened(options) as context:
        planner = Planner(context, options, corpora(options, context.store), split_names(system), metrics=())
        rows = [planner.row(name, corpus) for corpus in planner.corpora for name in planner.systems]
        parts = [(row, placed) for row in rows for placed in row.parts]
        if not parts:
            raise CofactError(f"With these settings, {' and '.join(planner.systems)} would train nothing.")
        folders = [expanded(output or "") / (r.dataset if len(planner.corpora) > 1 else "") for r, _ in parts]
        for (_, placed), folder in zip(parts, folders, strict=True) if output else ():
            folder.mkdir(parents=True, exist_ok=True)
            if (target := folder / placed.part.name).exists() and not (target / MANIFEST).is_file():
                raise CofactError(f"{target} exists and is no trained part. Choose another folder.")
        Plan(context, list(rows), {}).prepare()
        figures = []
        for (row, placed), folder in zip(parts, folders, strict=True):
            placed.ensure()
            context.release()
            place = team().decide(partial(placed.export, folder)) if output else placed.folder
            report = placed.manifest["report"] | {"folder": str(place)}
            figures += [(row.dataset, row.name, placed.part.name, *item) for item in report.items()]
    return pd.DataFrame(figures, columns=["dataset", "system", "part", "figure", "value"])


def table(run: int | None = None, store: File = "cofactbench-store") -> Results:
    """A stored run: the latest, or the one with this number."""
    return Results.load(expanded(store), run)


def _outputs(summaries: Any, documents: Any, references: Any) -> list[Output]:
    given = {"summaries": summaries, "documents": documents, "references": references}
    if bare := [name for name, value in given.items() if isinstance(value, str)]:
        raise CofactError(f"{bare[0]} must be a list of texts, and is one string.")
    lists = {name: list(value) for name, value in given.items() if value is not None}
    count = len(lists.get("summaries", []))
    for name, values in lists.items():
        if len(values) != count:
            raise CofactError(f"There are {count} summaries and {len(values)} {name}.")
    outputs = []
    for place in range(count):
        summary, document, reference = (lists[name][place] if name in lists else None for name in given)
        several = list(reference) if isinstance(reference, list | tuple) else [] if reference is None else [reference]
        if not all(isinstance(text, str) for text in (summary, "" if document is None else document, *several)):
            raise CofactError(f"Item {place} of the summaries, documents or references is not a text.")
        outputs.append(Output(None, str(summary), document, next(iter(several), None), tuple(several[1:])))
    return outputs
