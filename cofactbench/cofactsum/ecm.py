"""Explicit Counterfactual Masking (Eq. 5): the backbone on x', the source with its important tokens masked.

Shapes: D documents, B beams, M masks per document, S source tokens.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from cofactbench.decoding.backbone import Backbone, Source
from cofactbench.decoding.memory import Memory
from cofactbench.decoding.ranking import top_count, top_positions
from cofactbench.decoding.scorer import Survivors
from cofactbench.decoding.tree import Branch, Tree


class Masker:
    """Makes and encodes x' for a batch. Every x' starts from the unmasked x."""

    def __init__(self, backbone: Backbone, sources: Sequence[Source], rho: float) -> None:
        self.backbone, self.rho, self.mask_id = backbone, rho, backbone.mask_id
        self.lengths = [len(source.ids) for source in sources]
        self.ids = backbone.pad([source.ids for source in sources])[:, None]  # [D, 1, S]
        self.maskable = backbone.pad([source.maskable for source in sources], 0).bool()[:, None]

    def most_attended(self, attention: Tensor) -> Tensor:
        """The top rho of each document's own tokens by `attention`, [D, M, S], as masks."""
        counts = top_count(self.rho, self.maskable.sum((1, 2)))
        return top_positions(attention.masked_fill(~self.maskable, -torch.inf), counts, self.rho) & self.maskable

    def encode(self, masks: Tensor) -> Memory:
        """The encodings of D * M masked sources."""
        ids = torch.where(masks, self.mask_id, self.ids).flatten(0, 1)[:, : max(self.lengths)]
        return self.backbone.encoder(ids, [length for length in self.lengths for _ in range(masks.shape[1])])

    def retire(self, survivors: Survivors) -> None:
        self.lengths = survivors.among(self.lengths)
        self.ids, self.maskable = survivors(self.ids), survivors(self.maskable)


class DynamicEcm:
    """A fresh mask, a fresh encoding and a fresh pass over the prefixes at every step: no state outlives its mask."""

    def __init__(self, masker: Masker) -> None:
        self.masker = masker
        self.tree = Tree(len(masker.lengths), masker.ids.device)

    def skip(self, tokens: Tensor, parents: Tensor) -> None:
        self.tree.grow(tokens, parents)

    def step(self, tokens: Tensor, parents: Tensor, attention: Tensor | None) -> tuple[Tensor, Tensor]:
        """h', [D, B, d], and the masks: one per document, or one per beam, as `attention` has."""
        assert attention is not None
        self.tree.grow(tokens, parents)
        self.tree.prune()
        masks, decoder = self.masker.most_attended(attention), self.masker.backbone.decoder
        memory = self.masker.encode(masks)
        if masks.shape[1] == 1:
            return self.tree.decode(decoder, memory), masks
        return decoder.force(self.tree.prefixes().flatten(0, 1), memory)[:, -1].unflatten(0, tokens.shape), masks

    def retire(self, survivors: Survivors) -> None:
        self.masker.retire(survivors)
        self.tree.retire(survivors)


class FastEcm:
    """An approximation that encodes one x', under the first step's mask, and keeps a cache.

    A token that becomes important later is hidden from the decoder's cross-attention for that step, not masked.
    """

    def __init__(self, masker: Masker) -> None:
        self.masker, self.skipped = masker, list[tuple[Tensor, Tensor]]()
        self.branch: Branch | None = None

    def skip(self, tokens: Tensor, parents: Tensor) -> None:
        self.skipped.append((tokens, parents))

    def step(self, tokens: Tensor, parents: Tensor, attention: Tensor | None) -> tuple[Tensor, Tensor]:
        assert attention is not None
        masks = self.masker.most_attended(attention)
        if self.branch is None:
            self.encoded = masks[:, :1].clone()
            self.branch = Branch(self.masker.backbone.decoder, self.masker.encode(self.encoded))
        while self.skipped:
            self.branch.states(*self.skipped.pop(0))
        self.branch.memory.hide(masks & ~self.encoded)
        return self.branch.states(tokens, parents), masks | self.encoded

    def retire(self, survivors: Survivors) -> None:
        assert self.branch is not None
        self.masker.retire(survivors)
        self.branch.retire(survivors)
        self.encoded = survivors(self.encoded)


class StaticEcm:
    """One mask for all steps (Table 6), so x' is encoded once and its decoder keeps a cache."""

    def __init__(self, masker: Masker, important: Sequence[Sequence[bool]]) -> None:
        self.masks = masker.backbone.pad(important, 0).bool()[:, None]
        self.branch = Branch(masker.backbone.decoder, masker.encode(self.masks))

    def skip(self, tokens: Tensor, parents: Tensor) -> None:
        self.branch.states(tokens, parents)

    def step(self, tokens: Tensor, parents: Tensor, attention: Tensor | None) -> tuple[Tensor, Tensor]:
        return self.branch.states(tokens, parents), self.masks

    def retire(self, survivors: Survivors) -> None:
        self.masks = survivors(self.masks.clone())  # the trace holds the old tensor
        self.branch.retire(survivors)
