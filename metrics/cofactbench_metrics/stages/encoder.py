"""BERT, RoBERTa and DeBERTa-v3 on a CPU: transformers' arithmetic, with less work. Importing this loads torch.

Rows lie end to end, so no work goes to padding, and attention takes one row at a time, which fits the cache.
Shapes: R rows, L tokens in a row, T tokens in all, Q queries, H heads, c a head's width, d the model's width.
"""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from cofactbench import Projection


def supported(network: Any) -> bool:
    config = network.config
    if network.device.type != "cpu" or getattr(config, "is_decoder", False):
        return False
    if config.model_type != "deberta-v2":
        return config.model_type in ("bert", "roberta")
    attention = network.base_model.encoder.layer[0].attention.self
    relative = attention.relative_attention and attention.share_att_key and {*attention.pos_att_type} == {"c2p", "p2c"}
    return bool(relative) and network.base_model.encoder.conv is None


class Encoder:
    """A sequence classifier's logits, [R, labels], or a span model's for start and end, [R, L, 2]."""

    def __init__(self, network: Any) -> None:
        base = network.base_model
        self._embed, self._spans = base.embeddings, hasattr(network, "qa_outputs")
        self._head: Callable[[Tensor], Tensor] = network.qa_outputs if self._spans else network.classifier
        if pooler := None if self._spans else getattr(network, "pooler", None) or getattr(base, "pooler", None):
            self._head = torch.nn.Sequential(pooler, network.classifier)
        self._buckets = _distance_buckets(base.encoder) if network.config.model_type == "deberta-v2" else None
        with torch.no_grad():
            distances = base.encoder.get_rel_embedding() if self._buckets else None
            self._layers = [_Layer(block, network.config, distances) for block in base.encoder.layer]

    def __call__(self, attention_mask: Tensor, **ids: Tensor) -> Tensor:
        present, lengths = attention_mask.bool(), attention_mask.sum(1).tolist()
        x: Tensor = self._embed(**ids)[present]
        buckets = self._buckets(max(lengths)) if self._buckets else None
        for layer in self._layers:
            # A classifier reads the first token alone, so the last layer need compute no other.
            x = layer(x, lengths, buckets, first_only=layer is self._layers[-1] and not self._spans)
        if not self._spans:
            return self._head(x[:, None])
        return x.new_zeros((*present.shape, 2)).index_put_((present,), self._head(x))


def _distance_buckets(encoder: Any) -> Callable[[int], Tensor]:
    """For L tokens: the row of DeBERTa's table for query position minus key position, from -L to L."""
    from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

    count, farthest, rows = encoder.position_buckets, encoder.max_relative_positions, len(encoder.rel_embeddings.weight)

    def buckets(size: int) -> Tensor:
        distances = torch.arange(-size, size + 1)
        found = make_log_bucket_position(distances, count, farthest).long() if count > 0 else distances
        return (found + rows // 2).clamp(0, rows - 1)

    return buckets


class _Layer:
    def __init__(self, block: Any, config: Any, distances: Tensor | None) -> None:
        own, linear = block.attention.self, partial(Projection, frozen=True)
        suffix = "" if distances is None else "_proj"
        query, key, value = (getattr(own, name + suffix) for name in ("query", "key", "value"))
        self.heads, self.width = config.num_attention_heads, own.attention_head_size
        self.query, self.keys_values, self.mix = linear(query), linear(key, value), linear(block.attention.output.dense)
        self.up, self.down = linear(block.intermediate.dense, activation=config.hidden_act), linear(block.output.dense)
        self.norms = block.attention.output.LayerNorm, block.output.LayerNorm
        self.scale = (own.attention_head_size * (1 if distances is None else 3)) ** -0.5
        if distances is not None:  # transformers projects these again for every batch, and copies them for every row
            self.distance_queries = self._split(self.query(distances))[0] * self.scale  # [H, buckets, c]
            self.distance_keys = self._split(self.keys_values(distances))[0] * self.scale

    def __call__(self, x: Tensor, lengths: list[int], buckets: Tensor | None, first_only: bool) -> Tensor:
        """[T, d] to the next states: of all tokens, or of each row's first."""
        memory = self.keys_values(x).split(lengths)
        x = x[list(accumulate(lengths[:-1], initial=0))] if first_only else x
        queries = self.query(x).split(1 if first_only else lengths)
        tables = None
        if buckets is not None:
            tables = self.distance_keys[:, buckets.flip(0)[1:]], self.distance_queries[:, buckets[1:]]
        mixed = torch.cat([self._attend(*row, tables) for row in zip(queries, memory, strict=True)])
        x = self.norms[0](self.mix(mixed).add_(x))
        states: Tensor = self.norms[1](self.down(self.up(x)).add_(x))
        return states

    def _attend(self, asking: Tensor, memory: Tensor, tables: tuple[Tensor, Tensor] | None) -> Tensor:
        """One row's attention. In bfloat16 on a CPU, these products are twice as fast as torch's fused kernel."""
        (queries,), (keys, values) = self._split(asking), self._split(memory)
        if tables is None:
            scores = (queries @ keys.mT).mul_(self.scale)
        else:
            size = len(memory)
            bias = _by_distance(queries, tables[0], size) + _by_distance(keys, tables[1], size)[..., : len(asking)].mT
            scores = torch.baddbmm(bias, queries, keys.mT, alpha=self.scale)
        mixed: Tensor = scores.softmax(-1) @ values
        return mixed.transpose(0, 1).flatten(1)

    def _split(self, x: Tensor) -> Tensor:
        """[L, parts * d] as [parts, H, L, c]."""
        return torch.unflatten(x, -1, (-1, self.heads, self.width)).permute(1, 2, 0, 3)


def _by_distance(states: Tensor, table: Tensor, size: int) -> Tensor:
    """[H, Q, L], where entry (i, j) is the product of state i and row L - 1 - i + j of the table's middle 2L rows."""
    middle = table.shape[1] // 2
    products = states @ table[:, middle - size : middle + size].mT
    return products.as_strided((*states.shape[:2], size), (products.stride(0), 2 * size - 1, 1), size - 1)
