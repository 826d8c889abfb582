"""The `cofactbench` command. Commands import what they need when they run, so that `--help` is quick."""

import io
import logging
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module

import typer

from cofactbench.errors import CofactError
from cofactbench.team import team

_COMMANDS = {
    "run": "running:run",
    "score": "running:score",
    "train": "running:train",
    "study": "studying:study",
    "table": "showing:table",
    "compare": "comparing:compare",
    "report": "reporting:report",
    "human": "rating:human",
    "export": "reporting:export",
    "merge": "running:merge",
    "meta-eval": "meta_evaluating:meta_eval",
    "check": "checking:check",
    "list": "showing:list_",
}


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="A benchmark for factually consistent summarization.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, target in _COMMANDS.items():
        module, _, function = target.partition(":")
        command = getattr(import_module(f"{__name__}.{module}"), function)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


class _ToConsole(logging.Handler):
    """Prints above a progress bar, and never as markup."""

    def emit(self, record: logging.LogRecord) -> None:
        from cofactbench.progress import console

        console().print(self.format(record))


@contextmanager
def _stoppable() -> Iterator[None]:
    """Ctrl-C and SIGTERM end the process at once, which the store survives. A library could swallow an exception."""

    def stop(number: int, _: object) -> None:
        if os.isatty(2):
            os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
        os._exit(128 + number)

    heeded = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
    earlier = {number: signal.signal(number, stop) for number in heeded}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def main(arguments: list[str] | None = None) -> None:
    from cofactbench_reports import ReportError

    level = logging.INFO if team().leads else logging.ERROR
    for package in ("cofactbench", "cofactbench_metrics", "cofactbench_baselines"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [_ToConsole()], False
        logger.setLevel(logging.DEBUG if os.environ.get("COFACTBENCH_DEBUG") else level)
    try:
        with _stoppable(), redirect_stdout(sys.stdout if team().leads else io.StringIO()):
            build_app()(arguments, prog_name="cofactbench")
    except (CofactError, ReportError, OSError) as error:
        logging.getLogger("cofactbench").debug("Raised here:", exc_info=True)
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: Out of memory. What was stored is kept; run the command again with more.")
