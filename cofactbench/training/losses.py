"""Terms that several methods' losses have."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


def unlikelihood(log_probs: Tensor, floor: float) -> Tensor:
    """-log max(1 - p, floor), for each token's log p."""
    return -(-log_probs.expm1()).clamp(min=floor).log()
