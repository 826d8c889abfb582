"""The neutral table model, which every format is rendered from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal, TypeAlias

import pandas as pd

DEPENDENT = "‡"
MISSING = "–"
Highlight: TypeAlias = Literal["unsupported", "evidence"]
Span: TypeAlias = tuple[int, int, Highlight]


@dataclass(frozen=True)
class Cell:
    """Plain text, never markup. `below` is a smaller second line; `marks` are footnote signs, such as `*`."""

    text: str = MISSING
    below: str = ""
    marks: str = ""
    rank: Literal["best", "second"] | None = None
    spans: tuple[Span, ...] = ()

    def pieces(self) -> list[tuple[str, Highlight | None]]:
        """The text, cut where its highlight changes. Unsupported wins an overlap."""
        kinds: list[Highlight | None] = [None] * len(self.text)
        for start, end, kind in sorted(self.spans, key=lambda span: span[2] == "unsupported"):
            kinds[start:end] = [kind] * len(kinds[start:end])
        runs = groupby(zip(self.text, kinds, strict=True), key=lambda pair: pair[1])
        return [("".join(character for character, _ in run), kind) for kind, run in runs]


@dataclass(frozen=True)
class Column:
    """Neighbours with the same `group` share a heading. A `prose` column wraps; a factuality metric is `shaded`."""

    title: str
    group: str = ""
    marks: str = ""
    kind: Literal["number", "name", "prose"] = "number"
    shaded: bool = False


@dataclass(frozen=True)
class Row:
    """One cell per column. A change of `section` draws a rule and that heading; a `minor` row is set small."""

    cells: tuple[Cell, ...]
    section: str = ""
    minor: bool = False


@dataclass(frozen=True)
class Table:
    """A grid for people, and the unrounded `records` behind it for JSON and CSV. JSON also has the `extras`."""

    columns: tuple[Column, ...]
    rows: tuple[Row, ...]
    caption: str = ""
    notes: tuple[str, ...] = ()
    signatures: tuple[str, ...] = ()
    records: tuple[Mapping[str, Any], ...] = field(default=(), repr=False)
    extras: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def full_caption(
        self, highlights: str = "Unsupported text is bold red, evidence italic blue", *, shades: bool = True
    ) -> str:
        """The caption with a key to the bold, underline, shading and highlights, for formats that show those."""
        cells = [cell for row in self.rows for cell in row.cells]
        ranks = {cell.rank for cell in cells}
        return sentences(
            self.caption,
            "Best in bold" * ("best" in ranks) + ", second underlined" * ("second" in ranks),
            "Factuality metrics are shaded" * (shades and any(column.shaded for column in self.columns)),
            highlights * any(cell.spans for cell in cells),
        )

    def groups(self) -> list[tuple[str, list[int]]]:
        """Each run of columns under one heading, as their positions."""
        runs = groupby(range(len(self.columns)), key=lambda i: self.columns[i].group)
        return [(name, list(run)) for name, run in runs]

    def sections(self) -> list[tuple[str, list[Row]]]:
        """Each run of rows under one heading."""
        return [(name, list(run)) for name, run in groupby(self.rows, key=lambda row: row.section)]


def frame_table(frame: pd.DataFrame, caption: str = "", notes: Iterable[str] = (), *, digits: int = 2) -> Table:
    """Any frame as a table, without its index. Floats are printed with `digits` decimals and long text wraps."""
    columns, cells = [], []
    for name, values in frame.items():
        texts = [_print(value, digits) for value in values.tolist()]
        if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
            columns.append(Column(str(name)))
        else:
            long = any(len(text) > 30 and " " in text for text in texts)
            columns.append(Column(str(name), kind="prose" if long else "name"))
        cells.append([Cell(text) for text in texts])
    rows = tuple(Row(row) for row in zip(*cells, strict=True))
    return Table(tuple(columns), rows, caption, tuple(notes), records=to_records(frame))


def to_records(frame: pd.DataFrame) -> tuple[dict[str, Any], ...]:
    """A frame's rows as Python values, with `None` for what is missing."""
    rows = frame.to_dict("records")
    return tuple({str(key): None if missing(value) else value for key, value in row.items()} for row in rows)


def number(value: float | None, digits: int = 2, *, signed: bool = False) -> str:
    """A rounded number; a missing one is a dash, never 0."""
    return MISSING if missing(value) else f"{value:{'+' if signed else ''}z.{digits}f}"


def interval(low: float | None, high: float | None, scale: int = 1, digits: int = 2, *, signed: bool = False) -> str:
    """An interval, with one decimal fewer than its mean unless its ends would then read the same."""
    if low is None or high is None or missing(low):
        return ""
    low, high = low * scale, high * scale
    digits -= high - low >= 20 / 10**digits or (high == low and scale > 1)
    return (" to " if signed or low < 0 else "–").join(number(end, digits, signed=signed) for end in (low, high))


def share(value: float) -> str:
    """A percentage that reads 0% or 100% only if it is."""
    text = f"{value:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < value < 1 else text


def p_value(value: float | None) -> str:
    """A p-value to three decimals."""
    return "<0.001" if value is not None and value < 0.001 else number(value, 3)


def ranked(cells: Sequence[Cell], higher_is_better: bool | None) -> list[Cell]:
    """A column with its best and second-best marked, judged as printed, so that ties share the mark.

    A score from a metric that the system consulted takes no part.
    """
    values = [None if cell.text == MISSING or DEPENDENT in cell.marks else float(cell.text) for cell in cells]
    present = [value for value in values if value is not None]
    if higher_is_better is None or len(present) < 2:
        return list(cells)
    order = sorted(set(present), reverse=higher_is_better)
    ranks: dict[float | None, Literal["best", "second"]] = {order[0]: "best"}
    if len(order) > 1 and len(present) > 2:
        ranks[order[1]] = "second"
    return [replace(cell, rank=ranks.get(value)) for cell, value in zip(cells, values, strict=True)]


def listing(names: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def nothing_to_check(shares: Mapping[str, Sequence[float]]) -> str:
    """A sentence with each metric's least and greatest share over the systems, or nothing if all are 0."""
    ranges = {name: dict.fromkeys(map(share, (min(s), max(s)))) for name, s in shares.items() if any(s)}
    found = ", ".join(f"{name} {' to '.join(texts)}" for name, texts in ranges.items())
    return f"Share of a system's summaries with nothing to check: {found}." if found else ""


def sentences(*parts: str) -> str:
    """The parts that are not empty, each ending in a full stop."""
    stripped = (part.strip() for part in parts)
    return " ".join(part if part[-1] in ".!?" else f"{part}." for part in stripped if part)


def missing(value: Any) -> bool:
    """Whether a value is None, NaN or pandas' NA."""
    return bool(pd.api.types.is_scalar(value) and pd.isna(value))


def _print(value: Any, digits: int) -> str:
    if missing(value) or isinstance(value, float):
        return number(value, digits)
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
