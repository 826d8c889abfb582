"""What flows through a run: examples become summaries, and samples get scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

Label: TypeAlias = Literal["original weights", "reimplementation", "stand-in"]

NOTHING_TO_CHECK = "nothing-to-check"
SOURCE_CUT = "source-cut"
EMPTY_SUMMARY = "empty-summary"
EMPTY_SOURCE = "empty-source"
LENGTH_LIMIT = "length-limit"
INPUT_CUT = "input-cut"


@dataclass(frozen=True, slots=True)
class Example:
    """A document with its reference summary, and any further references."""

    id: str
    document: str
    reference: str | None = None
    other_references: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Summary:
    """A system's output. `flags` are counted in the table's notes; `details` is JSON, written by `--samples`."""

    text: str
    flags: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        _wrap_lone_flag(self)


@dataclass(frozen=True, slots=True)
class Sample:
    """What a metric scores."""

    id: str
    document: str
    summary: str
    reference: str | None = None
    other_references: tuple[str, ...] = ()

    @property
    def references(self) -> tuple[str, ...]:
        """Every reference, or none."""
        return () if self.reference is None else (self.reference, *self.other_references)


@dataclass(frozen=True, slots=True)
class Score:
    """A value with its reasons. `None` means "does not apply"; `evidence` is JSON, written by `--samples`."""

    value: float | None
    evidence: Any = None
    flags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        _wrap_lone_flag(self)


def _wrap_lone_flag(record: Summary | Score) -> None:
    """`flags=SOURCE_CUT` is one flag, and not one for each letter."""
    if isinstance(flag := record.flags, str):
        object.__setattr__(record, "flags", (flag,) if flag else ())
