"""One HTML file with the tables, the figures and a browser of the examples.

The page opens quickly at any size: scores are one binary array, and texts are packed in small compressed chunks, of
which it unpacks only the one on show.
"""

import base64
import json
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from typing import Any, TypeAlias

import numpy as np

from cofactbench_reports.figures import Figure
from cofactbench_reports.highlights import Text, highlights
from cofactbench_reports.info import STAND_IN, MetricInfo, Metrics, SystemInfo, Systems
from cofactbench_reports.names import heading
from cofactbench_reports.pages import page
from cofactbench_reports.table import Table

Record: TypeAlias = Mapping[str, Any]
Example: TypeAlias = dict[str, Record]
Texts: TypeAlias = Callable[[list[tuple[str, str]]], Iterable[Record]]
"""Gives the whole records of some datasets and ids."""

_CHUNK = 16  # examples
_READ_AT_ONCE = 16 * _CHUNK


def html_report(
    parts: Mapping[str, Table | Figure],
    records: Iterable[Record] = (),
    metrics: Iterable[MetricInfo] = (),
    systems: Iterable[SystemInfo] = (),
    title: str = "Results",
    *,
    text_megabytes: float = 100,
    texts: Texts | None = None,
) -> str:
    """The page, to be saved as UTF-8.

    A record has `dataset, id, system, document, summary, scores` and may have `reference, evidence, details`. Every
    example's scores are included; texts are until they fill `text_megabytes`, and the page says how many that was.
    With `texts`, `records` need only `dataset, id, system, scores`, and the rest is asked for as the page fills.
    """
    infos, named = Metrics(metrics), Systems(systems)
    examples = by_example(records)
    system_names = list(dict.fromkeys(system for example in examples.values() for system in example))
    metric_names = list(dict.fromkeys(m for e in examples.values() for record in e.values() for m in record["scores"]))
    chunks, marked = _chunks(_in_chunks(examples, texts), system_names, text_megabytes * 1e6)
    index = {
        "examples": list(examples),
        "systems": [named[name].heading + "†" * (named[name].label == STAND_IN) for name in system_names],
        "metrics": [
            {"name": name, "title": infos[name].heading, "scale": infos[name].scale, "marks": name in marked}
            for name in dict.fromkeys([*metric_names, *sorted(marked)])
        ],
        "scored": len(metric_names),
        "chunk": _CHUNK,
        "withText": min(len(chunks) * _CHUNK, len(examples)),
    }
    return page(
        "report.html",
        title=title,
        parts=[(heading(name), p, _base64(p.png) if isinstance(p, Figure) else None) for name, p in parts.items()],
        index=index,
        scores=_base64(_score_array(list(examples.values()), system_names, metric_names).tobytes()),
        chunks=chunks,
    )


def by_example(records: Iterable[Record]) -> dict[tuple[str, str], Example]:
    """Datasets take turns, so that each has its share of a limited space. Of several seeds, the first is shown."""
    datasets: dict[str, dict[tuple[str, str], Example]] = {}
    for record in records:
        examples = datasets.setdefault(record["dataset"], {})
        examples.setdefault((record["dataset"], str(record["id"])), {}).setdefault(record["system"], record)
    return dict(filter(None, chain.from_iterable(zip_longest(*(found.items() for found in datasets.values())))))


def _score_array(examples: Sequence[Example], systems: Sequence[str], metrics: Sequence[str]) -> np.ndarray[Any, Any]:
    """[examples, systems, metrics], little-endian float32, NaN where there is none."""
    array = np.full((len(examples), len(systems), len(metrics)), np.nan, "<f4")
    for row, example in zip(array, examples, strict=True):
        found: list[Record] = [example[system]["scores"] if system in example else {} for system in systems]
        row[:] = np.array([[scores.get(metric) for metric in metrics] for scores in found], dtype=float)
    return array


def _in_chunks(examples: Mapping[tuple[str, str], Example], texts: Texts | None) -> Iterator[list[Example]]:
    keys = list(examples)
    for start in range(0, len(keys), _READ_AT_ONCE):
        batch = keys[start : start + _READ_AT_ONCE]
        whole = by_example(texts(batch)) if texts else examples
        yield from ([whole[key] for key in batch[first : first + _CHUNK]] for first in range(0, len(batch), _CHUNK))


def _chunks(groups: Iterable[Sequence[Example]], systems: Sequence[str], room: float) -> tuple[list[str], set[str]]:
    """The packed texts, and the metrics whose evidence marks any of them."""
    chunks: list[str] = []
    marked: set[str] = set()
    for examples in groups:
        shown = [_shown(example, systems) for example in examples]
        chunk = _base64(zlib.compress(_json(shown).encode(), level=4))
        if (room := room - len(chunk)) < 0:
            break
        chunks.append(chunk)
        marked.update(metric for example in shown for output in example["outputs"] for metric in output["marks"])
    return chunks, marked


def _shown(example: Example, systems: Sequence[str]) -> dict[str, Any]:
    """Each distinct article once: systems from different files may have been given different ones."""
    documents = {text: Text(text) for text in dict.fromkeys(record["document"] for record in example.values())}
    outputs = []
    for number, system in enumerate(systems):
        if record := example.get(system):
            evidence, summary = record.get("evidence") or {}, Text(record["summary"])
            marks = {m: highlights(m, found, summary, documents[record["document"]]) for m, found in evidence.items()}
            outputs.append(
                {"system": number, "document": list(documents).index(record["document"]), "summary": record["summary"]}
                | {"evidence": evidence, "details": record.get("details") or {}}
                | {"marks": {metric: spans for metric, spans in marks.items() if any(spans)}}
            )
    reference = next(filter(None, (record.get("reference") for record in example.values())), None)
    return {"documents": list(documents), "reference": reference, "outputs": outputs}


def _json(value: Any) -> str:
    """Strict JSON, which is all that a browser parses: NaN and infinity become null."""
    try:
        return json.dumps(value, separators=(",", ":"), allow_nan=False)
    except ValueError:
        return _json(json.loads(json.dumps(value), parse_constant=lambda _: None))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
