"""Summaries made elsewhere, and how they meet a corpus."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cofactbench.data.columns import listing, simple
from cofactbench.data.examples import (
    DOCUMENT_NAMES,
    ID_NAMES,
    REFERENCE_NAMES,
    Position,
    check_chosen_fields,
    document_of,
    id_of,
    name_key,
    printed_list,
    references_of,
    text_key,
    tidy,
)
from cofactbench.data.reader import DEFAULT_OPTIONS, ReadOptions, Record, read_records
from cofactbench.errors import CofactError
from cofactbench.records import Example

_OUTPUT_NAMES = (
    *("prediction", "predictions", "pred", "hypothesis", "hypotheses", "hypo", "hyp", "output", "outputs"),
    *("candidate", "decoded", "generated", "generation", "generated_summary", "generated_text", "summary_text"),
    *("predicted_summary", "system_summary", "model_summary", "system_output", "model_output"),
)
_SIMPLE_OUTPUT_NAMES = frozenset(map(simple, _OUTPUT_NAMES))
OUTPUT_FIELDS = {
    "id": ID_NAMES,
    "summary": (*_OUTPUT_NAMES, "summaries"),
    "document": DOCUMENT_NAMES,
    "reference": REFERENCE_NAMES,
    "system": ("model", "system_name", "model_name"),
}

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Output:
    """A summary to score, with whatever else its file gives."""

    id: str | None
    summary: str
    document: str | None = None
    reference: str | None = None
    other_references: tuple[str, ...] = ()
    system: str | None = None


def read_outputs(path: str | Path, options: ReadOptions = DEFAULT_OPTIONS) -> list[Output]:
    """A file to score. Plain text has one summary on each line, and a blank line is an empty summary."""
    check_chosen_fields(options)
    outputs = []
    rows: dict[tuple[str | None, str], int] = {}
    spellings: dict[str, str] = {}
    for record in read_records(path, OUTPUT_FIELDS, options, required=["summary"], bare="summary"):
        if "system" in options.columns and "system" not in record.values:  # or its systems would be pooled
            raise record.error(f"--column system={options.columns['system']} names none of its columns")
        name, system = id_of(record), _system_of(record, spellings)
        if name is not None:
            if (system, name) in rows:
                raise record.error(f"the id {listing([name])} is repeated from row {rows[system, name]}")
            rows[system, name] = record.row
        outputs.append(Output(name, summary_of(record, options), document_of(record), *references_of(record), system))
    return outputs


def _system_of(record: Record, spellings: dict[str, str]) -> str | None:
    """Two spellings could be one system, which would be split, or two, which would be pooled."""
    system = tidy(record.text("system") or "")
    if (first := spellings.setdefault(name_key(system), system)) != system:
        raise record.error(
            f"the system {listing([system])} is {listing([first])} in an earlier row. "
            "Spell one system alike throughout, and give two systems names that differ in more than that"
        )
    return system or None


def summary_of(record: Record, options: ReadOptions) -> str:
    """The text to score. A row in which two columns could hold it is refused."""
    rivals = [name for name in record.extra if simple(name) in _SIMPLE_OUTPUT_NAMES]
    if rivals and "summary" not in options.columns:
        raise record.error(
            f"either 'summary' or {rivals[0]!r} could be the text to score, since corpora call their reference "
            f"'summary'. Use --column summary={rivals[0]} --column reference=summary, or --column summary=summary"
        )
    summary = record.text("summary") or ""
    texts = printed_list(summary) or [summary]
    if len(texts) > 1:
        raise record.error("the summary must be one text, and is a list")
    return tidy(texts[0])


def join_outputs(
    outputs: Sequence[Output], examples: Sequence[Example], path: str | Path
) -> tuple[list[tuple[Example, str]], int]:
    """One system's summaries beside their examples, in the examples' order, and how many examples have none.

    Outputs without ids are joined by position, so give the whole split and take any subset afterwards.
    """
    by_id = {output.id: output for output in outputs if output.id is not None}
    if not by_id:
        blank = [position for position, output in enumerate(outputs) if not output.summary]
        if blank == list(range(len(examples), len(outputs))):  # blank lines after the last summary, and only there
            outputs = outputs[: len(examples)]
        if len(outputs) != len(examples):
            raise CofactError(
                f"{path} has {len(outputs)} summaries and the corpus has {len(examples)} documents. "
                "Without ids they must match one for one, and a blank line counts as an empty summary."
            )
        pairs = list(zip(examples, outputs, strict=True))
    else:
        _check_ids(outputs, examples, path)
        pairs = [(example, by_id[example.id]) for example in examples if example.id in by_id]
    _check_documents(pairs, examples, path)
    return [(example, output.summary) for example, output in pairs], len(examples) - len(pairs)


def _check_ids(outputs: Sequence[Output], examples: Sequence[Example], path: str | Path) -> None:
    ids = [output.id for output in outputs if output.id is not None]
    if len(ids) < len(outputs):
        first = next(position for position, output in enumerate(outputs, 1) if output.id is None)
        raise CofactError(f"{path}: summary number {first} has no id, and others have one. Give each its id.")
    if repeated := [name for name, count in Counter(ids).items() if count > 1]:
        raise CofactError(f"{path}: the id {listing(repeated[:1])} is repeated.")
    known = {example.id for example in examples}
    strangers = [name for name in ids if name not in known]
    if len(strangers) == len(ids):
        raise CofactError(
            f"{path}: none of its ids ({listing(ids[:3])}) is in the corpus, whose ids are like "
            f"{listing(example.id for example in examples[:3])}. Check --data, --dataset and --split."
        )
    if "0" in strangers and all(example.id == str(position) for position, example in enumerate(examples, 1)):
        raise CofactError(
            f"{path}: its ids count from 0 and the corpus's from 1, so each summary would meet the wrong document. "
            "Give both the same ids, or remove these to join by position."
        )
    last = examples[-1].id
    if isinstance(last, Position) and last not in ids and not all(output.document for output in outputs):
        raise CofactError(
            f"{path}: its ids could count from 0 or from 1, and the corpus has none of its own to settle that. "
            "Give the corpus a column id, or give these summaries their documents."
        )
    if strangers:
        note = "%s: %d of its %d ids are not in the corpus, and are left out: %s."
        logger.warning(note, path, len(strangers), len(ids), listing(strangers, 5))


def _check_documents(pairs: Sequence[tuple[Example, Output]], examples: Sequence[Example], path: str | Path) -> None:
    """Where outputs bring their documents, those show a wrong join."""
    differing = [
        (example, key)
        for example, output in pairs
        if output.document and output.document != example.document
        if (key := text_key(output.document)) != text_key(example.document)
    ]
    if not differing:
        return
    owners = {text_key(example.document): example.id for example in examples}
    for example, key in differing:
        if key in owners:
            raise CofactError(
                f"{path}: the summary joined to example {listing([example.id])} was written for the document of "
                f"example {listing([owners[key]])}. Give the file the corpus's ids."
            )
    logger.warning("%s: %d of its documents differ from the corpus's, which are used.", path, len(differing))
