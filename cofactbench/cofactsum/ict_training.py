"""ICT's data, and its check on held-out articles."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch import Tensor

from cofactbench.cofactsum import ict
from cofactbench.errors import CofactError
from cofactbench.parsing import PARSER
from cofactbench.records import Example
from cofactbench.training.student import Student

if TYPE_CHECKING:
    from cofactbench.cofactsum.system import CoFactSum

_SEPARATED = 1.0  # nats by which stream U's held-out loss should exceed stream R's


def _usable(system: CoFactSum, examples: Sequence[Example]) -> list[Example]:
    """Sorted by length, and without those in which a static strategy leaves stream U nothing to read."""
    usable = sorted(examples, key=lambda example: len(example.document))
    if not (important := system.important):
        return usable
    readable = system.context.cached(
        ("any-important", 1, PARSER, system.settings.masking, system.source_settings),
        [example.document for example in usable],
        lambda documents: [any(mask) for mask in important(system.backbone.sources(documents))],
        [system.backbone_name],
        "Finding important tokens",
    )
    return list(compress(usable, readable))


def train_ict(system: CoFactSum, folder: Path) -> dict[str, Any]:
    """Train the counterfactual decoder, and save it in `folder` as a standard checkpoint."""
    settings, backbone = system.settings.ict, system.trainable_backbone()
    training, held_out = _usable(system, system.task.train), _usable(system, system.task.held_out)
    if not training:
        raise CofactError(f"No training article has a named entity, which masking={system.settings.masking} needs.")
    student = Student(backbone, system.context, system.backbone, len(training) + len(held_out))
    weights = ict.Weights(settings.unl_weight, settings.gamma, settings.lambda_)

    def targets(examples: Sequence[Example]) -> list[list[int]]:
        return backbone.targets([example.reference or "" for example in examples], settings.max_target_tokens)

    def log_probs(examples: Sequence[Example]) -> tuple[Tensor, Tensor, Tensor]:
        sources = backbone.sources([example.document for example in examples])
        important = system.important(sources) if system.important else None
        return ict.stream_log_probs(
            backbone, student.encode(sources), targets(examples), system.settings.rho, important
        )

    def loss(part: list[Example], batch: list[Example]) -> dict[str, Tensor]:
        return ict.ict_loss(*log_probs(part), weights, sum(map(len, targets(batch))))

    def reference_losses(examples: list[Example]) -> list[dict[str, list[float]]]:
        """The reference's loss per token under each stream, in nats."""
        *streams, labels = log_probs(examples)
        u, r = (ict.negative_log_likelihood(s, labels).split(list(map(len, targets(examples)))) for s in streams)
        return [{"U": under_u.tolist(), "R": under_r.tolist()} for under_u, under_r in zip(u, r, strict=True)]

    before = student.means(held_out, reference_losses)
    with backbone.training(settings.checkpointing):
        report = system.task.fit("ICT", student.parameters, loss, training, settings, folder)
    after = student.means(held_out, reference_losses)
    backbone.save(folder)
    report["held-out articles"] = len(held_out)
    report |= {f"held-out loss under {stream}, before and after": [before[stream], after[stream]] for stream in after}
    if after and (warning := _warning(before, after, backbone.config.vocab_size)):
        report["warning"] = warning
    return report


def _warning(before: Mapping[str, float], after: Mapping[str, float], vocabulary: int) -> str | None:
    """From each stream's held-out loss. Only the cross-entropy holds R's down: the divergence has no bound."""
    losses = f"held-out loss {after['U']:.2f} under U, {after['R']:.2f} under R"
    if after["R"] > max(before["R"], math.log(vocabulary)):
        return f"ICT has diverged ({losses}): it predicts worse than a uniform guess."
    if after["U"] - after["R"] < _SEPARATED:
        return f"ICT's streams have not separated ({losses}), so beta acts mostly as a temperature."
    return None
