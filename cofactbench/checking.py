"""Trying a plugin before a long run: alignment, range, determinism, empty input and independence of the batch."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import pandas as pd

from cofactbench import registry
from cofactbench.api import File
from cofactbench.context import Context
from cofactbench.corpus import Corpus, corpora
from cofactbench.data.builtin import SAMPLE
from cofactbench.errors import CofactError, describe, unknown
from cofactbench.metrics import Metric
from cofactbench.options import Options, parse_options, split_names
from cofactbench.records import Example, Sample
from cofactbench.runner.plan import Plan, Planner
from cofactbench.runner.rows import checked_summaries
from cofactbench.runner.scoring import checked_scores, score_samples
from cofactbench.store import Store

Finding: TypeAlias = tuple[str, str, str]
"""A check, its result (`ok`, `failed` or `skipped`), and the reason."""

_TOLERANCE = 1e-4


def check(*targets: File, **flags: Any) -> pd.DataFrame:
    """Try metrics, systems and datasets by name, or else all that the plugin files among `targets` define.

    One row per check, with its `result`. Models run in float32 unless `dtype` is given, and nothing is stored.
    """
    options = parse_options(**flags | {"dtype": flags.get("dtype") or "float32"})
    files = [Path(target) for target in targets if _is_file(str(target))]
    rows, defined = list[tuple[str, ...]](), list[tuple[registry.Kind, str]]()
    for file in dict.fromkeys([*files, *options.plugin]):
        try:
            defined += (found := registry.run_plugin(file))
            fault = "" if found else "It has no @metric, @system, @scorer or @dataset."
        except registry.BrokenPluginError as error:
            fault = str(error)
        rows += [("file", str(file), "loading", "failed", fault)] if fault else []
    names = split_names([str(target) for target in targets if not _is_file(str(target))])
    if not (names or defined or rows):
        raise CofactError("Name a plugin file, or a metric, system or dataset: `cofactbench check my_metric.py`.")
    try:
        chosen = [component for name in names for component in _named(name)] or defined
    except CofactError:
        if not rows:
            raise
        chosen = []  # the name was probably in the file that failed
    rows += _try_all(list(dict.fromkeys(chosen)), options)
    return pd.DataFrame(rows, columns=["kind", "name", "check", "result", "detail"])


def _is_file(target: str) -> bool:
    return target.endswith(".py") and not target.startswith("evaluate:")


def _named(name: str) -> list[tuple[registry.Kind, str]]:
    base = name.partition(":")[0].lower()
    if found := [(kind, name) for kind in registry.KINDS if base in map(str.lower, registry.names(kind))]:
        return found
    raise unknown(
        "metric, system or dataset", name, (known for kind in registry.KINDS for known in registry.names(kind))
    )


def _try_all(chosen: list[tuple[registry.Kind, str]], options: Options) -> Iterator[tuple[str, ...]]:
    with TemporaryDirectory() as folder, closing(Store(Path(folder))) as store:
        context = Context(store, options.device, options.dtype, options.batch_size)
        systems, metrics = ([name for kind, name in chosen if kind == wanted] for wanted in ("system", "metric"))
        planner = Planner(context, options, corpora(options), systems, metrics)
        trials = {"metric": _try_metric, "system": _try_system, "dataset": _try_dataset}
        for kind, name in chosen:
            try:
                findings = list(trials[kind](name, planner))
            except Exception as error:
                findings = [("loading", "failed", describe(error))]
            context.release()
            yield from ((kind, name, *finding) for finding in findings)


def _finding(name: str, trial: Callable[[], str | None]) -> Finding:
    try:
        return name, "ok", trial() or ""
    except Exception as error:
        return name, "failed", describe(error)


@dataclass
class _Trials:
    """What metrics and systems must both do. `run` gives one result for each of some inputs."""

    run: Callable[[list[Any]], Sequence[Any]]
    inputs: list[Any]
    context: Context
    results: Sequence[Any] = ()

    def findings(self) -> Iterator[Finding]:
        first = _finding("alignment", self._first)
        if first[1] == "failed":
            yield first
            yield from (_skipped(name, "alignment") for name in ("determinism", "independence"))
            return
        again = _finding("determinism", lambda: self._compare(self.fresh(self.inputs), "when it is run again"))
        yield _finding("alignment", self._reversed) if again[1] == "ok" else first
        yield again
        yield _finding("independence", self._alone) if again[1] == "ok" else _skipped("independence", "determinism")

    def fresh(self, inputs: list[Any]) -> Sequence[Any]:
        with _empty_store(self.context):
            return self.run(inputs)

    def _first(self) -> None:
        self.results = self.fresh(self.inputs)

    def _reversed(self) -> None:
        self._compare(self.fresh(self.inputs[::-1])[::-1], "when the inputs come in reverse order")

    def _alone(self) -> None:
        """The store keeps results by content, so neither the batch nor the id may matter."""
        self._compare([self.fresh([replace(item, id="alone")])[0] for item in self.inputs], "alone, under another id")

    def _compare(self, others: Sequence[Any], when: str) -> None:
        for number, (one, other) in enumerate(zip(self.results, others, strict=True), 1):
            numbers = isinstance(one, float) and isinstance(other, float)
            if one != other and not (numbers and math.isclose(one, other, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)):
                raise CofactError(f"Input {number} of {len(others)} gives {one!r}, and {other!r} {when}.")


def _skipped(name: str, cause: str) -> Finding:
    return name, "skipped", f"It needs {cause}."


@contextmanager
def _empty_store(context: Context) -> Iterator[None]:
    """Stored stages would repeat an earlier answer, and hide a fault. Models stay loaded."""
    kept = context.store
    with TemporaryDirectory() as folder, closing(Store(Path(folder))) as context.store:
        try:
            yield
        finally:
            context.store = kept


def _examples() -> list[Example]:
    """Of different lengths, so that a batch of them is padded."""
    examples = sorted(SAMPLE.load("test"), key=lambda example: len(example.document))
    return [examples[len(examples) // 2], examples[0], examples[-1]]


def _try_metric(name: str, planner: Planner) -> Iterator[Finding]:
    context, metric = planner.context, planner.metric(name)
    Plan(context, [], {name: metric}).prepare()

    def run(samples: list[Sample]) -> list[float | None]:
        return [score.value for score in checked_scores(metric, metric.score(samples, context), len(samples))]

    one, two, three = _examples()
    summaries = [
        (one, one.reference),
        (two, " ".join(two.document.split()[:40])),
        (three, f"{one.reference} It cost £3.5m in 2019."),
        (one, "Rain fell."),
    ]
    trials = _Trials(
        run, [Sample(str(n), e.document, s or "", e.reference) for n, (e, s) in enumerate(summaries)], context
    )
    yield from trials.findings()
    yield (
        _finding("range", partial(_in_range, metric, trials.results))
        if trials.results
        else _skipped("range", "alignment")
    )
    yield _finding("empty input", partial(_empty_samples, metric, trials.inputs[0], context))


def _in_range(metric: Metric[Any], results: Sequence[float | None]) -> str:
    values = [value for value in results if value is not None]
    if not values:
        return "Every score was None."
    low, high = metric.bounds or (-math.inf, math.inf)
    if outside := [value for value in values if not low - _TOLERANCE <= value <= high + _TOLERANCE]:
        raise CofactError(f"The score {outside[0]:g} lies outside its bounds, {low:g} to {high:g}.")
    return f"From {min(values):.3g} to {max(values):.3g}." + ("" if metric.bounds else " It declares no bounds.")


def _empty_samples(metric: Metric[Any], sample: Sample, context: Context) -> None:
    """As a run gives them, which keeps some from a factuality metric, or from one that needs a reference."""
    cases = {
        "an empty summary": replace(sample, summary=""),
        "the summary '.'": replace(sample, summary="."),
        "an empty document": replace(sample, document=""),
        "no reference": replace(sample, reference=None),
    }
    for case, odd in cases.items():
        try:
            _in_range(metric, [score.value for score in score_samples(metric, [odd], context)])
        except Exception as error:
            raise CofactError(f"With {case}: {describe(error)}") from error


def _try_system(name: str, planner: Planner) -> Iterator[Finding]:
    row = planner.row(name, planner.corpora[0])
    Plan(planner.context, [row], {}).prepare()
    for placed in row.parts:
        placed.ensure()

    def run(examples: list[Example]) -> list[str]:
        shown = examples if row.system.needs_reference else [Example(e.id, e.document) for e in examples]
        return [summary.text for summary in checked_summaries(row.system, shown)]

    trials = _Trials(run, _examples(), planner.context)
    yield from trials.findings()
    yield _finding("empty input", lambda: f"It writes {trials.fresh([Example('empty', '', '')])[0][:60]!r}.")


def _try_dataset(name: str, planner: Planner) -> Iterator[Finding]:
    def load() -> list[Example]:
        return Corpus(registry.find("dataset", name), planner.options).split(planner.options.split)

    def typed() -> str:
        for example in examples:
            if not all(isinstance(text, str) for text in (example.id, example.document, example.reference or "")):
                raise CofactError(f"The id, document and reference of example {example.id!r} must be texts.")
        return f"{len(examples):,} examples."

    def repeated() -> None:
        if load() != examples:
            raise CofactError("It gives other examples, or another order, when it is loaded again.")

    examples = load()
    yield from (_finding("examples", typed), _finding("determinism", repeated))
