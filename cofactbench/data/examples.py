"""Corpora: documents with their references."""

import ast
import hashlib
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

from cofactbench.data.columns import listing, simple
from cofactbench.data.limits import MAX_TEXT, TOO_LONG
from cofactbench.data.paths import expanded
from cofactbench.data.reader import DEFAULT_OPTIONS, ReadOptions, Record, read_lines, read_records
from cofactbench.errors import CofactError, unknown
from cofactbench.records import Example

ID_NAMES = ("doc_id", "document_id", "article_id", "example_id", "sample_id", "bbcid", "guid", "uid")
DOCUMENT_NAMES = (
    *("documents", "doc", "article", "articles", "source", "src", "text", "input", "body", "content", "story"),
    *("dialogue", "source_text", "article_text", "input_text", "source_document"),
)
REFERENCE_NAMES = (
    *("references", "ref", "refs", "highlights", "target", "targets", "tgt", "gold", "abstract", "ground_truth"),
    *("reference_summary", "reference_summaries", "gold_summary", "target_text"),
)
CORPUS_FIELDS = {"id": ID_NAMES, "document": DOCUMENT_NAMES, "reference": (*REFERENCE_NAMES, "summary", "summaries")}
ALIGNED = {".source": ".target", ".src": ".tgt"}  # line-aligned documents, and their references

_NUMBERED_REFERENCE = re.compile(r"ref(?:erence)?\d+")
_LITERAL = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_PRINTED_LIST = re.compile(rf"\[\s*+(?:{_LITERAL}\s*+,?\s*+)*+\]")


class Position(str):
    """The id of an example that had none, which another file's ids may only seem to match."""


def read_examples(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> list[Example]:
    """A corpus file, where `summary` is the reference. An example without an id gets its position, from 1."""
    return to_examples(corpus_records(Path(path), options))


def corpus_records(path: Path, options: ReadOptions) -> Iterable[Record]:
    check_chosen_fields(options)
    suffix = path.suffix.lower()
    if suffix in ALIGNED:
        return _aligned_records(path, options)
    records = read_records(
        path, CORPUS_FIELDS, options, required=["document"], bare="document" if suffix == ".txt" else None
    )
    return _without_blank_end(list(records)) if suffix == ".txt" else records


def references_file(path: Path) -> Path | None:
    """The references beside a file of line-aligned documents, if it is one and has them."""
    if (suffix := ALIGNED.get(path.suffix.lower())) is None:
        return None
    target = path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix)
    return target if expanded(target).exists() else None


def _aligned_records(path: Path, options: ReadOptions) -> Iterable[Record]:
    documents = list(read_lines(path, "document", options))
    if (target := references_file(path)) is None:
        return _without_blank_end(documents)
    references = list(read_lines(target, "reference", options))
    count = max(len(_without_blank_end(documents)), len(_without_blank_end(references)))
    if count > min(len(documents), len(references)):
        raise CofactError(
            f"{path} has {len(documents)} lines and {target} has {len(references)}. They must match line for line."
        )
    pairs = zip(documents[:count], references[:count], strict=True)
    return (replace(document, values={**document.values, **reference.values}) for document, reference in pairs)


def check_chosen_fields(options: ReadOptions) -> None:
    known = (*CORPUS_FIELDS, "summary", "system")
    for name in options.columns:
        if name not in known:
            raise unknown("--column field", name, known)


def _without_blank_end(lines: list[Record]) -> list[Record]:
    """Blank lines keep their place among documents, but those after the last one are no examples."""
    return lines[: max((count for count, line in enumerate(lines, 1) if any(line.values.values())), default=len(lines))]


def to_examples(records: Iterable[Record]) -> list[Example]:
    examples: list[Example] = []
    rows: dict[str, int] = {}
    for position, record in enumerate(records, 1):
        name = id_of(record) or Position(position)
        if name in rows:
            raise record.error(f"the id {listing([name])} is repeated from row {rows[name]}")
        rows[name] = record.row
        examples.append(Example(name, document_of(record) or "", *references_of(record)))
    return examples


def id_of(record: Record) -> str | None:
    return tidy(record.text("id") or "") or None


def document_of(record: Record) -> str | None:
    """The document, or None without such a column. A list holds its paragraphs or sentences."""
    if "document" not in record.values:
        return None
    document = tidy("\n".join(_texts(record, "document", record.values["document"])))
    if len(document) > MAX_TEXT:
        raise record.error(TOO_LONG)
    return document


def references_of(record: Record) -> tuple[str | None, tuple[str, ...]]:
    """The first reference and the others, from a list or from numbered columns. An empty one is none."""
    numbered = (value for name, value in record.extra.items() if _NUMBERED_REFERENCE.fullmatch(simple(name)))
    values = (record.values.get("reference"), *numbered)
    texts = [tidy(text) for value in values for text in _texts(record, "reference", value) if text.strip()]
    return texts[0] if texts else None, tuple(texts[1:])


def tidy(text: str) -> str:
    """The text without the white space and loose accents that depend on how it was saved, and change its tokens."""
    return normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ").strip()


def name_key(name: str) -> str:
    """The same for names that differ only as typing does: in letter case or width, spaces, or a final full stop."""
    return " ".join(normalize("NFKC", name).casefold().split()).removesuffix(".")


def _texts(record: Record, name: str, value: Any) -> Iterator[str]:
    for part in value if isinstance(value, list) else printed_list(value) or [value]:
        if isinstance(part, str):
            yield part
        elif part is not None:
            raise record.error(f"the {name} must be a text or a list of texts")


def printed_list(value: object) -> list[str] | None:
    """The texts of a list as JSON, Python or NumPy prints it, which is how a list lands in a spreadsheet's cell."""
    if not isinstance(value, str) or not _PRINTED_LIST.fullmatch(value):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # of unknown escapes, which stay as they are
            texts = [ast.literal_eval(literal) for literal in re.findall(_LITERAL, value)]
        # JSON escapes a character beyond the basic plane as two halves, which this joins.
        return [text.encode("utf-16", "surrogatepass").decode("utf-16") for text in texts] or [""]
    except (SyntaxError, ValueError):
        return None


def text_key(text: str) -> bytes:
    """A hash that is the same for texts that differ only in letter case, white space and loose accents."""
    plain = "".join(normalize("NFC", text).casefold().split())
    return hashlib.blake2b(plain.encode(errors="replace"), digest_size=16).digest()


def subset(examples: Sequence[Example], limit: int | None) -> list[Example]:
    """`limit` pseudo-random examples, in their given order.

    They are the first by a hash of the document, so the choice does not depend on a seed, the ids or the order of
    the file, and a smaller subset lies within a larger.
    """
    if limit is not None and limit < 1:
        raise CofactError(f"A limit must be 1 or more, and got {limit}.")
    if limit is None or limit >= len(examples):
        return list(examples)
    keys = [(text_key(example.document), example.reference or "", example.id) for example in examples]
    chosen = sorted(range(len(examples)), key=keys.__getitem__)[:limit]
    return [examples[index] for index in sorted(chosen)]


def without_overlap(train: Iterable[Example], held_out: Iterable[Example]) -> tuple[list[Example], int]:
    """The training examples whose article is not also held out, and how many were left out."""
    keys = {text_key(example.document) for example in held_out}
    train = list(train)
    kept = [example for example in train if text_key(example.document) not in keys]
    return kept, len(train) - len(kept)
