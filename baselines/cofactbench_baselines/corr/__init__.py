"""CORR: a sequence-to-sequence model that corrects the backbone's summaries."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from statistics import fmean
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from cofactbench import (
    PARSER,
    CofactError,
    Example,
    Label,
    OptionalModelName,
    Search,
    SearchSettings,
    Summary,
    Task,
)
from cofactbench_baselines.corr.corruptions import POOLS, corruptions
from cofactbench_baselines.entities import per_article
from cofactbench_baselines.likelihood import Item, Likelihood
from cofactbench_baselines.passages import passage
from cofactbench_baselines.trained import BART_RECIPE, SmoothedTraining, Trained

if TYPE_CHECKING:
    from spacy.tokens import Doc

    from cofactbench import Backbone

PUBLISHED_MODEL = "facebook/bart-large"
_MOST_DRAWS = 8
_ROOM_TO_GROW = 16  # tokens by which a correction may be longer than the summary
_CLEAN = "clean"
_FEW_REPAIRS = 0.1


class CorrTraining(SmoothedTraining):
    model: OptionalModelName = PUBLISHED_MODEL
    """The PEGASUS, BART or T5 model that the corrector starts from. None, as in the compact set, is the backbone."""
    lr: PositiveFloat = 3e-5
    rate: float = Field(default=0.3, gt=0, le=1)
    """The share of training summaries that are corrupted. The others are to be copied."""
    passage_words: NonNegativeInt = 0
    """Read the source sentences closest to the summary, up to so many words. 0 reads the source's start."""
    max_input_tokens: PositiveInt = 1024
    """Counts the summary and the source."""
    max_target_tokens: PositiveInt = 256


class CorrSettings(SearchSettings):
    corr: CorrTraining = CorrTraining()


