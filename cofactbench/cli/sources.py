"""The flags of commands that read finished work: a stored run or study, or an export."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from cofactbench.errors import CofactError
from cofactbench.options import parse_options

if TYPE_CHECKING:
    from cofactbench.study_results import StudyResults

RunFlag: TypeAlias = Annotated[
    int | None, typer.Option("--run", metavar="N", help="A number from `list runs`. Default: the latest.")
]
FromFlag: TypeAlias = Annotated[
    Path | None, typer.Option("--from", metavar="FILE", help="Read an export, and no store.")
]
OnlyFlag: TypeAlias = Annotated[
    list[str] | None, typer.Option("--only", metavar="A,B", help="Only these tables and figures of a study.")
]


def finished(
    flags: Mapping[str, Any], run: int | None, source: Path | None, only: Sequence[str] | None
) -> StudyResults:
    from cofactbench.exporting import read_export
    from cofactbench.study_results import StudyResults

    if source and run is not None:
        raise CofactError("--run names a run in the store, and --from an export. Give one of them.")
    results = read_export(source) if source else StudyResults.load(parse_options(**flags).store, run)
    return results.only(only or ())
