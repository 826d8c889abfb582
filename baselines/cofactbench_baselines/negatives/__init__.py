"""Training on negatives, by any of CLIFF's six strategies. UNL and CLIFF share this, and DDA shares `syslowcon`."""

from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Any, TypeVar

from pydantic import PositiveInt, field_validator

from cofactbench import (
    PARSER,
    CofactError,
    Example,
    ModelName,
    NegativeSettings,
    SearchSettings,
    Task,
    configuration,
    digest,
    low_confidence_negatives,
    negative_defaults,
)
from cofactbench_baselines.entities import at_most, per_article, per_chunk
from cofactbench_baselines.likelihood import Item
from cofactbench_baselines.negatives import masking, regenerating, swapping
from cofactbench_baselines.trained import Tuned, Tuning

STRATEGIES = ("syslowcon", "swapent", "maskent", "maskrel", "regenent", "regenrel")
_VERSION = 1


class NegativeTuning(Tuning):
    strategy: str = "syslowcon"
    """syslowcon, swapent, maskent, maskrel, regenent or regenrel; several with +."""
    max_negatives: PositiveInt = 5
    """Per article; 4 on CNN/DailyMail."""
    mask_filler: ModelName = "facebook/bart-large"
    """A pretrained BART, for maskent and maskrel. The compact set has facebook/bart-base."""
    samples: PositiveInt = 10
    """Continuations per cut, for regenent and regenrel; 3 on CNN/DailyMail."""

    @field_validator("strategy")
    @classmethod
    def _known(cls, value: str) -> str:
        names = {name.strip().lower() for name in value.replace(",", "+").split("+")}
        if not names <= set(STRATEGIES):
            raise ValueError(f"choose from {', '.join(STRATEGIES)}, and join several with +")
        return "+".join(name for name in STRATEGIES if name in names)


class WithNegativeSettings(SearchSettings):
    negatives: NegativeSettings = NegativeSettings()


S = TypeVar("S", bound=WithNegativeSettings)


class WithNegatives(Tuned[S]):
    def __init__(self, settings: S, task: Task) -> None:
        super().__init__(settings, task)
        self._tuning: NegativeTuning = getattr(settings, self.part)
        settings.negatives.search()  # refuses a clash of lengths before any work
        if filler := self.models().get(key := f"{self.part}.mask_filler"):
            family = configuration(filler, f"--set {key}=NAME, or with --models compact")[0].get("model_type")
            if family != "bart":
                raise CofactError(f"{key} must be a pretrained BART, and {filler} is a {family} model.")

    @classmethod
    def defaults(cls, task: Task) -> dict[str, Any]:
        return super().defaults(task) | negative_defaults(task.dataset)

    @classmethod
    def recipe_for(cls, task: Task) -> dict[str, Any]:
        recipe = super().recipe_for(task) | ({"max_negatives": 4, "samples": 3} if task.dataset == "cnndm" else {})
        return recipe | ({"mask_filler": "facebook/bart-base"} if task.models == "compact" else {})

    @property
    def needs_parser(self) -> bool:
        return True

    def models(self) -> dict[str, str]:
        unused = () if "mask" in self._tuning.strategy else (f"{self.part}.mask_filler",)
        return {key: name for key, name in super().models().items() if key not in unused}

    @property
    def recipe(self) -> dict[str, Any]:
        return super().recipe | {"negatives": self.settings.negatives.model_dump(), "stages": [_VERSION, PARSER]}

    def items(self) -> tuple[list[Item], list[Item]]:
        """The training articles and the held-out ones, with their negatives."""
        training = self._items(self.task.train)
        if not any(item.negatives for item in training):
            advice = ", raise negatives.threshold" if "syslowcon" in self._tuning.strategy else ""
            raise CofactError(
                f"None of the {len(training):,} training articles gave a negative by {self._tuning.strategy}, so "
                f"{self.title} would only fine-tune. Train on more articles{advice}, or set {self.part}.strategy."
            )
        return training, self._items(self.task.held_out)

    def _items(self, examples: Sequence[Example]) -> list[Item]:
        found, items = [self._negatives(name, examples) for name in self._tuning.strategy.split("+")], []
        for example, *lists in zip(examples, *found, strict=True):
            texts = [text for texts in lists for text in texts if text != example.reference]
            chosen = at_most(self._tuning.max_negatives, texts, Random(digest(self.task.seed, example.document)))
            items.append(Item(example.document, example.reference or "", chosen))
        return items

    def _negatives(self, strategy: str, examples: Sequence[Example]) -> list[list[str]]:
        context, seed, title = self.context, self.task.seed, f"Finding {strategy} negatives"
        stage, relations = (strategy, _VERSION), strategy.endswith("rel")
        if strategy == "syslowcon":
            return low_confidence_negatives(self, [example.document for example in examples], self.settings.negatives)
        if strategy == "swapent":
            return per_article(context, stage, examples, swapping.swapped, title, seed)
        if strategy.startswith("mask"):
            filler = self._tuning.mask_filler
            fill = partial(masking.filled, context=context, model=filler, relations=relations, seed=seed)
            return per_chunk(context, (*stage, seed), examples, fill, title, [filler])
        sampling = regenerating.Sampling(self._tuning.samples, self.settings.negatives.max_new_tokens, seed)
        regenerate = partial(regenerating.regenerated, system=self, relations=relations, sampling=sampling)
        key = (*stage, sampling, self.source_settings)
        return per_chunk(context, key, examples, regenerate, title, [self.backbone_name])


def negative_counts(items: Sequence[Item]) -> dict[str, int]:
    counts = [len(item.negatives) for item in items]
    return {"articles with negatives": sum(map(bool, counts)), "negatives": sum(counts)}