class Corr(Trained[CorrSettings]):
    """The backbone's summaries, edited by a model that learned to undo swapped names, numbers, dates and pronouns."""

    title = "CORR"
    part = "corr"
    part_version = 2
    settings_type = CorrSettings
    labels: ClassVar[Mapping[str, Label]] = {"paper": "reimplementation", "compact": "stand-in"}
    source = "Cao, Dong, Wu and Cheung 2020"
    departures = (
        "The corrector decodes greedily, with no minimum length. "
        "The compact one is a copy of the backbone, and reads the closest source sentences."
    )

    @classmethod
    def recipe_for(cls, task: Task) -> dict[str, Any]:
        recipe: dict[str, Any] = BART_RECIPE | {"steps": 20_000} if task.full_size else {}
        if task.models == "compact":
            recipe |= {"model": None, "passage_words": 80, "rate": 0.7}
            recipe |= {"lr": 5e-4} if cls.family_of(task) == "t5" else {}
        return recipe

    @property
    def label(self) -> Label:
        published = (self.settings.corr.model, self.settings.corr.passage_words) == (PUBLISHED_MODEL, 0)
        return "reimplementation" if published else "stand-in"

    @property
    def needs_parser(self) -> bool:
        return True

    @property
    def recipe(self) -> dict[str, Any]:
        return super().recipe | {"parser": PARSER}

    @property
    def fits(self) -> dict[str, Any]:
        reading = {f"corr.{key}": getattr(self.settings.corr, key) for key in ("passage_words", "max_input_tokens")}
        return reading | {"the label of corr.model": self.label}

    def summarize(self, examples: list[Example]) -> list[Summary]:
        drafts = self.backbone_summaries(examples)
        pairs = [(example.document, draft.text) for example, draft in zip(examples, drafts, strict=True)]
        return [
            draft if text == draft.text else replace(draft, text=text, details={"original": draft.text})
            for draft, text in zip(drafts, self.correct(self.folders[self.part], pairs), strict=True)
        ]

    def correct(self, folder: Path, pairs: Sequence[tuple[str, str]]) -> list[str]:
        """Each document's summary as the corrector rewrites it. A correction that is empty or never ends is none."""
        from cofactbench import decode

        corrector = self.context.backbone(str(folder), max_source_tokens=self.settings.corr.max_input_tokens)
        copies = corrector.targets([summary for _, summary in pairs], corrector.max_source_tokens)
        search = Search(max_new_tokens=min(max(map(len, copies)) + _ROOM_TO_GROW, corrector.positions))
        inputs = [self._input(corrector, *pair) for pair in pairs]
        results, texts = decode(corrector, inputs, search, batch_size=self.context.batch_size), []
        for (_, summary), copy, result in zip(pairs, copies, results, strict=True):
            text, best = result.texts[0], result.hypotheses[0]
            runs_on = best.cut or len(best.tokens) >= len(copy) + _ROOM_TO_GROW
            # A copy may differ from the summary in what the tokenizer cannot write, such as a newline.
            unchanged = runs_on or not (text and summary.strip()) or text == corrector.text(copy)
            texts.append(summary if unchanged else text)
        return texts

    def train(self, folder: Path) -> Mapping[str, Any]:
        from cofactbench import Student

        settings, task = self.settings.corr, self.task
        steps = settings.steps_for(len(task.train))  # passes are over the articles, however many copies each has
        settings = settings.model_copy(update={"steps": steps})
        student = self.trainable_backbone(settings.model)
        student.prompt, student.max_source_tokens = "", min(settings.max_input_tokens, student.positions)
        pairs = self._training_pairs(math.ceil(steps / math.ceil(len(task.train) / settings.batch_size)))
        items = [Item(self._input(student, e.document, text), e.reference or "") for e, text in pairs]
        items.sort(key=lambda item: len(item.document))
        report = Likelihood(Student(student, self.context), settings).fit(task, self.title, items, [], folder)
        return {"corrupted": sum(text != e.reference for e, text in pairs)} | report | self._validate(folder)

    def _input(self, corrector: Backbone, document: str, summary: str) -> str:
        return (
            f"{summary} {corrector.tokenizer.eos_token} {passage(document, summary, self.settings.corr.passage_words)}"
        )

    def _corruptions(self, examples: Sequence[Example], draws: int) -> list[list[dict[str, str]]]:
        def build(source: Doc, reference: Doc, rng: Random) -> list[dict[str, str]]:
            return [corruptions(source, reference, rng) for _ in range(draws)]

        stage = ("corruptions", self.part_version, draws)
        return per_article(self.context, stage, examples, build, "Corrupting references", self.task.seed)

    def _training_pairs(self, passes: int) -> list[tuple[Example, str]]:
        """Each article once for each pass: with a fresh corruption of its reference, or with the reference."""
        examples, rng = self.task.train, Random(self.task.seed)
        pairs = [
            (example, rng.choice(sorted(kinds.values())) if kinds and rng.random() < self.settings.corr.rate else clean)
            for example, draws in zip(examples, self._corruptions(examples, min(passes, _MOST_DRAWS)), strict=True)
            for clean in [example.reference or ""]
            for kinds in draws
        ]
        if all(text == example.reference for example, text in pairs):
            raise CofactError(
                f"None of the {len(examples):,} training references was corrupted, so CORR would only learn to copy. "
                "It needs references with a name, number, date or pronoun. Train on more articles, or raise corr.rate."
            )
        return pairs

    def _validate(self, folder: Path) -> dict[str, Any]:
        """How many held-out references are exactly restored from each kind of corruption, or left alone."""
        examples = self.task.held_out
        cases = [
            (kind, example, text)
            for example, (kinds,) in zip(examples, self._corruptions(examples, 1), strict=True)
            for kind, text in ({_CLEAN: example.reference or ""} | kinds).items()
        ]
        corrected = self.correct(folder, [(example.document, text) for _, example, text in cases]) if cases else []
        right: dict[str, list[bool]] = {}
        for (kind, example, _), text in zip(cases, corrected, strict=True):
            names = (
                ["clean summaries left alone"] if kind == _CLEAN else ["corruptions repaired", f"{kind} swaps repaired"]
            )
            for name in names:
                right.setdefault(name, []).append(text.split() == (example.reference or "").split())
        report = {f"held-out {name}, share and of how many": [fmean(own), len(own)] for name, own in right.items()}
        facts = [repaired for kind in POOLS for repaired in right.get(f"{kind} swaps repaired", [])]
        if facts and fmean(facts) < _FEW_REPAIRS:
            warning = (
                f"The corrector repairs only {sum(facts)} of {len(facts)} held-out swaps of names, numbers and dates."
            )
            return report | {"warning": warning}
        return report
