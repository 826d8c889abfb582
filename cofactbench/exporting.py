"""Exports: one JSON file from which anyone can rebuild the tables, with no model and no store."""

import gzip
import json
import re
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import from_json

from cofactbench.data import write_atomic
from cofactbench.data.limits import MAX_WHOLE
from cofactbench.data.paths import expanded
from cofactbench.errors import CofactError
from cofactbench.garbage import without_cycles
from cofactbench.results import Results, Text
from cofactbench.scrubbing import Scrubber
from cofactbench.study_results import StudyResults
from cofactbench.views import View
from cofactbench_reports import MetricInfo, SystemInfo

FORMAT = "cofactbench-export"
FORMAT_VERSION = 1
_CAUSE = re.compile(r"(?<= failed): .*", re.DOTALL)  # an exception's message may quote anything
# The group is half a character, which no frame can hold. It is read as the sign that tables show for one.
_ESCAPE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2}))", re.IGNORECASE)


@without_cycles()
def export(
    results: Results | StudyResults, output: str | PathLike[str], text: bool = True, articles: bool = False
) -> Path:
    """Write scores, settings and versions, with the summaries and evidence unless `text` is false.

    `articles` adds the documents and references. A name that ends in `.gz` is compressed.
    """
    if articles and not text:
        raise CofactError("--articles and --no-text contradict each other.")
    study, path = StudyResults.of(results), expanded(output)
    level: Text = "articles" if articles else "summaries" if text else "none"
    if articles and study.first.text != "articles":
        raise CofactError("The export that was read holds no articles.")
    level = "none" if study.first.text == "none" else level
    runs = {name: _description(run.record) for name, run in study.runs.items()}
    content = study.record | {"runs": runs}
    scrub, quoted = Scrubber(content), dict[str, list[str | None]]()
    content = scrub(content)
    for run, described in zip(study.runs.values(), content["runs"].values(), strict=True):
        items = run.items(documents=articles)
        for row, target in zip(run.record["rows"], described["rows"], strict=True):
            target |= {"ids": row["ids"], "examples": row.get("examples", [])}
            target["scores"] = {scrub(m): {k: c[k] for k in ("values", "flags")} for m, c in row["scores"].items()}
            if level != "none":
                _add_texts(target, [next(items) for _ in row["ids"]], list(row["scores"]), quoted)
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "text": level}
    try:
        data = json.dumps(header | content | {"articles": quoted}, separators=(",", ":"), allow_nan=False) + "\n"
    except ValueError:  # such as 1e999, in an export that was read
        raise CofactError("The results hold a number that is not finite, and cannot be exported.") from None
    if len(data) > MAX_WHOLE:
        raise CofactError(f"The export would be over the limit of {MAX_WHOLE:,} characters. Use --no-text or --only.")
    write_atomic(path, gzip.compress(data.encode(), 6, mtime=0) if path.suffix.lower() == ".gz" else data)
    return path


@without_cycles()
def read_export(file: str | PathLike[str]) -> StudyResults:
    """The run or study in an export. It is only data: nothing in it is run or loaded."""
    path = expanded(file)
    content = _json(path)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise CofactError(f"{file} is not an export. `cofactbench export` writes one.")
    if (version := content.get("format_version")) != FORMAT_VERSION:
        raise CofactError(
            f"{file} has format {version!r}, and this release reads {FORMAT_VERSION}. Upgrade cofactbench."
        )
    try:
        found = _Export.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        place, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
        raise CofactError(f"{file} is damaged{f' at {place}' * bool(place)}: {cause}.") from None
    runs = {name: _Exported(run.model_dump(), path, 0, found.text, found.articles) for name, run in found.runs.items()}
    return StudyResults(found.title, found.parts, runs, found.name, found.skipped)


def _description(record: Mapping[str, Any]) -> dict[str, Any]:
    """A run without its examples, and without the keys of a store that the reader lacks."""
    return {
        **{key: record[key] for key in ("caption", "avg", "baseline", "systems")},
        **{key: [_CAUSE.sub(".", note) for note in record.get(key, ())] for key in ("notes", "failures")},
        "versions": record.get("versions", {}),
        "metrics": [{key: metric[key] for key in ("info", "signature")} for metric in record["metrics"]],
        "rows": [
            {key: row[key] for key in ("dataset", "system", "seed")} | {"settings": row.get("settings", {})}
            for row in record["rows"]
        ],
    }


