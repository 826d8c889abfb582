"""Fact triples: how many of the summary's (subject, relation, object) the source shares, among those it could."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import permutations
from typing import Literal, TypeAlias, TypeVar

from cofactbench import NOTHING_TO_CHECK, Context, Label, Metric, ModelName, Sample, Score, Scores, Settings
from cofactbench_metrics.stages.casing import READING, claims
from cofactbench_metrics.stages.entail import COMPACT_NLI, label_order
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.open_triples import Triple, open_triples
from cofactbench_metrics.stages.parse import Mention, entities, parse
from cofactbench_metrics.stages.relate import NO_RELATION, classifies_pairs, relate, types_allow
from cofactbench_metrics.stages.text import sentences, word_set

LUKE = "studio-ousia/luke-large-finetuned-tacred"

Triples: TypeAlias = Mapping[Triple, str]
"""Each triple, with a sentence that states it."""


class TripleSettings(Settings):
    match: Literal["exact", "words"] = "words"
    """When two subjects, or two objects, are the same: as strings, or when one has all the words of the other."""

    def same(self, one: str, other: str) -> bool:
        if one == other or self.match == "exact":
            return one == other
        shorter, longer = sorted((word_set(one), word_set(other)), key=len)
        return bool(shorter) and shorter <= longer


class ClosedSettings(TripleSettings):
    match: Literal["exact", "words"] = "exact"
    """When two subjects, or two objects, are the same: as strings, or when one has all the words of the other."""
    model: ModelName = LUKE
    """LUKE with an entity-pair head, or an entailment model, which is asked about each relation in words."""


S = TypeVar("S", bound=TripleSettings)


def triple_score(summary: Triples, source: Triples, same: Callable[[str, str], bool]) -> Score:
    """Goodrich et al.'s precision: over the summary's triples whose subject and relation the source has too."""
    by_relation: dict[str, list[Triple]] = {}
    for triple in source:
        by_relation.setdefault(triple.relation, []).append(triple)
    evidence, verdicts = [], []
    for triple, sentence in summary.items():
        rivals = [other for other in by_relation.get(triple.relation, ()) if same(triple.subject, other.subject)]
        shared = [other for other in rivals if same(triple.object, other.object) and triple.negated == other.negated]
        entry = {**triple._asdict(), "summary_span": sentence, "score": float(bool(shared)) if rivals else None}
        if rivals:
            verdicts.append(bool(shared))
            nearest = (shared or rivals)[0]
            entry |= {"source_object": nearest.object, "source_span": source[nearest]}
        evidence.append(entry)
    if not verdicts:
        return Score(0.0, {"triples": evidence}, (NOTHING_TO_CHECK,))
    return Score(sum(verdicts) / len(verdicts), {"triples": evidence})


class _FactTriples(Metric[S]):
    source = "Goodrich et al. 2019, as implemented in FactSumm 0.1.3"
    bounds = (0.0, 1.0)
    factuality = True
    needs_parser = True

    def _mentioning(self, source: str, triples: Iterable[Triple]) -> list[str]:
        """The source's sentences that could give a triple with one of these subjects. No other can move the score."""
        subjects = {triple.subject for triple in triples}
        wanted = frozenset().union(*map(word_set, subjects))
        return [
            sentence
            for sentence in sentences(source)
            if any(subject in sentence for subject in subjects)
            or (self.settings.match == "words" and not wanted.isdisjoint(word_set(sentence)))
        ]

    def _scores(self, summaries: Sequence[Triples], sources: Sequence[Triples]) -> list[Score]:
        return [triple_score(*pair, self.settings.same) for pair in zip(summaries, sources, strict=True)]


class OpenTriples(_FactTriples[TripleSettings]):
    """Share of the summary's comparable triples that the source has, with relations in the texts' own words."""

    title = "FT-O"
    settings_type = TripleSettings
    departures = (
        "Triples come from spaCy's parse, not Stanford OpenIE. Relations are lemmas, and a phrase matches a longer one "
        "that has all its words, in place of OpenIE's shortened clauses. "
        f"{READING}"
    )

    @property
    def label(self) -> Label:
        return "stand-in"

    def score(self, samples: list[Sample], context: Context) -> Scores:
        summaries = _open(context, [claims(sample.summary, sample.document) for sample in samples])
        texts = [self._mentioning(sample.document, found) for sample, found in zip(samples, summaries, strict=True)]
        return self._scores(summaries, _open(context, texts))


def _open(context: Context, texts: Sequence[Sequence[str]]) -> list[Triples]:
    distinct = list(dict.fromkeys(sentence for text in texts for sentence in text))
    found = dict(zip(distinct, map(open_triples, context.parse(distinct)), strict=True))
    return [{triple: sentence for sentence in text for triple in found[sentence]} for text in texts]


class ClosedTriples(_FactTriples[ClosedSettings]):
    """Share of the summary's comparable triples that the source has, with TACRED's relations between entities."""

    title = "FT-C"
    settings_type = ClosedSettings
    presets = {"paper": {}, "compact": {"model": COMPACT_NLI, "match": "words"}}  # noqa: RUF012
    departures = (
        "Entities come from spaCy, not Flair. The compact set asks an entailment model about 22 of the relations, "
        "and lets a surname match the full name. "
        f"{READING}"
    )

    @property
    def label(self) -> Label:
        return "reimplementation" if (self.settings.model, self.settings.match) == (LUKE, "exact") else "stand-in"

    def prepare(self, context: Context) -> None:
        if not classifies_pairs(self.settings.model):
            label_order(self.settings.model)

    def score(self, samples: list[Sample], context: Context) -> Scores:
        summaries = self._relate(context, _pairs(context, [claims(s.summary, s.document) for s in samples]))
        texts = [self._mentioning(sample.document, found) for sample, found in zip(samples, summaries, strict=True)]
        any_types = classifies_pairs(self.settings.model)

        def could_rival(triple: Triple, head: Mention, tail: Mention) -> bool:
            allowed = any_types or types_allow(head, triple.relation, tail)
            return allowed and self.settings.same(triple.subject, head.text)

        pairs = [
            [pair for pair in group if any(could_rival(triple, *pair) for triple in triples)]
            for group, triples in zip(_pairs(context, texts), summaries, strict=True)
        ]
        return self._scores(summaries, self._relate(context, pairs))

    def _relate(self, context: Context, pairs: list[list[tuple[Mention, Mention]]]) -> list[Triples]:
        relations = grouped(lambda flat: relate(context, self.settings.model, flat), pairs)
        return [
            {
                Triple(head.text, relation, tail.text): head.sentence
                for (head, tail), relation in zip(*groups, strict=True)
                if relation != NO_RELATION
            }
            for groups in zip(pairs, relations, strict=True)
        ]


def _pairs(context: Context, texts: Sequence[Sequence[str]]) -> list[list[tuple[Mention, Mention]]]:
    """Each text's ordered pairs of entities that share a sentence."""
    return [[pair for doc in docs for pair in permutations(entities(doc), 2)] for docs in parse(context, texts)]
