"""Summaries to scores, through the store."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cofactbench import registry
from cofactbench.context import Context
from cofactbench.errors import CofactError
from cofactbench.metrics import Metric
from cofactbench.overrides import build_settings
from cofactbench.records import EMPTY_SOURCE, EMPTY_SUMMARY, Sample, Score
from cofactbench.runner.identity import metric_identity
from cofactbench.store import digest

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_SLACK = 0.01  # a cosine in bfloat16 may pass 1 by this much


def metric_name(name: str) -> str:
    """The registered spelling of `NAME` or `NAME:VALUE`."""
    base, colon, argument = name.partition(":")
    return registry.canonical("metric", base) + colon + argument


def metric_class(name: str) -> type[Metric[Any]]:
    found: type[Metric[Any]] = registry.find("metric", name.partition(":")[0])
    return found


def build_metric(name: str, models: str, settings: Mapping[str, Any]) -> Metric[Any]:
    """A metric with a model set's presets, under the user's `settings`."""
    cls, argument = metric_class(name), name.partition(":")[2]
    if argument and not cls.argument:
        raise CofactError(f"The metric {cls.name!r} takes nothing after a colon. Give its settings with --set.")
    values = {**cls.presets.get(models, {}), **({cls.argument: argument} if cls.argument and argument else {})}
    return cls(build_settings(name, cls.settings_type, values | dict(settings)))


def sample_key(sample: Sample) -> str:
    """By content, so that a summary is scored once, whichever systems wrote it."""
    return digest(sample.document, sample.summary, sample.references)


def score_samples(
    metric: Metric[Any], samples: Sequence[Sample], context: Context, keys: Sequence[str] | None = None
) -> list[Score]:
    """Each sample's score. Only those that the store lacks are computed. `keys` are the samples' own, if known."""
    entries = fill_scores(metric, samples, keys or [sample_key(sample) for sample in samples], context)
    stored = context.store.get(entries)
    return [Score(value, evidence, tuple(flags)) for value, evidence, flags in (stored[key] for key in entries)]


def fill_scores(metric: Metric[Any], samples: Sequence[Sample], keys: Sequence[str], context: Context) -> list[str]:
    """Make sure that the store has every score, and return the keys of their entries."""
    prefix, _ = metric_identity(metric, context)
    entries = [prefix + key for key in keys]
    if missing := context.missing(entries):
        # A document's summaries go together, so that a metric can share its work on the article.
        todo = [(key, sample) for key, sample in zip(entries, samples, strict=True) if key in missing]
        work = dict(sorted(todo, key=lambda item: (-len(item[1].document), item[1].document)))
        size = context.chunk_size_for(metric.models())
        context.fill(f"Scoring {metric.name}", work, lambda chunk: _compute(metric, chunk, context), size)
    return entries


def _compute(metric: Metric[Any], samples: list[Sample], context: Context) -> list[Any]:
    samples = [_with_newlines(sample) for sample in samples]
    flags = [_emptiness(sample) for sample in samples]
    scores = {}
    for index, sample in enumerate(samples):
        if metric.needs_reference and not sample.references:
            scores[index] = Score(None)
        elif metric.factuality and flags[index]:
            least, greatest = metric.bounds or (0.0, None)
            scores[index] = Score(greatest if metric.higher_is_better is False else least)
    if asked := [index for index in range(len(samples)) if index not in scores]:
        answers = checked_scores(metric, metric.score([samples[index] for index in asked], context), len(asked))
        low, high = metric.bounds or (-math.inf, math.inf)
        if outside := [
            s.value for s in answers if s.value is not None and not low - _SLACK <= s.value <= high + _SLACK
        ]:
            raise CofactError(f"The metric {metric.name!r} returned {outside[0]}, outside its bounds {metric.bounds}.")
        scores.update(zip(asked, answers, strict=True))
    return [(scores[i].value, scores[i].evidence, (*flags[i], *scores[i].flags)) for i in range(len(samples))]


def checked_scores(metric: Metric[Any], returned: Any, count: int) -> list[Score]:
    """What a metric returned, as `count` scores whose values are finite floats or `None`."""
    if isinstance(returned, str | Mapping) or not hasattr(returned, "__iter__"):
        raise CofactError(f"The metric {metric.name!r} returned a {type(returned).__name__}, not a list of scores.")
    scores = [item if isinstance(item, Score) else Score(item) for item in returned]
    if len(scores) != count:
        raise CofactError(f"The metric {metric.name!r} returned {len(scores)} scores for {count} samples.")
    for score in scores:
        if score.value is not None and not (hasattr(score.value, "__float__") and math.isfinite(score.value)):
            raise CofactError(
                f"The metric {metric.name!r} returned {score.value!r}, which is no finite number. "
                "Return None where it does not apply."
            )
        try:
            json.dumps(score.evidence, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise CofactError(f"The metric {metric.name!r} returned evidence that is not JSON: {error}.") from error
    return [score if score.value is None else replace(score, value=float(score.value)) for score in scores]


def _with_newlines(sample: Sample) -> Sample:
    """PEGASUS writes a newline as `<n>`, which would count as the word "n"."""
    summary, *references = (text.replace("<n>", "\n") for text in (sample.summary, *sample.references))
    return Sample(sample.id, sample.document, summary, next(iter(references), None), tuple(references[1:]))


def _emptiness(sample: Sample) -> tuple[str, ...]:
    texts = {EMPTY_SUMMARY: sample.summary, EMPTY_SOURCE: sample.document}
    return tuple(flag for flag, text in texts.items() if not _LETTER_OR_DIGIT.search(text))
