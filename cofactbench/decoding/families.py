"""Where PEGASUS, BART and T5 keep their weights, and how each departs from the plain transformer."""

from functools import partial
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from cofactbench.decoding.layers import CrossAttention, FeedForward, Heads, Layer, Transform
from cofactbench.decoding.projection import Projection
from cofactbench.decoding.stacks import Decoder, Encoder


def build_stacks(model: Any, frozen: bool) -> tuple[Encoder, Decoder]:
    """Frozen stacks pack their own copy of the weights, so `model` may be dropped. Others train it."""
    config = model.config
    stack = _t5_stack if config.model_type == "t5" else _bart_stack
    head = Projection(model.lm_head, frozen=frozen)
    scale = config.d_model**-0.5 if config.model_type == "t5" and config.scale_decoder_outputs else None
    bias = getattr(model, "final_logits_bias", None)
    bias = bias[0] if bias is not None and bias.any() else None

    def output(states: Tensor) -> Tensor:
        logits = head(states if scale is None else states * scale)
        return logits if bias is None else logits + bias

    encoder = Encoder(**stack(model.get_encoder(), config, frozen))
    return encoder, Decoder(**stack(model.get_decoder(), config, frozen), output=output)


def _bart_stack(stack: Any, config: Any, frozen: bool) -> dict[str, Any]:
    """BART normalises after each block and after the embeddings; PEGASUS before each block and at the end."""
    pegasus = config.model_type == "pegasus"
    tokens, table = stack.embed_tokens.weight, stack.embed_positions.weight
    scale = config.d_model**0.5 if config.scale_embedding else 1.0
    offset = 0 if pegasus else 2
    first: Transform = _identity if pegasus else stack.layernorm_embedding
    linear = partial(Projection, frozen=frozen)

    def layer(block: Any) -> Layer:
        own, cross = block.self_attn, None
        if source := getattr(block, "encoder_attn", None):
            projections = linear(source.q_proj), linear(source.k_proj, source.v_proj), linear(source.out_proj)
            cross = CrossAttention(block.encoder_attn_layer_norm, *projections)
        up = linear(block.fc1, activation=config.activation_function)
        return Layer(
            heads=Heads(own.num_heads, own.head_dim**-0.5, config.attention_dropout),
            self_norm=block.self_attn_layer_norm,
            queries_keys_values=linear(own.q_proj, own.k_proj, own.v_proj),
            self_output=linear(own.out_proj),
            cross=cross,
            feed_forward_norm=block.final_layer_norm,
            feed_forward=FeedForward(up, None, linear(block.fc2), config.activation_dropout),
            norm_first=pegasus,
            dropout=config.dropout,
        )

    return {
        "embed": lambda ids: F.embedding(ids, tokens, config.pad_token_id) * scale,
        "place": lambda embeddings, positions: first(embeddings + F.embedding(positions + offset, table)),
        "distance_bias": None,
        "layers": [layer(block) for block in stack.layers],
        "finish": stack.layer_norm if pegasus else _identity,
        "dropout": config.dropout,
        "final_dropout": 0.0,
    }


def _t5_stack(stack: Any, config: Any, frozen: bool) -> dict[str, Any]:
    """T5 has no position embeddings and does not scale attention; its first layer's bias serves all layers."""
    first = stack.block[0].layer[0].SelfAttention
    table, bucket, bidirectional = first.relative_attention_bias, first._relative_position_bucket, not first.is_decoder
    buckets, farthest = config.relative_attention_num_buckets, config.relative_attention_max_distance
    linear = partial(Projection, frozen=frozen)

    def norm(module: Any) -> Transform:
        return lambda x: F.rms_norm(x, module.weight.shape, module.weight, module.variance_epsilon)

    def layer(block: Any) -> Layer:
        own, dense, cross = block[0].SelfAttention, block[-1].DenseReluDense, None
        if source := getattr(block[1], "EncDecAttention", None):
            projections = linear(source.q), linear(source.k, source.v), linear(source.o)
            cross = CrossAttention(norm(block[1].layer_norm), *projections)
        up = linear(dense.wi_0 if config.is_gated_act else dense.wi, activation=config.dense_act_fn)
        gate = linear(dense.wi_1) if config.is_gated_act else None
        return Layer(
            heads=Heads(config.num_heads, 1.0, config.dropout_rate),
            self_norm=norm(block[0].layer_norm),
            queries_keys_values=linear(own.q, own.k, own.v),
            self_output=linear(own.o),
            cross=cross,
            feed_forward_norm=norm(block[-1].layer_norm),
            feed_forward=FeedForward(up, gate, linear(dense.wo), config.dropout_rate),
            norm_first=True,
            dropout=config.dropout_rate,
        )

    return {
        "embed": stack.embed_tokens,
        "place": lambda embeddings, _: embeddings,
        "distance_bias": lambda distance: table(bucket(distance, bidirectional, buckets, farthest)),
        "layers": [layer(block.layer) for block in stack.block],
        "finish": norm(stack.final_layer_norm),
        "dropout": config.dropout_rate,
        "final_dropout": config.dropout_rate,
    }


def _identity(x: Tensor) -> Tensor:
    return x
