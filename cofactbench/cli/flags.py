"""The shared flags, declared once, so that every command spells them the same way."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, TypeAlias

import typer

from cofactbench.cli.slips import refuse_slips
from cofactbench.options import Options, flag

DATA = ("dataset", "data", "split", "limit", "encoding", "column")
TRAINING = ("backbone", "train_limit", "seed")
MODELS = ("models", "settings", "plugin", "device", "dtype", "batch_size", "store")
METRICS = ("metrics", "avg")
RUN = (*DATA, *TRAINING, "trained", *METRICS, *MODELS)

_REPEATABLE = ("settings", "plugin", "column", "metrics", "avg", "dataset")
_METAVARS = {
    **dict.fromkeys(("limit", "train_limit", "seed", "batch_size"), "N"),
    **dict.fromkeys(("dataset", "metrics", "avg"), "A,B"),
    **dict.fromkeys(("store", "trained"), "DIR"),
    **{"data": "PATH", "settings": "KEY=VALUE", "column": "FIELD=NAME", "plugin": "FILE", "shard": "I/N"},
}


class Format(StrEnum):
    text = "text"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


FormatFlag: TypeAlias = Annotated[Format, typer.Option("--format", case_sensitive=False, help="The table's format.")]
OutputFlag: TypeAlias = Annotated[
    Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the table here, and not to stdout.")
]
SamplesFlag: TypeAlias = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write each summary, its scores and their evidence as JSON Lines.")
]
DryRunFlag: TypeAlias = Annotated[
    bool, typer.Option("--dry-run", help="Print what is stored, and what would be downloaded, trained and decoded.")
]
DownloadOnlyFlag: TypeAlias = Annotated[
    bool, typer.Option("--download-only", help="Fetch the models and data, for a node with no network, and stop.")
]


def with_flags(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these fields of `Options` as flags. It gets their values as its first argument, a dictionary."""

    def parameter(name: str) -> inspect.Parameter:
        description = Options.model_fields[name].description
        option = typer.Option(flag(name), help=description, metavar=_METAVARS.get(name, "NAME"))
        annotation = Annotated[list[str] | None, option] if name in _REPEATABLE else Annotated[str | None, option]
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call(**arguments: Any) -> None:
            refuse_slips(arguments)
            command({name: arguments.pop(name) or None for name in names}, **arguments)

        parameters = [*list(inspect.signature(command, eval_str=True).parameters.values())[1:], *map(parameter, names)]
        call.__dict__["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate
