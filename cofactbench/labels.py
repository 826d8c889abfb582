"""Files of summaries that people have judged."""

import json
import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from cofactbench.data import OUTPUT_FIELDS, ReadOptions, Record, read_records, text_key
from cofactbench.data.examples import document_of, id_of, name_key, references_of
from cofactbench.data.outputs import summary_of
from cofactbench.data.reader import DEFAULT_OPTIONS
from cofactbench.errors import CofactError, unknown
from cofactbench.records import Sample

_FIELDS = {
    **OUTPUT_FIELDS,
    "summary": (*OUTPUT_FIELDS["summary"], "claim"),
    "label": ("labels", "human_label"),
    "score": ("human_score", "consistency"),
    "split": ("cut",),
    "dataset": (),
    "pair_with": (),
    "published_scores": (),
}
_VERDICTS = {
    **dict.fromkeys(("true", "yes", "consistent", "faithful", "factual", "correct", "supported"), 1),
    **dict.fromkeys(("false", "no", "inconsistent", "unfaithful", "incorrect", "unsupported"), 0),
}
_SPLITS = {"val": "validation", "valid": "validation", "dev": "validation", "training": "train", "testing": "test"}
_ABSENT = ("", "na", "n/a", "nan", "null")
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?!\d{3}$)")  # 1,234 could be a thousand, and is refused

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Judged:
    """A summary with people's verdict: a `label` (1 = consistent), a `score` (higher is better), or both."""

    sample: Sample
    label: int | None = None
    score: float | None = None
    system: str = ""
    dataset: str = ""
    split: str = ""
    pair_with: str = ""
    """The id of the summary that this one is a minimal edit of."""
    published: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def article(self) -> str:
        """What the summaries of one document share."""
        return text_key(self.sample.document).hex()


def read_labels(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> list[Judged]:
    """A file of human labels. A row whose id is missing or shared, as a document's id is, gets a distinct one."""
    for name in options.columns:
        if name not in _FIELDS:
            raise unknown("--column field", name, _FIELDS)
    records = list(read_records(path, _FIELDS, options, required=["document", "summary"]))
    for name, column in options.columns.items():
        if not any(name in record.values for record in records):
            raise CofactError(f"--column {name}={column} names no column of {path}.")
    ids = Counter(map(id_of, records))
    rows, spellings = [], dict[tuple[str, str], str]()
    for record in records:
        row = _judged(record, options, spellings)
        if row.pair_with and ids[row.pair_with] != 1:
            raise record.error(f"pair_with names the id {row.pair_with!r}, which {ids[row.pair_with]} rows have")
        if not row.sample.id or ids[row.sample.id] > 1:
            row = replace(row, sample=replace(row.sample, id=f"{row.sample.id}#{record.row}"))
        rows.append(row)
    by_id = {row.sample.id: row for row in rows}
    for record, row in zip(records, rows, strict=True):
        other = by_id.get(row.pair_with, row)
        if (other.article, other.dataset, other.split) != (row.article, row.dataset, row.split):
            raise record.error(f"pair_with names {row.pair_with!r}, which has another document, dataset or split")
    return rows


def choose_rows(
    rows: Sequence[Judged], split: str, limit: int | None, name: str
) -> Iterator[tuple[str, list[Judged], list[Judged]]]:
    """Each dataset's name, its rows to evaluate, and the validation rows of other documents, which set a threshold.

    `split` may be `all`. Rows that name no split are test rows.
    """
    split = _split_name(split)
    chosen = [row for row in rows if split in ("all", row.split or "test")]
    if not chosen:
        present = ", ".join([*sorted({row.split or "test" for row in rows}), "all"])
        raise CofactError(f"{name} has no rows in the split {split!r}. Choose with --split from: {present}.")
    if left := Counter(row.split or "test" for row in rows if split not in ("all", row.split or "test")):
        counts = ", ".join(f"{count:,} of {other!r}" for other, count in left.items())
        logger.warning("%s: evaluating the %s rows of the split %r, and not the %s.", name, len(chosen), split, counts)
    articles, several = {row.article for row in chosen}, len({row.dataset for row in rows}) > 1
    others = [r for r in rows if r.split == "validation" and r.label is not None and r.article not in articles]
    for dataset in dict.fromkeys(row.dataset for row in chosen):
        tested, tuning = ([row for row in part if row.dataset == dataset] for part in (chosen, others))
        title = f"{name}/{dataset}" if several and dataset else name
        yield title, whole_documents(tested, limit), whole_documents(tuning, limit)


def whole_documents(rows: Sequence[Judged], limit: int | None) -> list[Judged]:
    """All rows of the first documents by hash: as many documents as fit in `limit` rows, and at least one."""
    if limit is None:
        return list(rows)
    if limit < 1:
        raise CofactError(f"A limit must be 1 or more, and got {limit}.")
    sizes = dict(sorted(Counter(row.article for row in rows).items()))
    fitting = sum(total <= limit for total in accumulate(sizes.values()))
    kept = set(list(sizes)[: max(fitting, 1)])
    return [row for row in rows if row.article in kept]


def _judged(record: Record, options: ReadOptions, spellings: dict[tuple[str, str], str]) -> Judged:
    def text(name: str) -> str:
        return (record.text(name) or "").strip()

    def as_first_spelled(name: str) -> str:
        return spellings.setdefault((name, name_key(text(name))), text(name))

    label, score = _label(record, text("label")), _number(record, "the score", text("score"))
    if label is None and score is None:
        raise record.error("there is neither a label nor a score. Name the column with --column label=NAME")
    sample = Sample(id_of(record) or "", document_of(record) or "", summary_of(record, options), *references_of(record))
    system, dataset, split = as_first_spelled("system"), as_first_spelled("dataset"), _split_name(text("split"))
    return Judged(sample, label, score, system, dataset, split, text("pair_with"), _published(record))


def _split_name(text: str) -> str:
    return "" if (name := name_key(text)) in _ABSENT else _SPLITS.get(name, name)


def _label(record: Record, text: str) -> int | None:
    verdicts = _VERDICTS | {"1": 1, "1.0": 1, "0": 0, "0.0": 0} | dict.fromkeys(_ABSENT)
    if text.lower() not in verdicts:
        raise record.error(
            f"the label must be 1 (consistent) or 0, and is {text[:40]!r}. Ratings go in a column named score"
        )
    return verdicts[text.lower()]


def _number(record: Record, name: str, value: object) -> float | None:
    if value is None or str(value).lower() in _ABSENT:
        return None
    try:
        number = float(_DECIMAL_COMMA.sub(".", str(value)))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise record.error(f"{name} must be a number such as 4.5, or empty, and is {str(value)[:40]!r}")
    return number


def _published(record: Record) -> dict[str, float]:
    scores = record.values.get("published_scores") or {}
    try:
        items = (json.loads(scores) if isinstance(scores, str) else scores).items()
    except (ValueError, AttributeError, RecursionError):
        raise record.error('published_scores must be a JSON object, such as {"QAGS": 0.5}') from None
    numbers = {name: _number(record, f"the published {name}", value) for name, value in items}
    return {name: number for name, number in numbers.items() if number is not None}
