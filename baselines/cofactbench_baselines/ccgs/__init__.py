"""CCGS: contrast candidate generation and selection."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, ClassVar

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from cofactbench import (
    PARSER,
    CofactError,
    Example,
    Label,
    ModelName,
    OptionalModelName,
    Part,
    SearchSettings,
    Summary,
    Task,
    TrainingSettings,
    configuration,
)
from cofactbench_baselines.ccgs.candidates import candidates, negatives
from cofactbench_baselines.entities import parse_pairs, per_article, random_for
from cofactbench_baselines.trained import Trained

PUBLISHED_RANKER = "CogComp/bart-faithful-summary-detector"
PUBLISHED_MODEL = "facebook/bart-base"
_COMPACT = {"model": "cross-encoder/ms-marco-MiniLM-L6-v2", "passage_words": 80, "lr": 1e-4}


class CcgsTraining(TrainingSettings):
    model: ModelName = PUBLISHED_MODEL
    """The checkpoint that the ranker starts from. The compact set has cross-encoder/ms-marco-MiniLM-L6-v2."""
    lr: PositiveFloat = 1e-5
    passes: PositiveInt = 2
    """Over the pairs, unless `steps` is set."""
    passage_words: NonNegativeInt = 0
    """Read the source sentences closest to the summary, up to so many words. 0 reads the source's start."""

    def steps_for(self, examples: int) -> int:
        return self.steps or self.passes * math.ceil(examples / self.batch_size)


class CcgsSettings(SearchSettings):
    ranker: OptionalModelName = None
    """A finished ranker, in place of training one. The authors' is CogComp/bart-faithful-summary-detector."""
    ccgs: CcgsTraining = CcgsTraining()


class Ccgs(Trained[CcgsSettings]):
    """The backbone's summary, or a copy with an unsupported entity replaced, whichever a trained ranker prefers."""

    title = "CCGS"
    part = "ccgs"
    settings_type = CcgsSettings
    labels: ClassVar[Mapping[str, Label]] = {"paper": "reimplementation", "compact": "stand-in"}
    source = "Chen, Zhang, Sone and Roth 2021"
    departures = (
        "spaCy finds the entities, and the learning rate decays to 0 by the last step. "
        "The compact ranker is a MiniLM that reads the closest source sentences."
    )

    def __init__(self, settings: CcgsSettings, task: Task) -> None:
        super().__init__(settings, task)
        if settings.ranker not in (None, PUBLISHED_RANKER):
            classes = configuration(settings.ranker or "", "--set ccgs.ranker=NAME")[0].get("id2label", {})
            if classes.get("1", "").lower() != "faithful":
                raise CofactError(
                    f'The config of {settings.ranker} does not call its class 1 "faithful", so it is no CCGS ranker. '
                    "To train one from it, set ccgs.model in place of ccgs.ranker."
                )

    @classmethod
    def recipe_for(cls, task: Task) -> dict[str, Any]:
        recipe = {"passes": 3, "batch_size": 1, "warmup_steps": 5000} if task.full_size else {}
        return recipe | (_COMPACT if task.models == "compact" else {})

    @property
    def label(self) -> Label:
        if self.settings.ranker:
            return "original weights" if self.settings.ranker == PUBLISHED_RANKER else "stand-in"
        published = (self.settings.ccgs.model, self.settings.ccgs.passage_words) == (PUBLISHED_MODEL, 0)
        return "reimplementation" if published else "stand-in"

    @property
    def needs_parser(self) -> bool:
        return True

    def models(self) -> dict[str, str]:
        return {key: name for key, name in super().models().items() if not (self.settings.ranker and "." in key)}

    @property
    def recipe(self) -> dict[str, Any]:
        return super().recipe | {"parser": PARSER}

    @property
    def fits(self) -> dict[str, Any]:
        return {"ccgs.passage_words": self.settings.ccgs.passage_words, "the label of ccgs.model": self.label}

    def parts(self) -> list[Part]:
        return [] if self.settings.ranker else super().parts()

    def summarize(self, examples: list[Example]) -> list[Summary]:
        from cofactbench_baselines.ccgs.ranker import Ranker

        drafts, given = self.backbone_summaries(examples), self.settings.ranker
        parsed = parse_pairs(self.context, [(e.document, d.text) for e, d in zip(examples, drafts, strict=True)])
        found = [candidates(*docs, random_for(0, *docs)) for docs in parsed]
        options = [[draft.text, *texts] if texts else [] for draft, texts in zip(drafts, found, strict=True)]
        words = 0 if given else self.settings.ccgs.passage_words
        ranker = Ranker.load(given or str(self.folders[self.part]), self.context, words)
        scores = iter(
            ranker.scores([(e.document, t) for e, texts in zip(examples, options, strict=True) for t in texts])
        )
        return [_choose(d, texts, list(islice(scores, len(texts)))) for d, texts in zip(drafts, options, strict=True)]

    def train(self, folder: Path) -> Mapping[str, Any]:
        from cofactbench_baselines.ccgs.ranker import Pair, Ranker

        settings, task = self.settings.ccgs, self.task
        training, held_out = ([Pair(*texts) for texts in self._pairs(own)] for own in (task.train, task.held_out))
        if not training:
            raise CofactError(
                f"None of the {len(task.train):,} training articles gave CCGS a negative: that takes a reference whose "
                "entities are all in the source, and another of the same type. Train on more, or set ccgs.ranker."
            )
        ranker = Ranker.untrained(settings.model, self.context, settings.passage_words, task.seed)
        before = ranker.wins(held_out)
        if settings.checkpointing:
            ranker.model.gradient_checkpointing_enable()
        report = task.fit(self.title, list(ranker.model.train().parameters()), ranker.loss, training, settings, folder)
        ranker.model.eval()
        ranker.save(folder)
        report |= {
            "articles with negatives": len({pair.document for pair in training}),
            "held-out pairs": len(held_out),
        }
        return report | (_accuracy(before, ranker.wins(held_out)) if held_out else {})

    def _pairs(self, examples: Sequence[Example]) -> list[tuple[str, str, str]]:
        stage = ("contrast candidates", self.part_version)
        found = per_article(self.context, stage, examples, negatives, "Swapping entities", self.task.seed)
        return [(e.document, e.reference or "", t) for e, texts in zip(examples, found, strict=True) for t in texts]


def _accuracy(before: list[float], after: list[float]) -> dict[str, Any]:
    """The ranker's held-out accuracy, and a warning unless a one-sided sign test puts it above chance."""
    from scipy.stats import binomtest

    report: dict[str, Any] = {"held-out accuracy, before and after": [fmean(before), fmean(after)]}
    if binomtest(right := after.count(1), len(after), alternative="greater").pvalue >= 0.05:
        report["warning"] = f"The ranker is not clearly above chance: it gets {right} of {len(after)} held-out pairs."
    return report


def _choose(draft: Summary, texts: list[str], scores: list[float]) -> Summary:
    """The first text is the draft's, and wins a tie."""
    if not texts:
        return draft
    best = scores.index(max(scores))
    details = {"candidates": len(texts) - 1} | ({"original": draft.text} if best else {})
    return replace(draft, text=texts[best], details=details)