def _add_texts(row: dict[str, Any], items: list[dict[str, Any]], metrics: list[str], articles: dict[str, Any]) -> None:
    row |= {"summaries": [item["summary"] for item in items], "details": [item["details"] for item in items]}
    for metric, column in zip(metrics, row["scores"].values(), strict=True):
        column["evidence"] = [item["evidence"].get(metric) for item in items]
    for key, item in zip(row["examples"], items, strict=True):
        if "document" in item:
            articles[key] = [item["document"], item["reference"]]


def _json(path: Path) -> Any:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as stream:
            text = stream.read(MAX_WHOLE + 1)
        if len(text) > MAX_WHOLE:
            raise CofactError(f"{path} is over the limit of {MAX_WHOLE:,} characters.")
        text = _ESCAPE.sub(lambda match: "\ufffd" if match[1] else match[0], text)
        return from_json(text, allow_inf_nan=False)  # unlike `json`, it refuses nesting long before the stack is full
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise CofactError(f"Cannot read {path} as an export: {getattr(error, 'strerror', None) or error}.") from error


@dataclass(frozen=True, repr=False)
class _Exported(Results):
    level: Text = "none"
    articles: Mapping[str, tuple[str, str | None]] = field(default_factory=dict)

    @property
    def text(self) -> Text:
        return self.level

    def items(self, documents: bool = False) -> Iterator[dict[str, Any]]:
        for row in self.record["rows"]:
            for place, id in enumerate(row["ids"]):
                item = {"id": id, **{key: row[key] for key in ("system", "dataset", "seed")}}
                if documents:
                    document, reference = self.articles.get(row["examples"][place], ("(Not in the export.)", None))
                    item |= {"document": document, "reference": reference}
                columns = row["scores"].items()
                yield item | {
                    "summary": row["summaries"][place] if row["summaries"] else None,
                    "scores": {name: column["values"][place] for name, column in columns},
                    "flags": {name: c["flags"][place].split(",") for name, c in columns if c["flags"][place]},
                    "evidence": {n: e for n, c in columns if c["evidence"] and (e := c["evidence"][place]) is not None},
                    "details": row["details"][place] if row["details"] else {},
                }


_Number: TypeAlias = Annotated[float, Field(ge=-1e150, le=1e150)]  # statistics square it


class _Shape(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Column(_Shape):
    values: list[_Number | None]
    flags: list[str]
    evidence: list[Any] = []


class _Row(_Shape):
    dataset: str
    system: str
    seed: int | None
    settings: dict[str, Any]
    ids: list[str]
    examples: list[str]
    scores: dict[str, _Column]
    summaries: list[str] = []
    details: list[dict[str, Any]] = []

    @model_validator(mode="after")
    def _one_of_each_per_id(self) -> Self:
        lists: list[list[Any]] = [self.examples, self.summaries or self.ids, self.details or self.ids]
        lists += [each for c in self.scores.values() for each in (c.values, c.flags, c.evidence or self.ids)]
        if any(len(each) != len(self.ids) for each in lists):
            raise ValueError("its lists differ in length")
        return self


class _Metric(_Shape):
    info: MetricInfo
    signature: str


class _Run(_Shape):
    caption: str
    notes: list[str]
    failures: list[str]
    avg: list[str]
    baseline: str | None
    versions: dict[str, str]
    metrics: list[_Metric]
    systems: list[SystemInfo]
    rows: list[_Row]


class _Export(_Shape):
    text: Literal["none", "summaries", "articles"]
    title: str
    name: str = ""
    skipped: list[str] = []
    parts: dict[str, View]
    runs: dict[str, _Run]
    articles: dict[str, tuple[str, str | None]]

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not self.parts or any(view.run not in self.runs for view in self.parts.values()):
            raise ValueError("a table has no run")
        if self.text != "none" and any(row.ids and not row.summaries for r in self.runs.values() for row in r.rows):
            raise ValueError("a row has no summaries")
        return self
