"""Rows from JSON Lines, and from the shapes that a table takes in one JSON value."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any, TextIO

from cofactbench.data.columns import Columns, RowError, listing
from cofactbench.data.limits import MAX_LINE, MAX_WHOLE, TOO_DEEP
from cofactbench.data.tables import Rows

_SPACE = re.compile(r"[\s\ufeff]*")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        raise ValueError(f"the key {listing([Counter(key for key, _ in pairs).most_common(1)[0][0]])} is repeated")
    return values


# Numbers keep their spelling. NaN is how pandas writes a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=_object,
    parse_int=str,
    parse_float=str,
    parse_constant=lambda name: None if name == "NaN" else name,
    strict=False,
)


def json_rows(start: str, stream: TextIO, rest: Iterator[str], columns: Columns, bare: str | None) -> Rows:
    """`start` is the file up to the end of its first line of text; `rest` gives the other lines of `stream`.

    The content tells JSON Lines from JSON, because `datasets` saves the first under the name of the second.
    """
    try:
        first = list(_values(start, 1))
    except RowError:
        first = []
    values: Iterator[tuple[int, Any]]
    if first and len(start) <= MAX_LINE:
        after = enumerate(rest, start.count("\n") + 1)
        values = chain(first, (value for number, line in after for value in _values(line, number)))
    else:
        values = _values(_whole(start, stream), 1)
    one, two = next(values, None), next(values, None)
    if one and not two:
        values = enumerate(_table(one[1], columns, bare), 1)
    elif one and two:
        values = chain([one, two], values)
    for row, value in values:
        if isinstance(value, dict):
            yield row, value
        elif bare and isinstance(value, str | None):
            yield row, {bare: value}
        else:
            raise RowError(row, 'a row must be an object with named values, such as {"id": "1", ...}')


def _whole(start: str, stream: TextIO) -> str:
    parts, size = [start], len(start)
    while part := stream.read(MAX_LINE):
        parts.append(part)
        if (size := size + len(part)) > MAX_WHOLE:
            raise RowError(None, f"one JSON value is over the limit of {MAX_WHOLE:,} characters. Save it as JSON Lines")
    return "".join(parts)


def _values(text: str, line: int) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a text that begins at `line`, with the line that it begins on."""
    first, counted, end = line, 0, 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            position = min(error.pos, len(text.rstrip()))
            near = " ".join(text[max(position - 20, 0) : position + 20].split())
            cause = f"it is not valid JSON near {near!r} ({error.msg.removesuffix(' at').removesuffix(' starting')})"
            raise RowError(first + text.count("\n", 0, position), cause) from error
        except ValueError as error:
            raise RowError(line, str(error)) from error
        except RecursionError as error:
            raise RowError(line, TOO_DEEP) from error
        yield line, value


def _table(value: Any, columns: Columns, bare: str | None) -> list[Any]:
    """The rows in a file that is one JSON value."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if columns.fits(key for key, part in value.items() if isinstance(part, str)) and columns.required:
        return [value]
    parts = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):  # pandas' orient="split"
        names = [str(name) for name in value["columns"]]
        if all(isinstance(cells, list) and len(cells) == len(names) for cells in value["data"]):
            return [dict(zip(names, cells, strict=True)) for cells in value["data"]]
    tables = [key for key, part in value.items() if isinstance(part, list) and part and _is_row(part[0], columns)]
    if len(tables) > 1:
        raise RowError(None, f"it holds several lists of rows: {listing(tables)}. Save each as a file of its own")
    if tables:  # {"data": [rows]}
        return list(value[tables[0]])
    if columns.count(value):
        if all(isinstance(part, list) for part in parts):  # {column: [values]}
            if len({len(part) for part in parts}) > 1:
                lengths = ", ".join(f"{len(part):,} in {listing([key])}" for key, part in value.items())
                raise RowError(None, f"its columns differ in length: {lengths}")
            return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
        if all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):  # pandas' default
            return [{column: part[index] for column, part in value.items()} for index in parts[0]]
    elif parts and all(_is_row(part, columns) for part in parts):  # {id: row}
        return [row if "id" in columns.match(list(row), None) else {"id": key, **row} for key, row in value.items()]
    elif bare and len(parts) > 1 and all(isinstance(part, str) for part in parts):  # {id: summary}
        return [{"id": key, bare: part} for key, part in value.items()]
    return [value]


def _is_row(value: Any, columns: Columns) -> bool:
    return isinstance(value, dict) and columns.count(value) > 0
