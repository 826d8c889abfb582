"""MiniCheck: a Flan-T5 trained to say whether a passage supports a claim."""

from typing import Literal

from cofactbench import CofactError, Context, Label, Metric, ModelName, Sample, Score, Scores, Settings
from cofactbench_metrics.stages.casing import READING, claims
from cofactbench_metrics.stages.entail import softmax
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.seq2seq import choose
from cofactbench_metrics.stages.tensors import read_config
from cofactbench_metrics.stages.text import pack, sentences

MINICHECK = "lytang/MiniCheck-Flan-T5-Large"

_NO_AND_YES = (3, 209)
"""The first tokens of "0" and "1" in T5's vocabulary."""
_CHUNK_WORDS = 500
_MAX_TOKENS = 2048


class MiniCheckSettings(Settings):
    model: ModelName = MINICHECK
    """A T5 trained on MiniCheck's input."""
    unit: Literal["sentence", "summary"] = "sentence"
    """What is one claim: each sentence, with the weakest as the score, or the whole summary."""


class MiniCheck(Metric[MiniCheckSettings]):
    """Probability that the best chunk of the source supports the summary's weakest sentence."""

    title = "MiniCheck"
    settings_type = MiniCheckSettings
    source = "Tang, Laban and Durrett 2024, MiniCheck: Efficient Fact-Checking of LLMs on Grounding Documents"
    departures = (
        "The original advises checking each sentence, and leaves open how to combine them. This takes the least. "
        f"{READING}"
    )
    bounds = (0.0, 1.0)
    factuality = True

    @property
    def label(self) -> Label:
        return "original weights" if self.settings.model == MINICHECK else "stand-in"

    def prepare(self, context: Context) -> None:
        if read_config(self.settings.model).get("model_type") != "t5":
            raise CofactError(f"minicheck.model must be a T5, as {MINICHECK} is, and {self.settings.model} is not.")

    def score(self, samples: list[Sample], context: Context) -> Scores:
        def support(pairs: list[tuple[str, str]]) -> list[tuple[float, str]]:
            prompts = [f"predict: {chunk}</s>{claim}" for chunk, claim in pairs]
            logits = choose(context, self.settings.model, prompts, _NO_AND_YES, _MAX_TOKENS)
            return [(softmax(both)[1], chunk) for both, (chunk, _) in zip(logits, pairs, strict=True)]

        units = [self._units(sample) for sample in samples]
        chunks = [list(pack(sentences(sample.document), _CHUNK_WORDS)) for sample in samples]
        pairs = [
            [[(chunk, claim) for chunk in source] for claim in unit] for source, unit in zip(chunks, units, strict=True)
        ]
        return list(map(_score, units, grouped(lambda rows: grouped(support, rows), pairs)))

    def _units(self, sample: Sample) -> tuple[str, ...]:
        found = claims(sample.summary, sample.document)
        return found if self.settings.unit == "sentence" else (" ".join(found),)


def _score(units: tuple[str, ...], rows: list[list[tuple[float, str]]]) -> Score:
    best = [max(row) for row in rows]
    evidence = [
        {"summary_span": claim, "passage": chunk, "score": value}
        for claim, (value, chunk) in zip(units, best, strict=True)
    ]
    return Score(min(best)[0], {"claims": evidence})
