"""The encoder and the decoder: stacks of layers that read a transformers model's weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from cofactbench.decoding.layers import KeysValues, Layer, Transform, as_bias, dropout
from cofactbench.decoding.memory import Memory
from cofactbench.hardware import batches


@dataclass
class Stack:
    embed: Transform
    """Token ids to embeddings, scaled as the family scales them."""
    place: Callable[[Tensor, Tensor], Tensor]
    """Embeddings and their positions to the first layer's input."""
    distance_bias: Transform | None
    """T5's bias: key position minus query position, [...], to [..., H]."""
    layers: Sequence[Layer]
    finish: Transform
    dropout: float
    final_dropout: float
    training: bool = field(default=False, init=False)
    """Whether dropout is on."""
    checkpointing: bool = field(default=False, init=False)
    """Whether layers are computed again in the backward pass, to save memory."""

    def _run(self, embeddings: Tensor, positions: Tensor, layer_calls: Sequence[Transform]) -> Tensor:
        x = dropout(self.place(embeddings, positions), self.dropout, self.training)
        for call in layer_calls:
            x = checkpoint(call, x, use_reentrant=False) if self.checkpointing and torch.is_grad_enabled() else call(x)
        return dropout(self.finish(x), self.final_dropout, self.training)


class Encoder(Stack):
    def __call__(self, ids: Tensor, lengths: Sequence[int]) -> Memory:
        """Encode [D, S] ids, padded on the right. Documents of similar length go together, so little is padding."""
        present = torch.arange(ids.shape[1], device=ids.device) < torch.tensor(lengths).to(ids.device)[:, None]
        # A CPU is fastest on what fits its cache.
        groups = list(batches(lengths, len(lengths), 1024 if ids.device.type == "cpu" else 2**17))
        if len(groups) == 1:
            states = self._encode(ids, present, lengths)
        else:
            pieces: dict[int, Tensor] = {}
            for group in groups:
                sizes = [lengths[index] for index in group]
                encoded = self._encode(ids[group, : sizes[0]], present[group, : sizes[0]], sizes)
                pieces.update(zip(group, F.pad(encoded, (0, 0, 0, ids.shape[1] - sizes[0])), strict=True))
            states = torch.stack([pieces[index] for index in range(len(lengths))])
        return Memory(states, present if min(lengths) < ids.shape[1] else None)

    def _encode(self, ids: Tensor, present: Tensor, lengths: Sequence[int]) -> Tensor:
        embeddings, size = self.embed(ids), ids.shape[1]
        bias = as_bias(present[:, None, None], embeddings.dtype) if min(lengths) < size else None
        if self.distance_bias:
            # Row i is a window on the biases of all 2S - 1 distances.
            by_distance = self.distance_bias(torch.arange(1 - size, size, device=ids.device)).T.contiguous()
            relative = by_distance.unfold(1, size, 1).flip(1)[None].contiguous()
            bias = relative if bias is None else relative + bias
        if bias is not None and torch.is_autocast_enabled(ids.device.type):  # once, and not in every layer
            bias = bias.to(torch.get_autocast_dtype(ids.device.type))
        calls = [partial(layer, bias=bias, training=self.training) for layer in self.layers]
        return self._run(embeddings, torch.arange(size, device=ids.device), calls)


@dataclass
class Decoder(Stack):
    output: Transform

    def logits(self, states: Tensor) -> Tensor:
        """Last decoder states to float32 logits."""
        return self.output(states).float()

    def force(self, inputs: Tensor, memory: Memory) -> Tensor:
        """Teacher forcing: [R, T] ids, or [R, T, d] embeddings, to [R, T, d] states.

        Each document has the same number of rows, adjacent. Padding goes on the right, where no real token sees it.
        """
        positions = torch.arange(inputs.shape[1], device=inputs.device)[None]
        embeddings = inputs if inputs.is_floating_point() else self.embed(inputs)
        return self(embeddings, positions, positions, positions[:, None] <= positions[..., None], memory)

    def __call__(
        self,
        embeddings: Tensor,  # [R, Q, d]
        positions: Tensor,  # [R, Q]
        key_positions: Tensor,  # [R, N]
        visible: Tensor,  # [R, Q, N]
        memory: Memory,
        remember: Callable[[int, Tensor, Tensor], KeysValues] | None = None,
    ) -> Tensor:
        bias = as_bias(visible[:, None], embeddings.dtype)
        if self.distance_bias:
            relative = self.distance_bias(key_positions[:, None] - positions[..., None])
            bias = (relative.permute(0, 3, 1, 2) + bias).contiguous()
        memory.attention = None
        calls = [
            partial(
                layer,
                bias=bias,
                training=self.training,
                remember=partial(remember, index) if remember else None,
                read=partial(memory.read, layer=layer, training=self.training),
            )
            for index, layer in enumerate(self.layers)
        ]
        return self._run(embeddings, positions, calls)
