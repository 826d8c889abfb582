"""Which metrics to believe: their scores against people's labels."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import cofactbench_reports as reports
from cofactbench.api import File
from cofactbench.costs import Cost, timed_scores
from cofactbench.data.columns import simple
from cofactbench.data.paths import named_file, stem_of
from cofactbench.errors import CofactError, describe
from cofactbench.labels import Judged, choose_rows, read_labels
from cofactbench.metrics import Metric
from cofactbench.options import Options, flag, parse_options
from cofactbench.records import Example, Score
from cofactbench.runner.identity import metric_identity
from cofactbench.runner.plan import PAPER_FACTUALITY, Plan, Planner, opened
from cofactbench.runner.rows import GivenRow
from cofactbench_reports.agreement import agreement
from cofactbench_reports.agreement_table import agreement_table

DEFAULT_METRICS = ("judge", *PAPER_FACTUALITY)
_UNREAD = ("dataset", "data", "train_limit", "backbone", "trained", "avg")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelSet:
    """The rows of one dataset of one file: those to evaluate, and those that only set a threshold."""

    name: str
    tested: list[Judged]
    tuning: list[Judged]

    @property
    def rows(self) -> list[Judged]:
        return self.tested + self.tuning


@dataclass(frozen=True)
class _Column:
    """One metric on one label set."""

    name: str
    metric: Metric[Any]
    signature: str
    labels: LabelSet
    scores: list[Score]
    cost: Cost


@dataclass(frozen=True, repr=False)
class MetaEvaluation:
    """How well each metric agrees with people. `failures` names the metrics that could not be computed."""

    _sets: list[LabelSet]
    _columns: list[_Column]
    _published: bool
    _seed: int
    failures: list[str] = field(default_factory=list)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """One row per summary and metric, with people's verdict. A metric for which lower is better is negated."""
        rows = []
        for labels in self._sets:
            for column in (column for column in self._columns if column.labels is labels):
                sign = -1 if column.metric.higher_is_better is False else 1
                for row, score in zip(_verdicts(labels), column.scores, strict=True):
                    original = {simple(name): value for name, value in row.pop("others").items()}
                    values = {"value": score.value, "original": original.get(simple(column.name))}
                    signed = {key: np.nan if value is None else sign * value for key, value in values.items()}
                    rows.append(row | signed | {"metric": column.name, "published": False})
            names = dict.fromkeys(name for row in labels.tested for name in row.published) if self._published else {}
            for name in names:
                for row in _verdicts(labels):
                    value = row.pop("others").get(name, np.nan)
                    rows.append(row | {"value": value, "metric": name, "published": True})
        return pd.DataFrame(rows)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """One row per dataset and metric: each statistic with its 95% interval, the cost and the signature."""
        about = [(c.labels.name, c.name, False, *c.cost, c.metric.label, c.signature) for c in self._columns]
        keys = ["dataset", "metric", "published"]
        described = pd.DataFrame(about, columns=[*keys, *Cost._fields, "kind", "signature"])
        described = described.astype({"published": bool, "cpu_seconds": float})
        return agreement(self.scores, seed=self._seed).merge(described, "left", keys)

    def table(self) -> reports.Table:
        negated = dict.fromkeys(c.name for c in self._columns if c.metric.higher_is_better is False)
        notes = [f"Lower is better for {name}, so its scores were negated." for name in negated]
        return agreement_table(self.agreement, [*notes, *self.failures])

    def render(self, format: str = "text", width: int = 100) -> str:
        """The table as text, json, csv, markdown or latex."""
        return reports.render(self.table(), format, width=width)

    def items(self) -> Iterator[dict[str, Any]]:
        """Each evaluated summary in the input's order, with people's verdict, and the scores, flags and evidence."""
        for labels in self._sets:
            for place, row in enumerate(labels.tested):
                found = {column.name: column.scores[place] for column in self._columns if column.labels is labels}
                yield {
                    **{"id": row.sample.id, "system": row.system, "dataset": labels.name},
                    **{"summary": row.sample.summary, "label": row.label, "score": row.score},
                    "scores": {name: score.value for name, score in found.items()},
                    "flags": {name: score.flags for name, score in found.items() if score.flags},
                    "evidence": {name: score.evidence for name, score in found.items() if score.evidence is not None},
                }

    def __repr__(self) -> str:
        return self.render()


def meta_eval(*files: File, published: bool = False, **flags: Any) -> MetaEvaluation:
    """Score files of human labels with `metrics`. `published` adds the per-row scores that the files carry."""
    with planned_meta_eval(files, published, flags) as planned:
        result = planned.execute()
    if result.failures:
        raise CofactError("\n".join(result.failures))
    return result


@dataclass(frozen=True)
class MetaPlan:
    plan: Plan
    sets: list[LabelSet]
    published: bool
    seed: int

    def execute(self) -> MetaEvaluation:
        """A metric that fails is named, and the others finish."""
        self.plan.prepare()
        context, columns, failures = self.plan.context, list[_Column](), list[str]()
        for name, metric in self.plan.metrics.items():
            try:
                signature = metric_identity(metric, context)[1]
                for labels in self.sets:
                    scores, cost = timed_scores(metric, [row.sample for row in labels.rows], context)
                    columns.append(_Column(name, metric, signature, labels, scores, cost))
            except Exception as error:
                logger.debug("%s failed", name, exc_info=True)
                failures.append(f"The metric {name!r} failed: {describe(error)}")
            context.release()
        if failures and not columns:
            raise CofactError("\n".join(failures))
        return MetaEvaluation(self.sets, columns, self.published, self.seed, failures)


@contextmanager
def planned_meta_eval(files: Sequence[File], published: bool, flags: Mapping[str, Any]) -> Iterator[MetaPlan]:
    options = parse_options(**flags)
    if unread := [name for name in _UNREAD if name in options.model_fields_set]:
        raise CofactError(f"meta-eval does not read {flag(unread[0])}: it scores the summaries of its files.")
    sets = _label_sets(files, options)
    if published and not any(row.published for labels in sets for row in labels.tested):
        raise CofactError("--published needs a column published_scores, and these rows have none.")
    with opened(options) as context:
        names = options.metrics or (() if published else DEFAULT_METRICS)
        plan = Planner(context, options, [], metrics=names).plan([_as_row(labels) for labels in sets])
        yield MetaPlan(plan, sets, published, options.seed)


def _label_sets(files: Sequence[File], options: Options) -> list[LabelSet]:
    sets: dict[str, LabelSet] = {}
    for file in map(str, files):
        given, path = named_file(file)
        rows, stem = read_labels(path, options.reading), given or stem_of(path)
        for name, tested, tuning in choose_rows(rows, options.split, options.limit, stem):
            if name in sets:
                raise CofactError(f"Two label sets are named {name!r}. Name a file with NAME=FILE.")
            sets[name] = LabelSet(name, tested, tuning)
    if not sets:
        raise CofactError("Name a file of human labels.")
    return list(sets.values())


def _as_row(labels: LabelSet) -> GivenRow:
    samples = [row.sample for row in labels.rows]
    examples = [Example(s.id, s.document, s.reference, s.other_references) for s in samples]
    return GivenRow(labels.name, labels.name, examples, [sample.summary for sample in samples])


def _verdicts(labels: LabelSet) -> Iterator[dict[str, Any]]:
    for place, row in enumerate(labels.rows):
        yield {
            **{"dataset": labels.name, "id": row.sample.id, "document": row.article, "system": row.system},
            **{"label": row.label, "score": row.score, "pair_with": row.pair_with},
            **{"tuning": place >= len(labels.tested), "others": row.published},
        }
