"""The processes that `torchrun` or `accelerate launch` started on one command. Without a launcher there is one.

Every process runs the whole command, and they meet in `exchange`. All meetings have that one form, so a process that
fails can tell the others wherever they are waiting.
"""

from __future__ import annotations

import atexit
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from cofactbench.errors import CofactError, describe

if TYPE_CHECKING:
    from torch import Tensor

T = TypeVar("T")

_PATIENCE = timedelta(days=1)  # one process may wait for another's download or training; a dead one is noticed at once


class TeamError(CofactError):
    """Another process failed, and all know it."""


class Team:
    def __init__(self) -> None:
        self.size = int(os.environ.get("WORLD_SIZE", "1"))
        self.rank = int(os.environ.get("RANK", "0")) if self.size > 1 else 0
        self.gpu = int(os.environ.get("LOCAL_RANK", "0")) if self.size > 1 else None
        self.leads = self.rank == 0
        """Whether this is the process that prints, and that writes what only one may."""

    def share(self, items: Sequence[T]) -> Sequence[T]:
        """This process's part of a list that all of them have."""
        return items[self.rank :: self.size]

    def exchange(self, value: T) -> list[T]:
        """Wait for the others, and return every process's value."""
        if self.size == 1:
            return [value]
        failures, values = zip(*self._gather((None, value)), strict=True)
        if failure := next(filter(None, failures), None):
            raise TeamError(failure)
        return list(values)

    def decide(self, find: Callable[[], T]) -> T:
        """What `find()` gives in the leading process, which alone calls it."""
        found: Any = None
        if self.rank == 0:
            with self.alone():
                found = find()
        decided: T = self.exchange(found)[0]
        return decided

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its sum over the processes."""
        if self.size > 1:
            from torch.distributed import all_reduce

            for work in [all_reduce(tensor, async_op=True) for tensor in tensors]:
                work.wait()

    @contextmanager
    def alone(self) -> Iterator[None]:
        """Work that the others are not doing, and that must not wait for them."""
        outside, self.size, self.rank = (self.size, self.rank), 1, 0
        try:
            yield
        finally:
            self.size, self.rank = outside

    @contextmanager
    def together(self) -> Iterator[None]:
        """Work that fails in every process if it fails in one."""
        try:
            yield
        except Exception as error:
            if self.size > 1 and not isinstance(error, TeamError):
                self._gather((f"{describe(error)} (in process {self.rank})", None))
            raise
        self.exchange(None)

    def _gather(self, message: Any) -> list[Any]:
        from torch import cuda, distributed

        if not distributed.is_initialized():
            nccl = ",cuda:nccl" if distributed.is_nccl_available() and cuda.is_available() else ""
            distributed.init_process_group("cpu:gloo" + nccl, timeout=_PATIENCE)
            atexit.register(distributed.destroy_process_group)
        messages = [None] * self.size
        try:
            distributed.all_gather_object(messages, message)
        except RuntimeError:
            raise SystemExit("Error: another process has died. The same command resumes from the store.") from None
        return messages


@cache
def team() -> Team:
    return Team()
