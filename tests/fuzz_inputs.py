"""Seeded inputs for the fuzzer: odd values, valid files in every format, and damage to either."""

import csv
import gzip
import io
import json
import re
import zipfile
from copy import deepcopy

import pyarrow as pa
from openpyxl import Workbook
from pyarrow import parquet

SIGNS = [*"\"'`,;|\t\n\r\\/=+-@#$%&~^_*<>[]{}().: \0\x1b\x85\xa0\xad\u2028\u202e\ufeff\u0301éßİﬁ²٣雨😀\ud800", "\r\n"]
WORDS = [
    *["null", "None", "N/A", "nan", "inf", "true", "007", "1e999", "1,5", "-1", "0", "a", "B", "tie", "test", "..."],
    *["1. ", "---", "{0}", "%s", "{{7*7}}", "</script>", "<b>", "&amp;", "[red]", r"\end{table}", "^^5c", "_x000D_"],
    *['["a", "b"]', r"['\N{x}']", r'["\ud800"]', '{"a": 1}', "=1+1", "~nobody-at-all", "The bridge closed."],
]
NUMBERS = [0, 1, -1, 2, 4, 7, 0.5, -0.0, 1e-320, 1e308, -1e308, 2**31, 2**63, 10**400, float("nan"), float("inf")]
_RAW = {f"nested {depth}": "[" * depth + "]" * depth for depth in (40, 190, 600, 5000)} | {"too large": "1e999"}


def text(rng):
    pieces = [rng.choice(rng.choice([SIGNS, WORDS, [chr(rng.randrange(0x110000))]])) for _ in range(rng.randrange(6))]
    if pieces and rng.random() < 0.03:  # long runs show what takes quadratic time
        pieces[0] *= rng.choice([40, 300, 5000, 60_000]) // len(pieces[0])
    return "".join(pieces)


def value(rng, words, depth=0):
    """Any JSON. `words` are those that mean something to the reader under test."""
    kind = rng.randrange(7 if depth < 3 else 5)
    if kind < 5:
        return rng.choice([[text(rng)], words, words, NUMBERS, [None, True, False, "", *_RAW]][kind])
    items = [value(rng, words, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 5 else {rng.choice([*words, text(rng)]): item for item in items}


def _places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ():
        yield tree, key
        yield from _places(tree[key])


def changed(rng, tree, words):
    """A copy of some JSON with a few values replaced, dropped, repeated, renamed or added."""
    tree = deepcopy(tree)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        if not (places := list(_places(tree))):
            break
        holder = rng.choice(list({id(holder): holder for holder, _ in places}.values()))  # a long list is one place
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        old, (other, other_key), how = holder[key], rng.choice(places), rng.randrange(8)
        if how == 0:
            del holder[key]
        elif how == 1:
            holder[key] = deepcopy(other[other_key])
        elif how < 4 and isinstance(holder, dict):
            holder[rng.choice([*words, text(rng)])] = holder.pop(key) if how == 2 else value(rng, words)
        elif how < 4:
            holder.insert(key, deepcopy(old))
        elif how < 7 and isinstance(old, str):
            holder[key] = rng.choice([text(rng), old + text(rng), old.upper(), rng.choice(words)])
        else:
            holder[key] = rng.choice(NUMBERS) if how < 7 and isinstance(old, int | float) else value(rng, words)
    return tree


def damaged(rng, data):
    """Bytes with a few stretches cut, repeated or overwritten."""
    for _ in range(rng.choice([1, 1, 2, 5])):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 1, 4, 30, len(data)])
        new = rng.choice([b"", rng.randbytes(1), encoded(rng.choice(SIGNS)), encoded(text(rng)), data[start:end] * 2])
        data = data[:start] + new + data[end:]
    return data


def encoded(text, encoding="utf-8"):
    """What Python's own JSON could not carry goes in only now."""
    for name, raw in _RAW.items():
        text = text.replace(f'"{name}"', raw)
    return text.encode(encoding, "surrogatepass" if encoding.startswith("utf") else "replace")


def toml(item):
    if isinstance(item, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}" for key, each in item.items()) + "}"
    if isinstance(item, list):
        return f"[{', '.join(map(toml, item))}]"
    return "1979-05-27" if item is None else repr(item) if type(item) is float else json.dumps(item, ensure_ascii=False)


