"""What CoFactSum did at each token: what it masked, how strongly it debiased, and where the choice changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cofactbench.decoding.backbone import Backbone, Source
from cofactbench.decoding.scorer import Hypothesis, Survivors


@dataclass(frozen=True)
class _Step:
    documents: list[int]
    strength: Tensor  # [D, B]
    displaced: Tensor  # [D, B]: the backbone's top token where it is no longer on top, else -1
    masks: Tensor | None  # [D, 1 or B, S]

    @cached_property
    def on_host(self) -> dict[int, tuple[list[float], list[int], list[str]]]:
        bitmaps = [["0"]] * len(self.documents)
        if self.masks is not None:
            packed = np.packbits(self.masks.cpu().numpy(), -1, bitorder="little")
            bitmaps = [[f"{int.from_bytes(row.tobytes(), 'little'):x}" for row in rows] for rows in packed]
        columns = zip(self.strength.tolist(), self.displaced.tolist(), bitmaps, strict=True)
        return dict(zip(self.documents, columns, strict=True))


class Trace:
    """Steps stay on the device until the search has ended."""

    def __init__(self, backbone: Backbone, sources: Sequence[Source]) -> None:
        self._backbone, self._sources = backbone, sources
        self._documents = list(range(len(sources)))
        self._steps: dict[int, _Step] = {}
        self._count = 0

    def record(self, strength: Tensor, masks: Tensor | None, logits: Tensor, scores: Tensor) -> None:
        own = logits.max(-1).indices
        displaced = torch.where(scores.gather(2, own[..., None])[..., 0] < scores.amax(-1), own, -1)
        self._steps[self._count] = _Step(self._documents, strength, displaced, masks)
        self._count += 1

    def skip(self) -> None:
        self._count += 1

    def retire(self, survivors: Survivors) -> None:
        self._documents = survivors.among(self._documents)

    def of(self, document: int, hypothesis: Hypothesis) -> dict[str, Any]:
        """One entry per token that was not forced. Bit i of `masked` says whether `spans[i]` was masked."""
        entries, piece = [], self._backbone.piece
        for place, (token, row) in enumerate(zip(hypothesis.tokens, hypothesis.rows, strict=True)):
            if place in self._steps:
                strengths, displaced, bitmaps = self._steps[place].on_host[document]
                entries.append({
                    "token": piece(token),
                    "strength": round(strengths[row], 3),
                    "masked": bitmaps[row % len(bitmaps)],
                    "instead_of": None if displaced[row] in (-1, token) else piece(displaced[row]),
                })  # fmt: skip
        return {"trace": entries, "spans": self._sources[document].spans}
