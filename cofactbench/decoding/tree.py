"""The beams of each document as a tree of prefixes, and a decoder that steps along it.

Shapes: D documents, B beams, N nodes.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from cofactbench.decoding.layers import KeysValues
from cofactbench.decoding.memory import Memory
from cofactbench.decoding.scorer import Survivors
from cofactbench.decoding.stacks import Decoder


class Tree:
    """A token that several beams share is one node."""

    def __init__(self, documents: int, device: torch.device) -> None:
        self.tokens = torch.zeros(documents, 0, dtype=torch.long, device=device)  # [D, N]
        self.depths = self.tokens.clone()  # [D, N]
        self.paths = torch.zeros(documents, 1, 0, dtype=torch.bool, device=device)  # [D, B, N]: each beam's nodes
        self.depth = -1

    def grow(self, tokens: Tensor, parents: Tensor) -> None:
        """Add one leaf per beam, as the last B nodes."""
        documents, beams = tokens.shape
        self.depth += 1
        inherited = self.paths.gather(1, parents[..., None].expand(-1, -1, self.paths.shape[2]))
        own = torch.eye(beams, dtype=torch.bool, device=tokens.device).expand(documents, -1, -1)
        self.paths = torch.cat([inherited, own], 2)
        self.tokens = torch.cat([self.tokens, tokens], 1)
        self.depths = F.pad(self.depths, (0, beams), value=self.depth)

    def prune(self) -> Tensor:
        """Drop nodes on no beam's path, and return the old place of those that stay, [D, N].

        Order is kept, so the leaves stay last. A smaller tree is padded in front with dead nodes.
        """
        alive = self.paths.any(1)
        kept = alive.to(torch.uint8).argsort(dim=1, stable=True)[:, -int(alive.sum(1).max()) :]
        self.tokens, self.depths = self.tokens.gather(1, kept), self.depths.gather(1, kept)
        self.paths = self.paths.gather(2, kept[:, None].expand(-1, self.paths.shape[1], -1))
        return kept

    def decode(self, decoder: Decoder, memory: Memory) -> Tensor:
        """The leaves' states, [D, B, d], with every prefix computed afresh under `memory`. Prune first."""
        paths = self.paths.float()
        ancestry = (paths.mT @ paths > 0) & (self.depths[:, None] <= self.depths[..., None])
        ancestry.diagonal(dim1=1, dim2=2).fill_(True)  # a dead node sees itself, or its softmax would be NaN
        states = decoder(decoder.embed(self.tokens), self.depths, self.depths, ancestry, memory)
        return states[:, -self.paths.shape[1] :]

    def prefixes(self) -> Tensor:
        """Each beam's tokens: [D, B, depth + 1]."""
        return self.tokens[:, None].expand_as(self.paths)[self.paths].view(*self.paths.shape[:2], -1)

    def retire(self, survivors: Survivors) -> None:
        self.tokens, self.depths, self.paths = survivors(self.tokens), survivors(self.depths), survivors(self.paths)


class Branch:
    """A decoder on one memory, with its own cache. The cache is never reordered: the tree's paths mask it."""

    def __init__(self, decoder: Decoder, memory: Memory) -> None:
        self.decoder, self.memory = decoder, memory
        memory.keep_projections()
        self._tree = Tree(len(memory.states), memory.states.device)
        self._cache: dict[int, Tensor] = {}  # per layer: [D, 2, H, capacity, c]
        self._capacity = 0

    def logits(self, tokens: Tensor, parents: Tensor) -> Tensor:
        """One step: the next token's float32 logits, [D, B, V]."""
        return self.decoder.logits(self.states(tokens, parents))

    def states(self, tokens: Tensor, parents: Tensor, embeddings: Tensor | None = None) -> Tensor:
        """One step: the last decoder states, [D, B, d]. `embeddings` replace those of the tokens."""
        tree, beams = self._tree, tokens.shape[1]
        tree.grow(tokens, parents)
        if tree.tokens.shape[1] > self._capacity:
            self._make_room(beams)
        embeddings = self.decoder.embed(tokens) if embeddings is None else embeddings
        return self.decoder(embeddings, tree.depths[:, -beams:], tree.depths, tree.paths, self.memory, self._remember)

    def retire(self, survivors: Survivors) -> None:
        self._tree.retire(survivors)
        self.memory.retire(survivors)
        self._cache = {index: survivors(cache) for index, cache in self._cache.items()}

    def _make_room(self, beams: int) -> None:
        kept = self._tree.prune()[:, :-beams]  # the new leaves are not in the cache yet
        self._capacity = kept.shape[1] + max(6 * beams, 32)
        for index, old in self._cache.items():
            documents, _, heads, capacity, width = old.shape
            starts = torch.arange(documents * 2 * heads, device=old.device).view(documents, -1, 1) * capacity
            rows = starts + F.pad(kept, (0, self._capacity - kept.shape[1]))[:, None]
            self._cache[index] = old.view(-1, width).index_select(0, rows.flatten()).view(*old.shape[:3], -1, width)

    def _remember(self, index: int, keys: Tensor, values: Tensor) -> KeysValues:
        documents, heads, beams, width = keys.shape
        if index not in self._cache:
            self._cache[index] = keys.new_zeros(documents, 2, heads, self._capacity, width)
        cache = self._cache[index][..., : self._tree.tokens.shape[1], :]
        cache[:, 0, :, -beams:], cache[:, 1, :, -beams:] = keys, values
        return cache[:, 0], cache[:, 1]
