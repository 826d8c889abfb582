"""The `study` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable, show_frame, show_results
from cofactbench.cli.sources import FromFlag, OnlyFlag, finished
from cofactbench.errors import CofactError
from cofactbench.options import flag


@f.with_flags(*f.RUN, "shard")
def study(
    flags: dict[str, Any],
    name: Annotated[str | None, typer.Argument(metavar="STUDY", help="A TOML file, or `paper`.")] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="DIR", help="Write the tables, figures, document and report here."),
    ] = None,
    only: OnlyFlag = None,
    system: Annotated[
        list[str] | None, typer.Option(metavar="A,B", help="In place of the `systems` at the top of the study.")
    ] = None,
    ratings: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="A rating pack and its answers, for the pairwise tables. Repeatable."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="evaluate:NAME", help="Let the study run this evaluate module's code. Repeatable."),
    ] = None,
    source: FromFlag = None,
    format: f.FormatFlag = f.Format.text,
    samples: f.SamplesFlag = None,
    dry_run: f.DryRunFlag = False,
    download_only: f.DownloadOnlyFlag = False,
) -> None:
    """Run a study, and make its tables and figures. `study paper -o DIR` makes the paper's."""
    check_writable(samples)
    if source:
        others = {"STUDY": name, "--system": system, "--ratings": ratings, "--dry-run": dry_run}
        for given in (key for key, value in (others | {flag(k): v for k, v in flags.items()}).items() if value):
            raise CofactError(f"--from only draws an export again, so it takes no {given}.")
        results = finished({}, None, source, only)
        if output:
            results.write(output)
        show_results(results, format, None, samples)
        return
    if name is None:
        raise CofactError("Name a study: a TOML file, or `paper`.")

    from cofactbench.studies import IncompleteStudyError, planned_study

    with planned_study(name, only or (), system or (), ratings or (), allow or (), **flags) as plan:
        if dry_run:
            show_frame(plan.preview(), format, None)
        elif download_only:
            plan.prepare()
        elif plan.sharded:
            plan.run()
        else:
            try:
                show_results(plan.run(output), format, None, samples)
            except IncompleteStudyError as error:
                show_results(error.results, format, None, samples)
                raise
