"""The rows of a table: a system on a corpus, or summaries that were made elsewhere."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from cofactbench import registry
from cofactbench.backbone_system import BACKBONE_FLAG
from cofactbench.corpus import Corpus
from cofactbench.data import Output, join_outputs, read_outputs, subset
from cofactbench.data.paths import stem_of
from cofactbench.errors import CofactError
from cofactbench.hub import short_name
from cofactbench.options import Options
from cofactbench.overrides import build_settings
from cofactbench.records import Example, Summary
from cofactbench.runner.identity import metric_identity, revisions, signature
from cofactbench.runner.parts import PlacedPart
from cofactbench.settings import leaves
from cofactbench.store import digest
from cofactbench.systems import System
from cofactbench.task import Task


@dataclass
class SystemRow:
    name: str
    system: System[Any]
    title: str = ""
    changed: Sequence[str] = ()
    """The settings that the user gave."""

    @property
    def dataset(self) -> str:
        return self.system.task.dataset

    @property
    def examples(self) -> list[Example]:
        return self.system.task.corpus.examples

    @cached_property
    def parts(self) -> list[PlacedPart]:
        return [PlacedPart(self.system, part) for part in self.system.parts()]

    @cached_property
    def identity(self) -> tuple[str, str]:
        """The key and the signature. A built-in system's nested settings reach the key through its parts."""
        system, context, models = self.system, self.system.context, self.system.models()
        weights = revisions(system.name, {key: name for key, name in models.items() if "." not in key}, context)
        settings = {key: value for key, _, value in leaves(system.settings) if value is not None}
        values = {"v": system.version} | {key: value for key, value in settings.items() if "." not in key}
        extras = {"code": registry.code_hash("system", system.name), "dtype": context.dtype_name if models else ""}
        values |= {key: value for key, value in extras.items() if value}
        metrics = [metric_identity(system.task.metric(name), context)[0] for name in system.consulted()]
        parts = {placed.part.name: placed.key for placed in self.parts}
        reach = self._within_reach(settings) if extras["code"] else None
        key = digest("summary", system.name, values | weights, parts, metrics, reach)

        shown = {
            key.removeprefix("--"): f"{short_name(models[key])}@{revision[:7]}" for key, revision in weights.items()
        }
        trained = {key: settings[key] for key in self.changed if "." in key and key in settings}
        trained |= {key: short_name(models[key]) for key in trained.keys() & models.keys()}
        if any(placed.given for placed in self.parts):
            trained = {"trained": digest(parts)[:7]}
        elif parts:
            if not all(placed.part.held_out for placed in self.parts):
                trained["training_examples"] = system.task.corpus.train_size
            trained["seed"] = system.task.seed
            trained["trained"] = digest(parts)[:7]
        return key, signature(system.name, {"v": system.version} | shown | values | shown | trained)

    def _within_reach(self, settings: Mapping[str, Any]) -> list[Any]:
        """What else a plugin may read, which we cannot know that it leaves alone."""
        system, task, training = self.system, self.system.task, None
        if not self.parts and task.corpus.has("train"):
            with suppress(CofactError):  # then it cannot read that either
                training = task.corpus.train_key
        weights = revisions(system.name, system.models(), system.context)
        return [{**settings, **weights}, task.seed, task.dataset, task.models, training]

    def keys(self, examples: Sequence[Example]) -> list[str]:
        return [digest(self.identity[0], e.document, e.reference) for e in map(self._as_shown, examples)]

    def summaries(self, examples: Sequence[Example]) -> list[Summary]:
        """Each example's summary. Parts are trained, and summaries made, only where the store lacks them."""
        context, keys = self.system.context, self.keys(examples)
        if missing := context.missing(keys):
            for placed in self.parts:
                placed.ensure()
            todo = [(key, self._as_shown(e)) for key, e in zip(keys, examples, strict=True) if key in missing]
            work = dict(sorted(todo, key=lambda item: -len(item[1].document)))
            size = context.chunk_size_for(self.system.models())
            context.fill(f"Summarizing with {self.name}", work, self._summarize, size)
        stored = context.store.get(keys)
        return [Summary(text, tuple(flags), details) for text, flags, details in (stored[key] for key in keys)]

    def notes(self) -> list[str]:
        reports = [placed.manifest["report"] for placed in self.parts if placed.ready]
        notes = [report["warning"] for report in reports if "warning" in report]
        if self.parts and not self.parts[0].given and (count := self.system.task.corpus.trained_on):
            notes.append(f"{count:,} of the articles are among those that it was trained on.")
        return notes

    @property
    def backbone(self) -> str | None:
        return self.system.models().get(BACKBONE_FLAG)

    def _as_shown(self, example: Example) -> Example:
        return example if self.system.needs_reference else Example(example.id, example.document)

    def _summarize(self, examples: list[Example]) -> list[Any]:
        return [(s.text, s.flags, dict(s.details)) for s in checked_summaries(self.system, examples)]


