"""Entity precision: the share of the summary's entities that the source mentions."""

from functools import lru_cache
from statistics import fmean
from typing import Literal

from cofactbench import NOTHING_TO_CHECK, Context, Label, Metric, Sample, Score, Scores, Settings
from cofactbench_metrics.stages.casing import READING, claims
from cofactbench_metrics.stages.parse import Mention, entities, parse
from cofactbench_metrics.stages.text import words

_NAMES = {"PERSON", "FAC", "GPE", "ORG", "NORP", "LOC", "EVENT"}
_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
_DIGITS = {word: str(number) for number, word in enumerate(f"{_UNITS} eighteen nineteen twenty".split(), start=1)}


class EntitySettings(Settings):
    entities: Literal["names", "all"] = "all"
    """`names` has Nan et al.'s seven types. `all` adds titles, dates, amounts and other numbers."""


@lru_cache(maxsize=16)
def _source_words(source: str) -> frozenset[str]:
    """With the digits of each number that is spelled out."""
    known = frozenset(words(source))
    return known | {digits for word, digits in _DIGITS.items() if word in known}


def mentioned(entity: Mention, source: frozenset[str]) -> bool:
    """A name is mentioned if any of its content words is. An amount or date needs every one of its numbers."""
    from spacy.lang.en.stop_words import STOP_WORDS

    found = words(entity.text)
    numbers = [] if entity.kind in _NAMES else [_DIGITS.get(w, w) for w in found if w[0].isdigit() or w in _DIGITS]
    if numbers:
        return all(number in source for number in numbers)
    return not source.isdisjoint([word for word in found if word not in STOP_WORDS and word != "s"] or found)


class EntityPrecision(Metric[EntitySettings]):
    """Share of the summary's names, dates and numbers that the source mentions."""

    title = "Ent-P"
    settings_type = EntitySettings
    source = "Nan et al. 2021, Entity-level Factual Consistency of Abstractive Text Summarization"
    departures = f"Dates and numbers count too, unless entities=names, and must match by their digits. {READING}"
    bounds = (0.0, 1.0)
    factuality = True
    needs_parser = True

    @property
    def label(self) -> Label:
        return "reimplementation"

    def score(self, samples: list[Sample], context: Context) -> Scores:
        parsed = parse(context, [claims(sample.summary, sample.document) for sample in samples])
        return [
            self._score([entity for sentence in summary for entity in entities(sentence)], sample.document)
            for sample, summary in zip(samples, parsed, strict=True)
        ]

    def _score(self, found: list[Mention], source: str) -> Score:
        counted = {entity.text: entity for entity in found if self.settings.entities == "all" or entity.kind in _NAMES}
        if not counted:
            return Score(0.0, {"entities": []}, (NOTHING_TO_CHECK,))
        values = {text: float(mentioned(entity, _source_words(source))) for text, entity in counted.items()}
        evidence = [{"summary_span": text, "type": counted[text].kind, "score": v} for text, v in values.items()]
        return Score(fmean(values.values()), {"entities": evidence})
