"""The command `meta-eval`."""

import json
from typing import Annotated, Any

import typer

from cofactbench.cli import flags as f
from cofactbench.cli.output import check_writable, show_frame, show_table
from cofactbench.data import write_atomic
from cofactbench.errors import CofactError


@f.with_flags("metrics", "split", "limit", "seed", "encoding", "column", *f.MODELS)
def meta_eval(
    flags: dict[str, Any],
    files: Annotated[list[str], typer.Argument(help="Files of human labels; NAME=FILE names one.")],
    published: Annotated[
        bool, typer.Option("--published", help="Add rows for the files' published_scores; alone, compute no metric.")
    ] = False,
    format: f.FormatFlag = f.Format.text,
    output: f.OutputFlag = None,
    samples: f.SamplesFlag = None,
    dry_run: f.DryRunFlag = False,
    download_only: f.DownloadOnlyFlag = False,
) -> None:
    """Measure how well metrics agree with people.

    The default metrics are judge and the paper's five for factuality. --split also takes `all`. --limit keeps whole
    documents, and --seed is for the intervals.
    """
    from cofactbench.meta_evaluation import planned_meta_eval
    from cofactbench.runner.preview import preview

    check_writable(output, samples)
    with planned_meta_eval(files, published, flags) as planned:
        if dry_run:
            show_frame(preview(planned.plan), format, output)
        elif download_only:
            planned.plan.prepare()
        else:
            result = planned.execute()
            show_table(result.table(), format, output)
            if samples:
                write_atomic(samples, "".join(json.dumps(item) + "\n" for item in result.items()))
            if result.failures:
                raise CofactError("\n".join(result.failures))
