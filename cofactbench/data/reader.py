"""The one reader: wanted fields in, records out, and every fault as a message with the file and the row."""

import io
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, time
from pathlib import Path
from typing import Any, Self

from cofactbench.data.columns import Columns, RowError
from cofactbench.data.formats import file_rows, line_rows
from cofactbench.data.limits import MAX_DEPTH, MAX_TEXT, TOO_DEEP, TOO_LONG
from cofactbench.data.paths import expanded
from cofactbench.data.tables import Rows
from cofactbench.errors import CofactError, first_line


@dataclass(frozen=True)
class ReadOptions:
    """How to read the user's files. `columns` maps our field to the file's column."""

    encoding: str = "utf-8"
    columns: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding)
        except (LookupError, ValueError) as error:
            raise CofactError(f"Unknown --encoding {self.encoding!r}. Usual ones are utf-8, utf-16, cp1252.") from error

    @classmethod
    def from_flags(cls, encoding: str = "utf-8", columns: Iterable[str] | None = None) -> Self:
        """From `--encoding` and each `--column FIELD=NAME`."""
        chosen: dict[str, str] = {}
        for flag in columns or ():
            ours, _, theirs = (part.strip() for part in flag.partition("="))
            if not ours or not theirs:
                raise CofactError(f"--column takes FIELD=NAME, such as document=body, and got {flag!r}.")
            if chosen.setdefault(ours.lower(), theirs) != theirs:
                raise CofactError(f"--column names two columns for {ours!r}.")
        return cls(encoding, chosen)


DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True, slots=True)
class Record:
    """One row. `values` has the wanted fields that are there, and `extra` the other columns under their own names.

    A value is a string, None, or a list or dict of values.
    """

    source: str
    row: int
    values: Mapping[str, Any]
    extra: Mapping[str, Any]

    def text(self, name: str) -> str | None:
        """A field that is one text, or None where the row has none."""
        value = self.values.get(name)
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if value is None or isinstance(value, str):
            return value
        raise self.error(f"the {name} must be one text, and is {'a list' if isinstance(value, list) else 'an object'}")

    def error(self, cause: str) -> CofactError:
        return _error(self.source, self.row, cause)


def read_records(
    path: str | Path,
    fields: Mapping[str, Sequence[str]],
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    required: Collection[str] = (),
    bare: str | None = None,
) -> Iterator[Record]:
    """The rows of a file in any supported format, one by one. A file without rows is an error.

    `fields` maps each wanted field to its other usual names. Every row must have the `required` ones, if only as an
    empty value. With `bare`, a file of texts without column names is read too, each text as that field.
    """
    columns = Columns(fields, required, options.columns)
    rows = file_rows(expanded(path), options.encoding, columns, bare)
    return to_records(str(path), rows, columns, options)


def read_lines(path: Path, name: str, options: ReadOptions) -> Iterator[Record]:
    """Each line of a file, whatever it holds, as the field `name`."""
    rows = line_rows(expanded(path), options.encoding, name)
    return to_records(str(path), rows, Columns({name: ()}, (), {}), options)


def to_records(source: str, rows: Rows, columns: Columns, options: ReadOptions) -> Iterator[Record]:
    names: list[str] | None = None
    found: dict[str, str] = {}
    with _reading(source, options.encoding):
        for row, cells in rows:
            if list(cells) != names:
                names = list(cells)
                found = columns.match(names, row)
            extra = {name: _as_text(value, row, 1) for name, value in cells.items()}
            values = {ours: extra[theirs] for ours, theirs in found.items()}
            for theirs in found.values():
                extra.pop(theirs, None)
            yield Record(source, row, values, extra)
    if names is None:
        raise _error(source, None, "it has no rows")


def _as_text(value: Any, row: int, depth: int) -> Any:
    """The value with each number, date and truth value in it as a string."""
    if isinstance(value, str):
        if len(value) > MAX_TEXT:
            raise RowError(row, TOO_LONG)
        try:
            value.encode()
        except UnicodeEncodeError as error:
            raise RowError(row, f"a text holds half a character, {value[error.start]!a}") from error
        return value
    if isinstance(value, list | tuple | dict):
        if depth >= MAX_DEPTH:
            raise RowError(row, TOO_DEEP)
        if isinstance(value, dict):
            return {key: _as_text(part, row, depth + 1) for key, part in value.items()}
        return [_as_text(part, row, depth + 1) for part in value]
    if value is None or value != value:  # NaN
        return None
    if isinstance(value, bytes):
        return _as_text(value.decode(), row, depth)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return str(value).removesuffix(".0")


@contextmanager
def _reading(source: str, encoding: str) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise _error(source, error.row, str(error)) from error
    except UnicodeError as error:
        cause = f"it is not {encoding} text. Name its encoding with --encoding, such as cp1252 or utf-16"
        raise _error(source, None, cause) from error
    except MemoryError:
        raise _error(source, None, "it does not fit in memory") from None
    except FileNotFoundError as error:
        raise _error(source, None, "there is no such file") from error
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise _error(source, None, f"it cannot be read ({cause})") from error


def _error(source: str, row: int | None, cause: str) -> CofactError:
    return CofactError(f"{source}{'' if row is None else f', row {row}'}: {cause.removesuffix('.')}.")
