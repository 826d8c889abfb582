"""BERT, RoBERTa and DeBERTa-v3 on a CPU: transformers' arithmetic, with less work. Importing this loads torch.

Shapes: R rows, L tokens, Q queries, H heads, c a head's width, d the model's width.
"""

from collections.abc import Callable
from functools import partial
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
        x = self._embed(**ids)
        padding = None if attention_mask.all() else attention_mask.to(x.dtype).log()[:, None]  # [R, 1, L]: 0 or -inf
        buckets = self._buckets(x.shape[1]) if self._buckets else None
        for layer in self._layers:
            # A classifier reads the first token alone, so the last layer need compute no other.
            x = layer(x, 1 if layer is self._layers[-1] and not self._spans else x.shape[1], padding, buckets)
        return self._head(x)


def _distance_buckets(encoder: Any) -> Callable[[int], Tensor]:
    """For L tokens: the row of DeBERTa's table for each of the 2L - 1 values of query position minus key position."""
    from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

    count, farthest, rows = encoder.position_buckets, encoder.max_relative_positions, len(encoder.rel_embeddings.weight)

    def buckets(size: int) -> Tensor:
        distances = torch.arange(1 - size, size)
        found = make_log_bucket_position(distances, count, farthest).long() if count > 0 else distances
        return (found + rows // 2).clamp(0, rows - 1)

    return buckets


class _Layer:
    def __init__(self, block: Any, config: Any, distances: Tensor | None) -> None:
        own, linear = block.attention.self, partial(Projection, frozen=True)
        suffix = "" if distances is None else "_proj"
        query, key, value = (getattr(own, name + suffix) for name in ("query", "key", "value"))
        self.heads = config.num_attention_heads
        self.query, self.keys_values, self.mix = linear(query), linear(key, value), linear(block.attention.output.dense)
        self.up, self.down = linear(block.intermediate.dense, activation=config.hidden_act), linear(block.output.dense)
        self.norms = block.attention.output.LayerNorm, block.output.LayerNorm
        self.scale = (own.attention_head_size * (1 if distances is None else 3)) ** -0.5
        if distances is not None:  # transformers projects these again for every batch, and copies them for every row
            self.distance_queries = self._split(self.query(distances[None]))[0, :, 0] * self.scale  # [H, buckets, c]
            self.distance_keys = self._split(self.keys_values(distances[None]), 2)[0, :, 0]

    def __call__(self, x: Tensor, count: int, padding: Tensor | None, buckets: Tensor | None) -> Tensor:
        """The states of the first `count` tokens."""
        keys, values = self._split(self.keys_values(x), 2)
        x = x[:, :count].contiguous()
        queries = self._split(self.query(x))[0].mul_(self.scale)
        scores = queries @ keys.mT  # [H, R, Q, L]; in bfloat16 on a CPU, twice as fast as torch's fused attention
        if buckets is not None:
            scores += _by_distance(queries, self.distance_keys[:, buckets.flip(0)])
            scores += _by_distance(keys, self.distance_queries[:, buckets])[..., :count].mT
        if padding is not None:
            scores += padding
        x = self.norms[0](self.mix((scores.softmax(-1) @ values).permute(1, 2, 0, 3).flatten(2)).add_(x))
        states: Tensor = self.norms[1](self.down(self.up(x)).add_(x))
        return states

    def _split(self, x: Tensor, parts: int = 1) -> Tensor:
        """[R, L, parts * d] as [parts, H, R, L, c]."""
        return x.unflatten(-1, (parts, self.heads, -1)).permute(2, 3, 0, 1, 4).contiguous()


def _by_distance(states: Tensor, table: Tensor) -> Tensor:
    """[H, R, Q, L], where entry (i, j) is the product of state i and row L - 1 - i + j of a [H, 2L - 1, c] table."""
    heads, rows, count, _ = states.shape
    width = table.shape[1]
    products = (states.flatten(1, 2) @ table.mT).view(heads, rows, count, width)
    return products.as_strided((heads, rows, count, width // 2 + 1), (*products.stride()[:2], width - 1, 1), width // 2)
