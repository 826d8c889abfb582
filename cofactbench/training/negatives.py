"""CLIFF's `syslowcon` negatives: the backbone's own beams that hold a name or number generated with low confidence."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any

from pydantic import Field, NonNegativeInt, PositiveInt

from cofactbench.decoding.options import Search
from cofactbench.parsing import PARSER, pipeline
from cofactbench.settings import Settings

if TYPE_CHECKING:
    from spacy.tokens import Doc

    from cofactbench.backbone_system import BackboneSystem
    from cofactbench.decoding.backbone import Backbone
    from cofactbench.decoding.scorer import Hypothesis


class NegativeSettings(Settings):
    """The search that finds them. The defaults are CLIFF's for XSum."""

    num_beams: PositiveInt = 6
    length_penalty: float = 1.0
    min_new_tokens: NonNegativeInt = 10
    max_new_tokens: PositiveInt = 60
    no_repeat_ngram_size: NonNegativeInt = 3
    threshold: float = Field(default=0.21, gt=0, le=1)
    """A name or number is doubtful if its first subword has a lower probability than this."""

    def search(self) -> Search:
        return Search(**self.model_dump(exclude={"threshold"}))


def negative_defaults(dataset: str) -> dict[str, Any]:
    """CLIFF's search for the dataset, as a system's `negatives.` settings."""
    cnndm = {"num_beams": 4, "length_penalty": 2.0, "min_new_tokens": 55, "max_new_tokens": 140}
    return {f"negatives.{key}": value for key, value in cnndm.items()} if dataset == "cnndm" else {}


def low_confidence_negatives(
    system: BackboneSystem[Any], documents: Sequence[str], settings: NegativeSettings
) -> list[list[str]]:
    """Each document's negatives, best beam first; often none. They are stored, so all systems share them."""

    def find(documents: list[str]) -> list[list[str]]:
        from cofactbench.decoding.batching import decode

        backbone, found = system.backbone, []
        results = decode(backbone, documents, settings.search(), batch_size=system.context.batch_size)
        parses = pipeline().pipe((text for r in results for text in r.texts), disable=["parser", "ner", "lemmatizer"])
        for result in results:
            beams = [(hypothesis, next(parses)) for hypothesis in result.hypotheses]
            doubtful = [doc.text for beam, doc in beams if is_doubtful(backbone, beam, doc, settings.threshold)]
            found.append(list(dict.fromkeys(doubtful)))
        return found

    stage = ("syslowcon", 1, PARSER, settings.model_dump(), system.settings.prompt, system.settings.max_source_tokens)
    return system.context.cached(stage, documents, find, models=[system.backbone_name], title="Finding negatives")


def is_doubtful(backbone: Backbone, hypothesis: Hypothesis, doc: Doc, threshold: float) -> bool:
    """Whether a run of proper nouns, or of numbers, begins in a token less probable than `threshold`."""
    starts = [next(run).idx for tag, run in groupby(doc, lambda token: token.pos_) if tag in ("PROPN", "NUM")]
    for place, score in enumerate(hypothesis.token_scores if starts else ()):
        if math.exp(score) < threshold:
            before, after = (len(backbone.text(hypothesis.tokens[:end])) for end in (place, place + 1))
            if any(before <= start < after for start in starts):
                return True
    return False
