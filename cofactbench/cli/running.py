"""The commands that compute: `run`, `score` and `train`; and `merge`, which joins their shards."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable, show_frame, show_results

if TYPE_CHECKING:
    from cofactbench.runner.plan import Plan


@f.with_flags(*f.RUN, "shard")
def run(
    flags: dict[str, Any],
    system: Annotated[list[str], typer.Option(metavar="A,B", help="Systems by name, or NAME=FILE for summaries.")],
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
    samples: f.SamplesFlag = None,
    dry_run: f.DryRunFlag = False,
    download_only: f.DownloadOnlyFlag = False,
) -> None:
    """Train what is missing, summarize, score, and print the table."""
    from cofactbench.api import planned_run

    with planned_run(system, flags) as plan:
        _carry_out(plan, "run", format, output, samples, dry_run, download_only)


@f.with_flags(*f.DATA, *f.METRICS, *f.MODELS, "shard")
def score(
    flags: dict[str, Any],
    files: Annotated[list[str], typer.Argument(help="Files of summaries; NAME=FILE names the row.")],
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
    samples: f.SamplesFlag = None,
    dry_run: f.DryRunFlag = False,
    download_only: f.DownloadOnlyFlag = False,
) -> None:
    """Score summaries that were made elsewhere."""
    from cofactbench.api import planned_score

    with planned_score(files, flags) as plan:
        _carry_out(plan, "score", format, output, samples, dry_run, download_only)


@f.with_flags("dataset", "data", "encoding", "column", *f.TRAINING, *f.MODELS)
def train(
    flags: dict[str, Any],
    system: Annotated[list[str], typer.Argument(help="The systems whose parts to train.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Copy the parts here, for `run --trained`.")
    ] = None,
    format: f.FormatFlag = f.Format.text,
) -> None:
    """Only train, and print what training reports."""
    from cofactbench import api
    from cofactbench.runner.parts import figure

    report = api.train(system, output, **flags)
    show_frame(report if format == "json" else report.assign(value=report["value"].map(figure)), format, None)


@f.with_flags("store")
def merge(
    flags: dict[str, Any],
    stores: Annotated[list[Path] | None, typer.Argument(help="Other stores. Default: the shards in --store.")] = None,
) -> None:
    """Join stores, and the shards of a job array, into --store."""
    from cofactbench import shards
    from cofactbench.options import parse_options

    shards.merge(*stores or (), store=parse_options(**flags).store)


def _carry_out(
    plan: Plan, command: str, format: str, output: Path | None, samples: Path | None, dry_run: bool, download_only: bool
) -> None:
    from cofactbench.runner.execution import IncompleteRunError, execute
    from cofactbench.runner.preview import preview

    check_writable(output, samples)
    if dry_run:
        show_frame(preview(plan), format, output)
    elif download_only:
        plan.prepare()
    else:
        try:
            show_results(execute(plan, command), format, output, samples)
        except IncompleteRunError as error:
            if error.results:
                show_results(error.results, format, output, samples)
            raise
