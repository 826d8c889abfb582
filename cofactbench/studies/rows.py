"""A table's cells as the runner's rows, on one dataset."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cofactbench import registry
from cofactbench.backbone_system import BackboneSystem
from cofactbench.corpus import Corpus
from cofactbench.errors import CofactError, unknown
from cofactbench.options import parse_options
from cofactbench.runner.plan import BASELINE, Planner
from cofactbench.runner.rows import Row, SystemRow, given_rows
from cofactbench.studies.reading import StudyFile
from cofactbench.studies.schema import OTHERS, for_dataset
from cofactbench.studies.variants import Cell


def rows_of(
    cells: Sequence[Cell], planner: Planner, corpus: Corpus, seeds: Sequence[int], file: StudyFile
) -> list[Row]:
    """Plain decoding searches as the other systems do, so that they differ from it in method alone."""

    def built(cell: Cell) -> Sequence[Row]:
        with file.at(*["variants", cell.variant] if cell.variant else ()):
            return _from_file(cell, planner, corpus) if cell.files else _seeded(cell, planner, corpus, seeds)

    groups = [built(cell) for cell in cells]
    methods = [row for cell, rows in zip(cells, groups, strict=True) if cell.system != BASELINE for row in rows]
    for place, cell in enumerate(cells):
        if cell.system == BASELINE and isinstance(plain := groups[place][0], SystemRow):
            search = _common_search(methods, plain.backbone) | planner.settings.get(BASELINE, {})
            groups[place] = built(replace(cell, settings=search | dict(cell.settings)))
    return [row for rows in groups for row in rows]


def _from_file(cell: Cell, planner: Planner, corpus: Corpus) -> list[Row]:
    names = [OTHERS, *registry.names("dataset"), *(each.dataset.name for each in planner.corpora)]
    for name in cell.files.keys() - set(map(str.lower, names)):
        raise unknown(f"dataset among the files of {cell.name}", name, names)
    if OTHERS in cell.files and len(planner.corpora) > len(cell.files):
        raise CofactError(f'{cell.name} has one file for several datasets. Write file.{names[-1]} = "...".')
    if not (path := for_dataset(cell.files, corpus.dataset.name)):
        return []
    return [replace(given_rows(Path(path), cell.name, corpus, corpus.options)[0], title=cell.title)]


def _seeded(cell: Cell, planner: Planner, corpus: Corpus, seeds: Sequence[int]) -> list[SystemRow]:
    """A row for each seed that changes anything."""
    if cell.flags:
        own = parse_options(**cell.flags).model_dump(include=set(cell.flags))
        corpus = replace(corpus, options=corpus.options.model_copy(update=own))
    rows = [planner.row(cell.system, corpus, cell.settings, cell.name, seed) for seed in seeds]
    for row in rows:
        row.title = cell.title or row.system.title
    return rows[:1] if len(rows) > 1 and rows[0].identity[0] == rows[1].identity[0] else rows


def _common_search(rows: Sequence[Row], backbone: str | None) -> dict[str, Any]:
    """The search settings that all systems on this backbone agree on."""
    searches = [
        row.system.search_settings
        for row in rows
        if isinstance(row, SystemRow) and isinstance(row.system, BackboneSystem) and row.backbone == backbone
    ]
    first: dict[str, Any] = next(iter(searches), {})
    return {key: value for key, value in first.items() if all(search[key] == value for search in searches)}