def checked_summaries(system: System[Any], examples: list[Example]) -> list[Summary]:
    """What a system returns, as one `Summary` per example."""
    returned = system.summarize(examples)
    if isinstance(returned, str) or not hasattr(returned, "__iter__"):
        raise CofactError(f"The system {system.name!r} returned a {type(returned).__name__}, not a list of summaries.")
    summaries = [item if isinstance(item, Summary) else Summary(item) for item in returned]
    if len(summaries) != len(examples) or not all(isinstance(summary.text, str) for summary in summaries):
        texts = sum(isinstance(summary.text, str) for summary in summaries)
        raise CofactError(f"The system {system.name!r} returned {texts} texts for {len(examples)} examples.")
    return summaries


def system_row(system: str, task: Task, settings: Mapping[str, Any], name: str | None = None) -> SystemRow:
    """A registered system under the dataset's defaults and then `settings`."""
    cls: type[System[Any]] = registry.find("system", system)
    built = cls(build_settings(system, cls.settings_type, cls.defaults(task) | dict(settings)), task)
    return SystemRow(name or cls.name, built, name or cls.title, tuple(settings))


@dataclass
class GivenRow:
    """Summaries from a file or from Python."""

    name: str
    dataset: str
    examples: list[Example]
    texts: list[str]
    remarks: list[str] = field(default_factory=list)
    title: str = ""

    def notes(self) -> list[str]:
        return self.remarks


Row: TypeAlias = SystemRow | GivenRow


def given_rows(path: Path, name: str | None, corpus: Corpus | None, options: Options) -> list[GivenRow]:
    """A file's systems. With a corpus they are joined to it; without, the file brings its own documents."""
    by_system: dict[str | None, list[Output]] = {}
    for output in read_outputs(path, options.reading):
        by_system.setdefault(output.system, []).append(output)
    if not by_system:
        raise CofactError(f"{path} has no summaries.")
    if name and len(by_system) > 1:
        raise CofactError(f"{path} holds {len(by_system)} systems, and {name}= names one. `score` takes such a file.")
    return [
        given_row(name or system or stem_of(path), outputs, corpus, options, path)
        for system, outputs in by_system.items()
    ]


def given_row(
    name: str, outputs: Sequence[Output], corpus: Corpus | None, options: Options, origin: Path | str
) -> GivenRow:
    if corpus is None:
        if missing := [place for place, output in enumerate(outputs, 1) if output.document is None]:
            raise CofactError(
                f"{origin}: summary number {missing[0]} has no 'document'. "
                "Add that field, or name the corpus with --dataset or --data."
            )
        pairs = [
            (Example(o.id or str(place), o.document or "", o.reference, o.other_references), o.summary)
            for place, o in enumerate(outputs, 1)
        ]
        if len({example.id for example, _ in pairs}) < len(pairs):
            raise CofactError(f"{origin}: an id is repeated, or some summaries have an id and others none.")
        wanted = subset([example for example, _ in pairs], options.limit)
    else:
        pairs, _ = join_outputs(outputs, corpus.split(options.split), origin)
        wanted = corpus.examples
    texts = {example.id: text for example, text in pairs}
    examples = [example for example in wanted if example.id in texts]
    if not examples:
        raise CofactError(f"{origin} has a summary for none of the {len(wanted)} examples that --limit chose.")
    absent = len(wanted) - len(examples)
    remarks = [f"{name} has no summary for {absent:,} of the {len(wanted):,} examples."] if absent else []
    dataset = corpus.dataset.name if corpus else "own"
    return GivenRow(name, dataset, examples, [texts[example.id] for example in examples], remarks)
