"""A backbone in training: its parameters, the states of its sources, and its passes over held-out articles."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, TypeVar

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.nn.utils.rnn import pad_sequence

from cofactbench.decoding.backbone import Backbone, Source
from cofactbench.decoding.memory import Memory

if TYPE_CHECKING:
    from cofactbench.context import Context

T = TypeVar("T")

_CACHE_BYTES = 2**30


def decoder_parameters(student: Backbone) -> list[Parameter]:
    """Freeze the encoder, the embeddings and the output matrix, and return the rest."""
    assert student.model is not None
    student.model.requires_grad_(False)
    named = student.model.get_decoder().named_parameters()
    return [p.requires_grad_() for name, p in named if not name.startswith(("embed_tokens.", "embed_positions."))]


def all_parameters(student: Backbone) -> list[Parameter]:
    """Everything but PEGASUS's positions, which are fixed sinusoids."""
    assert student.model is not None
    for name, parameter in student.model.named_parameters():
        parameter.requires_grad_(not (student.config.model_type == "pegasus" and "embed_positions." in name))
    return [parameter for parameter in student.model.parameters() if parameter.requires_grad]


class Student:
    """All of a trainable `backbone` trains; or, given its `frozen` twin to encode with, only its decoder.

    The twin encodes each source once, if the states of so many `documents` fit in a gigabyte.
    """

    def __init__(
        self, backbone: Backbone, context: Context, frozen: Backbone | None = None, documents: int = 0
    ) -> None:
        self.backbone, self.context, self._frozen = backbone, context, frozen
        self.parameters = decoder_parameters(backbone) if frozen else all_parameters(backbone)
        size = documents * backbone.max_source_tokens * backbone.config.d_model * context.dtype.itemsize
        self._states: dict[str, Tensor] | None = {} if size <= _CACHE_BYTES else None

    def encode(self, sources: Sequence[Source]) -> Memory:
        if self._frozen is None:
            return self.backbone.encode(sources)
        with torch.no_grad(), torch.autocast(self.backbone.device.type, enabled=False):
            if self._states is None:
                return self._frozen.encode(sources)
            for source in sources:  # one by one, or rounding would depend on the batch and a resumed run would differ
                if source.document not in self._states:
                    self._states[source.document] = self._frozen.encode([source]).states[0]
        states = pad_sequence([self._states[source.document] for source in sources], batch_first=True)
        return Memory(states, self.backbone.pad([[1] * len(source.ids) for source in sources], 0).bool())

    def means(
        self, items: Sequence[T], measure: Callable[[list[T]], Sequence[Mapping[str, Sequence[float]]]]
    ) -> dict[str, float]:
        """The mean of each figure, where `measure` gives each item's values of it. No gradients are kept."""
        dtype, pooled = self.context.dtype, dict[str, list[float]]()
        with torch.autocast(self.backbone.device.type, dtype, enabled=dtype != torch.float32):
            for figures in self.context.batched(items, [self.backbone.max_source_tokens] * len(items), measure):
                for name, values in figures.items():
                    pooled.setdefault(name, []).extend(values)
        return {name: fmean(values) for name, values in pooled.items() if values}
