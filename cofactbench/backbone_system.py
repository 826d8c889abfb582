"""Systems built on the run's backbone, with the one search."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

from pydantic import NonNegativeInt, PositiveInt

from cofactbench import hub
from cofactbench.decoding.options import FAMILIES, Search, checkpoint_search
from cofactbench.errors import CofactError
from cofactbench.records import Example, Summary
from cofactbench.settings import Settings
from cofactbench.systems import System
from cofactbench.task import Task

if TYPE_CHECKING:
    from cofactbench.decoding.backbone import Backbone
    from cofactbench.decoding.batching import Decoded
    from cofactbench.decoding.scorer import Scorer

BACKBONE_FLAG = "--backbone"
_BEAMS = {"xsum": 12, "cnndm": 20}
_T5_PROMPTS = {"cnndm": "summarize: "}
_T5_PROMPT = "Summarize this article in one sentence.\n\n"


class SearchSettings(Settings):
    """transformers' names and meanings. But for the beams, the checkpoint's generation config gives the defaults."""

    num_beams: PositiveInt = 4
    length_penalty: float = 1.0
    min_new_tokens: NonNegativeInt = 0
    max_new_tokens: PositiveInt = 64
    no_repeat_ngram_size: NonNegativeInt = 0
    early_stopping: bool | Literal["never"] = False
    prompt: str = ""
    """Text put directly before the document."""
    max_source_tokens: PositiveInt = 512
    """Counts the prompt, the document and the special tokens."""


S = TypeVar("S", bound=SearchSettings)


class BackboneSystem(System[S]):
    """By default it decodes plainly. Override `scorer` for a new decoder, or `summarizer` for trained weights."""

    settings_type: ClassVar[type[Settings]] = SearchSettings
    brings_backbone: ClassVar[bool] = True
    """Whether a run of it also has the `backbone` row."""
    backbone_flag: ClassVar[str] = BACKBONE_FLAG
    """What an error tells the user to change when the backbone cannot be had."""

    def __init__(self, settings: S, task: Task) -> None:
        super().__init__(settings, task)
        self.backbone_name = self.backbone_of(task)
        self.search = Search(**{field.name: getattr(settings, field.name) for field in fields(Search)})
        positions = hub.configuration(self.backbone_name, self.backbone_flag)[0].get("max_position_embeddings")
        for key in ("max_source_tokens", "max_new_tokens"):
            if positions and getattr(settings, key) > positions:
                raise CofactError(
                    f"{key} is {getattr(settings, key)}, and {self.backbone_name} has {positions} positions."
                )

    @classmethod
    def backbone_of(cls, task: Task) -> str:
        return task.backbone

    @classmethod
    def family_of(cls, task: Task) -> str:
        """`pegasus`, `bart` or `t5`."""
        name = cls.backbone_of(task)
        family: str = hub.configuration(name, cls.backbone_flag)[0].get("model_type", "nameless")
        if family not in FAMILIES:
            raise CofactError(f"{name} is a {family} model, and {BACKBONE_FLAG} must be a PEGASUS, BART or T5 one.")
        return family

    @classmethod
    def defaults(cls, task: Task) -> dict[str, Any]:
        family = cls.family_of(task)
        config, generation = hub.configuration(cls.backbone_of(task), cls.backbone_flag)
        defaults = {
            "num_beams": _BEAMS.get(task.dataset, 4),
            "max_new_tokens": 128 if task.dataset == "cnndm" else 64,
            "max_source_tokens": min(512, config.get("max_position_embeddings", 512)),
            "prompt": _T5_PROMPTS.get(task.dataset, _T5_PROMPT) if family == "t5" else "",
        }
        return defaults | checkpoint_search(generation)

    def models(self) -> dict[str, str]:
        return {BACKBONE_FLAG: self.backbone_name} | super().models()

    @property
    def source_settings(self) -> dict[str, Any]:
        """How a document becomes the encoder's input: what a trained part should `fit`."""
        return {"prompt": self.settings.prompt, "max_source_tokens": self.settings.max_source_tokens}

    @property
    def search_settings(self) -> dict[str, Any]:
        """The settings that it has in common with plain decoding."""
        return self.settings.model_dump(include=set(SearchSettings.model_fields))

    @property
    def backbone(self) -> Backbone:
        """The run's backbone, frozen."""
        return self.context.backbone(self.backbone_name, **self.source_settings)

    def trainable_backbone(self, name: str | None = None) -> Backbone:
        """A fresh float32 copy of the backbone, or of another checkpoint, which nothing else shares."""
        import torch

        from cofactbench.decoding.backbone import Backbone

        folder = hub.fetch(name or self.backbone_name)
        return Backbone.load(folder, self.context.device, torch.float32, trainable=True, **self.source_settings)

    @property
    def summarizer(self) -> Backbone:
        """The weights that decode."""
        return self.backbone

    def scorer(self, backbone: Backbone) -> Scorer:
        """A fresh scorer, for one batch."""
        from cofactbench.decoding.plain import PlainScorer

        return PlainScorer(backbone)

    def decode(self, documents: Sequence[str]) -> list[Decoded]:
        """Every final beam of each document."""
        from cofactbench.decoding.batching import decode

        return decode(self.summarizer, documents, self.search, self.scorer, self.context.batch_size)

    def summarize(self, examples: list[Example]) -> Sequence[Summary | str]:
        return [decoded.summary for decoded in self.decode([example.document for example in examples])]

    def backbone_summaries(self, examples: Sequence[Example]) -> list[Summary]:
        """The `backbone` row's summaries under these search settings, from the store where it has them."""
        return self.task.summaries("backbone", examples, self.search_settings)