def _grid(rows):
    rows = [row if isinstance(row, dict) else {"text": row} for row in rows]
    names = list(dict.fromkeys(name for row in rows for name in row))
    return [names, *([row.get(name) for name in names] for row in rows)]


def _columns(rows):
    return {name: cells for name, *cells in zip(*_grid(rows), strict=True)}


def _separated(rng, rows):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=rng.choice(",;\t|"), lineterminator=rng.choice(["\n", "\r\n", "\r"]))
    writer.writerows([[text(rng)]] * (rng.random() < 0.2) + _grid(rows))
    return stream.getvalue()


def _json(rng, rows):
    names, *data = _grid(rows)
    by_index = {name: dict(enumerate(cells)) for name, cells in _columns(rows).items()}
    shapes = [rows, {"data": rows}, dict(enumerate(rows)), _columns(rows), by_index, {"columns": names, "data": data}]
    shape = rng.choice(shapes)
    return json.dumps(
        changed(rng, shape, [*names, "data"]) if rng.random() < 0.3 else shape, indent=rng.choice([None, 1])
    )


def _json_lines(rng, rows):
    return "".join(json.dumps(row, ensure_ascii=rng.random() < 0.5) + "\n" for row in rows)


def _lines(rng, rows):
    return "".join(f"{rng.choice(cells or [''])}\n" for cells in _grid(rows)[1:])


def _plain(cell):
    """What a typed format can hold of any value."""
    return None if cell is None else re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", "", str(cell))


def _workbook(rng, rows):
    book, stream, repacked = Workbook(), io.BytesIO(), io.BytesIO()
    for cells in _grid(rows):
        book.active.append([cell if cell in NUMBERS[:-3] else _plain(cell) for cell in cells])
    book.save(stream)
    with zipfile.ZipFile(stream) as old, zipfile.ZipFile(repacked, "w") as new:
        victim = rng.choice([None, None, "xl/worksheets/sheet1.xml", rng.choice(old.namelist())])
        for name in old.namelist():  # damage within the archive gets past its checksums
            new.writestr(zipfile.ZipInfo(name), damaged(rng, old.read(name)) if name == victim else old.read(name))
    return repacked.getvalue()


def arrow_table(rng, rows):
    def array(cells):
        if rng.random() < 0.05:
            kind = rng.choice([pa.timestamp("ns"), pa.date64(), pa.duration("s"), pa.time64("us"), pa.float16()])
            return pa.array([rng.choice([0, 1, -(2**62), 2**62]) for _ in cells]).cast(kind, safe=False)
        try:
            return pa.array(cells, rng.choice([None] * 9 + [pa.binary()]))
        except (pa.ArrowException, ValueError, OverflowError, TypeError):
            return pa.array(map(_plain, cells), pa.string())

    return pa.table({_plain(name): array(cells) for name, cells in _columns(rows).items()})


def _parquet(rng, rows):
    try:
        parquet.write_table(arrow_table(rng, rows), stream := io.BytesIO(), compression=rng.choice(["none", "snappy"]))
    except pa.ArrowException:  # such as an object without keys
        return b"PAR1"
    return stream.getvalue()


_WRITERS = {
    **{".csv": _separated, ".tsv": _separated, ".json": _json, ".jsonl": _json_lines, ".txt": _lines},
    **{".source": _lines, ".xlsx": _workbook, ".parquet": _parquet},
}


def table_file(rng, rows, words):
    """The suffix, bytes and encoding of a file of these rows, with its values, its bytes or both gone wrong."""
    rows, suffix = changed(rng, rows, words) if rng.random() < 0.7 else rows, rng.choice(list(_WRITERS))
    data, encoding = _WRITERS[suffix](rng, rows), rng.choice(["utf-8"] * 12 + ["utf-8-sig", "utf-16", "cp1252"])
    if rng.random() < 0.05:
        data = "".join(rng.choice([*SIGNS, *words, text(rng)]) for _ in range(rng.randrange(30)))
    data = encoded(data, encoding) if isinstance(data, str) else data
    data = damaged(rng, data) if rng.random() < 0.4 else data
    if rng.random() < 0.05:
        suffix = rng.choice([*_WRITERS, "", ".CSV", ".out"])
    if rng.random() < 0.05:
        suffix, data = suffix + ".gz", rng.choice([packed := gzip.compress(data, mtime=0), damaged(rng, packed)])
    return suffix, data, encoding if rng.random() < 0.95 else rng.choice(["utf-32", "ascii", "idna", "hex", text(rng)])
