"""Progress on stderr: a bar on a terminal, and a line now and then in a log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Protocol

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from cofactbench.team import team

_SECONDS_BETWEEN_LINES = 30

logger = logging.getLogger(__name__)


class Report(Protocol):
    def __call__(self, done: int, note: str = "") -> None: ...


@cache
def console() -> Console:
    return Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


@contextmanager
def progress(title: str, total: int) -> Iterator[Report]:
    """Yields a function to call with the amount done so far."""
    columns = [TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()]
    shown = console().is_terminal and team().leads
    began = logged = time.monotonic()
    with Progress(*columns, console=console(), transient=True, disable=not shown) as bar:
        task = bar.add_task(title, total=total)

        def report(done: int, note: str = "") -> None:
            nonlocal logged
            bar.update(task, completed=done, description=f"{title} {note}".strip())
            if bar.disable and time.monotonic() - logged > _SECONDS_BETWEEN_LINES:
                logged = time.monotonic()
                logger.info("%s: %d of %d %s", title, done, total, note)

        yield report
    logger.info("%s: done in %.0f s", title, time.monotonic() - began)
