"""ROUGE, on Google's rouge-score."""

from typing import ClassVar, Literal, TypeVar

import regex

from cofactbench import Context, Label, Metric, Sample, Score, Scores, Settings
from cofactbench_metrics.stages.text import line_sentences, stem

# rouge-score's tokens; then each character of scripts without spaces; then words in any other script but Latin.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_TOKEN = regex.compile(
    rf"[a-z0-9]+|[{_UNSPACED}]|[[\p{{L}}\p{{M}}\p{{Nd}}]--[\p{{Latin}}\p{{Common}}\p{{Inherited}}{_UNSPACED}]]+",
    regex.VERSION1,
)


class RougeSettings(Settings):
    stem: bool = True
    """Porter's stemmer, as in PEGASUS's and CoFactSum's evaluations."""


class RougeLSettings(RougeSettings):
    variant: Literal["Lsum", "L"] = "Lsum"
    """`Lsum` matches sentence by sentence, and is what papers print as ROUGE-L. `L` matches the whole texts."""


S = TypeVar("S", bound=RougeSettings)


class _Tokenizer:
    """rouge-score's tokenizer on Latin text. That one drops every other script, which would then score 0."""

    def __init__(self, stemmed: bool) -> None:
        self.stemmed = stemmed

    def tokenize(self, text: str) -> list[str]:
        tokens: list[str] = _TOKEN.findall(text.lower())
        return list(map(stem, tokens)) if self.stemmed else tokens


class _Rouge(Metric[S]):
    settings_type: ClassVar[type[Settings]] = RougeSettings
    source = "Lin 2004, ROUGE: A Package for Automatic Evaluation of Summaries"
    departures = "Words in scripts other than Latin count as tokens; rouge-score drops them."
    bounds = (0.0, 1.0)
    needs_reference = True
    order: ClassVar[str]

    @property
    def label(self) -> Label:
        return "reimplementation"

    @property
    def kind(self) -> str:
        return f"rouge{self.order}"

    def score(self, samples: list[Sample], context: Context) -> Scores:
        from rouge_score.rouge_scorer import RougeScorer

        scorer = RougeScorer([self.kind], tokenizer=_Tokenizer(self.settings.stem))
        scores = []
        for sample in samples:
            summary = self._lines(sample.summary)
            found = [scorer.score(self._lines(reference), summary)[self.kind] for reference in sample.references]
            best = max(found, key=lambda result: result.fmeasure)
            evidence = {"precision": best.precision, "recall": best.recall, "reference": found.index(best)}
            scores.append(Score(float(best.fmeasure), evidence))
        return scores

    def _lines(self, text: str) -> str:
        if self.kind != "rougeLsum":
            return text
        return "\n".join(sentence for line in text.splitlines() for sentence in line_sentences(line))


class Rouge1(_Rouge[RougeSettings]):
    """F measure of the words shared with the best reference."""

    title = "R-1"
    order = "1"


class Rouge2(_Rouge[RougeSettings]):
    """F measure of the word pairs shared with the best reference."""

    title = "R-2"
    order = "2"


class RougeL(_Rouge[RougeLSettings]):
    """F measure of the longest common subsequences with the best reference, sentence by sentence."""

    title = "R-L"
    settings_type = RougeLSettings
    departures = f"{_Rouge.departures} Sentences are split by NLTK's Punkt with a list of abbreviations, untrained."

    @property
    def kind(self) -> str:
        return f"rouge{self.settings.variant}"
