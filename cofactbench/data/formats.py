"""From a file of any supported format to its numbered rows."""

import gzip
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from cofactbench.data.columns import Columns, RowError
from cofactbench.data.json_rows import json_rows
from cofactbench.data.limits import HEADER_ROWS, LINE_TOO_LONG, MAX_LINE, MAX_SHEET_ROWS
from cofactbench.data.tables import Rows, find_separator, separated_rows, workbook_rows
from cofactbench.errors import first_line

_JSON = (".jsonl", ".json", ".ndjson")
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}
_WORKBOOKS = (".xlsx", ".xlsm")
_REFUSED = (".xls", ".xlsb", ".ods", ".numbers", ".pkl", ".pickle", ".pt", ".npy", ".zip", ".docx", ".pdf", ".rtf")
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*[{"]|[{\[]\s*$)')
_BATCH = 1000

SUFFIXES = (*_JSON, *_SEPARATORS, *_WORKBOOKS, ".parquet")


def split_name(path: Path) -> tuple[str, str]:
    """A file's stem, and its suffix in lower case, both without `.gz`."""
    name = Path(path.stem) if path.suffix.lower() == ".gz" else path
    return name.stem, name.suffix.lower()


def is_saved_dataset(path: Path) -> bool:
    """Whether this is one split as `datasets` saves it."""
    return (path / "state.json").is_file()


def file_rows(path: Path, encoding: str, columns: Columns, bare: str | None) -> Rows:
    """`bare` is the field that texts without column names hold, if the caller takes such texts."""
    _, suffix = split_name(path)
    if suffix in _REFUSED:
        raise RowError(None, f"{suffix} files are not read. Save it as one of {', '.join(SUFFIXES)}")
    if path.is_dir() and not is_saved_dataset(path):
        raise RowError(None, "it is a folder, and one file is needed here")
    if not path.is_dir() and suffix not in (*_WORKBOOKS, ".parquet"):
        with _open_text(path, encoding) as stream:
            yield from _text_rows(stream, suffix, columns, bare)
        return
    try:
        yield from workbook_rows(path, columns) if suffix in _WORKBOOKS else batch_rows(_arrow_batches(path))
    except (RowError, MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # these libraries have no one error for a damaged file
        kind = "a saved dataset" if path.is_dir() else f"a {suffix} file"
        raise RowError(None, f"it is damaged, or is not {kind} ({first_line(error)})") from error


def line_rows(path: Path, encoding: str, name: str) -> Rows:
    with _open_text(path, encoding) as stream:
        yield from _each_line(_text_lines(stream), name)


def _each_line(lines: Iterable[str], name: str) -> Rows:
    return ((number, {name: line.strip()}) for number, line in enumerate(lines, 1) if line)


def _open_text(path: Path, encoding: str) -> TextIO:
    if path.suffix.lower() == ".gz":
        return gzip.open(path, "rt", encoding=encoding)
    return path.open(encoding=encoding)


def _text_lines(stream: TextIO, start: int = 1) -> Iterator[str]:
    """The lines, which end at LF, CRLF or CR and never at U+2028."""
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), start):
        if len(line) > MAX_LINE:
            raise RowError(number, LINE_TOO_LONG)
        if number == 1 and "\0" in line:  # UTF-16 without its mark is valid UTF-8
            raise UnicodeError
        yield line.removeprefix("\ufeff")


def _text_rows(stream: TextIO, suffix: str, columns: Columns, bare: str | None) -> Rows:
    head = []
    while line := stream.readline(MAX_LINE + 1):
        head.append(line.removeprefix("\ufeff"))
        if head[-1].strip() or len(line) > MAX_LINE:
            break
        if len(head) > MAX_SHEET_ROWS:
            raise RowError(None, f"it begins with more than {MAX_SHEET_ROWS:,} empty lines, which is the limit")
    start = "".join(head)
    if "\0" in start:
        raise UnicodeError
    rest = _text_lines(stream, len(head) + 1)
    if suffix in _JSON or (suffix not in _SEPARATORS and _JSON_START.match(start[:1000])):
        return json_rows(start, stream, rest, columns, bare)
    if len(line) > MAX_LINE:
        raise RowError(len(head), LINE_TOO_LONG)
    head += islice(rest, HEADER_ROWS)
    names, separator = find_separator(head, columns, _SEPARATORS.get(suffix, "\t"))
    tabbed = ["\t" in line.strip() for line in head if line.strip()]
    if suffix in _SEPARATORS or not bare or names > 1 or (len(tabbed) > 1 and all(tabbed)):
        return separated_rows(chain(head, rest), separator, columns)
    return _each_line(chain(head, rest), bare)


def _arrow_batches(path: Path) -> Iterator[Any]:
    if path.is_dir():
        from datasets import load_from_disk

        dataset = load_from_disk(str(path.resolve()))
        dataset.data.validate(full=True)  # Arrow trusts a file's offsets, and a wrong one would crash the process
        yield from dataset_batches(dataset)
    else:
        from pyarrow.parquet import ParquetFile

        with path.open("rb") as stream:
            file = ParquetFile(stream)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if any(group.total_byte_size > MAX_LINE * max(group.num_rows, 1) for group in groups):
                raise RowError(None, f"unpacked, a row has more than {MAX_LINE:,} bytes, which is the limit")
            yield from file.iter_batches(_BATCH)


def dataset_batches(dataset: Any) -> Iterator[Any]:
    yield from dataset.with_format("arrow").iter(_BATCH)


def batch_rows(batches: Iterable[Any]) -> Rows:
    """The rows of some Arrow tables."""
    return enumerate((row for batch in batches for row in batch.to_pylist()), 1)
