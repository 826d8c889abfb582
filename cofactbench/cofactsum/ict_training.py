"""ICT's data, and its check on held-out articles."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cofactbench.cofactsum import ict
from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.memory import Memory
from cofactbench.errors import CofactError
from cofactbench.records import Example

if TYPE_CHECKING:
    from cofactbench.cofactsum.system import CoFactSum

_CACHE_BYTES = 2**30
_CHUNK = 32
_SEPARATED = 1.0  # nats by which stream U's held-out loss should exceed stream R's


class _Streams:
    """Runs examples through both streams. The encoder is frozen, so the states of a small set are computed once."""

    def __init__(self, system: CoFactSum, student: Backbone, examples: Sequence[Example]) -> None:
        self.system, self.student, self.backbone = system, student, system.backbone
        self.states: dict[str, Tensor] = {}
        self.examples = self._usable(examples)
        width = self.backbone.config.d_model * self.backbone.dtype.itemsize
        if len(self.examples) * self.backbone.max_source_tokens * width <= _CACHE_BYTES:
            for start in range(0, len(self.examples), _CHUNK):
                sources = self.backbone.sources([e.document for e in self.examples[start : start + _CHUNK]])
                with torch.no_grad():
                    encoded = zip(sources, self.backbone.encode(sources).states, strict=True)
                self.states |= {source.document: states[: len(source.ids)] for source, states in encoded}

    def targets(self, examples: Sequence[Example]) -> list[list[int]]:
        return self.student.targets([e.reference or "" for e in examples], self.system.settings.ict.max_target_tokens)

    def log_probs(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor]:
        sources = self.backbone.sources([example.document for example in examples])
        if self.states:
            states = pad_sequence([self.states[source.document] for source in sources], batch_first=True)
            memory = Memory(states, self.backbone.pad([[1] * len(source.ids) for source in sources], 0).bool())
        else:
            with torch.no_grad(), torch.autocast(self.backbone.device.type, enabled=False):
                memory = self.backbone.encode(sources)
        important = self.system.important(sources) if self.system.important else None
        return ict.stream_log_probs(self.student, memory, self.targets(examples), self.system.settings.rho, important)

    @torch.no_grad()
    def losses(self) -> dict[str, float]:
        """The reference's mean loss per token under each stream, in nats."""
        losses, dtype = [], self.backbone.dtype
        for start in range(0, len(self.examples), 4):
            with torch.autocast(self.backbone.device.type, dtype, enabled=dtype != torch.float32):
                *streams, labels = self.log_probs(self.examples[start : start + 4])
            losses.append(torch.stack([ict.negative_log_likelihood(stream, labels) for stream in streams]))
        return dict(zip("UR", torch.cat(losses, 1).mean(1).tolist(), strict=True)) if losses else {}

    def _usable(self, examples: Sequence[Example]) -> list[Example]:
        """Sorted by length, and without those in which a static strategy leaves stream U nothing to read."""
        usable = sorted(examples, key=lambda example: len(example.document))
        if not (important := self.system.important):
            return usable
        chunks = (usable[start : start + _CHUNK] for start in range(0, len(usable), _CHUNK))
        masks = (mask for chunk in chunks for mask in important(self.backbone.sources([e.document for e in chunk])))
        return [example for example, mask in zip(usable, masks, strict=True) if any(mask)]


def train_ict(system: CoFactSum, folder: Path) -> dict[str, Any]:
    """Train the counterfactual decoder, and save it in `folder` as a standard checkpoint."""
    settings, student = system.settings.ict, system.trainable_backbone()
    parameters = ict.decoder_parameters(student)
    weights = ict.Weights(settings.unl_weight, settings.gamma, settings.lambda_)
    training, held_out = _Streams(system, student, system.task.train), _Streams(system, student, system.task.held_out)
    if not training.examples:
        raise CofactError(f"No training article has a named entity, which masking={system.settings.masking} needs.")

    def loss(part: list[Example], batch: list[Example]) -> dict[str, Tensor]:
        return ict.ict_loss(*training.log_probs(part), weights, sum(map(len, training.targets(batch))))

    before = held_out.losses()
    with student.training(settings.checkpointing):
        report = system.task.fit("ICT", parameters, loss, training.examples, settings, folder)
    after = held_out.losses()
    student.save(folder)
    report["held-out articles"] = len(held_out.examples)
    report |= {f"held-out loss under {stream}, before and after": [before[stream], after[stream]] for stream in after}
    if after and after["U"] - after["R"] < _SEPARATED:
        report["warning"] = (
            f"ICT's streams have not separated (held-out loss {after['U']:.2f} under U, {after['R']:.2f} under R), "
            "so beta acts mostly as a temperature. More steps or a higher ict.lr separate them."
        )
    return report
