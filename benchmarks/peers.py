"""The same work on stock transformers and on CTranslate2, each written to be as fast as it plainly can be."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import LogitsProcessor, LogitsProcessorList
from transformers.modeling_outputs import BaseModelOutput

from cofactbench.cofactsum import dda
from cofactbench.cofactsum.scorer import Method, debias
from cofactbench.decoding.backbone import Backbone, Source
from cofactbench.decoding.options import Search


@torch.inference_mode()
def generate(model: Any, backbone: Backbone, sources: Sequence[Source], options: Search, size: int) -> None:
    ordered = sorted((source.ids for source in sources), key=len)
    for start in range(0, len(ordered), size):
        rows = ordered[start : start + size]
        mask = backbone.pad([[1] * len(ids) for ids in rows], 0)
        model.generate(backbone.pad(rows), attention_mask=mask, do_sample=False, **asdict(options))


def translator(checkpoint: Path, folder: Path) -> Any:
    """The checkpoint converted for CTranslate2, in int8, on as many threads as torch has."""
    import ctranslate2

    if not folder.exists():
        ctranslate2.converters.TransformersConverter(str(checkpoint)).convert(str(folder), quantization="int8")
    return ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=torch.get_num_threads())


def translate(model: Any, backbone: Backbone, sources: Sequence[Source], options: Search, size: int) -> None:
    model.translate_batch(
        [backbone.tokenizer.convert_ids_to_tokens(source.ids) for source in sources],
        max_batch_size=size,
        beam_size=options.num_beams,
        length_penalty=options.length_penalty,
        no_repeat_ngram_size=options.no_repeat_ngram_size,
        min_decoding_length=options.min_new_tokens,
        max_decoding_length=options.max_new_tokens,
    )


class CoFactSumProcessor(LogitsProcessor):
    """CoFactSum inside `generate`, for one article, with every cache that is valid.

    x is encoded once, the base step is `generate`'s own, ICT keeps a cache, and x' is encoded once per step for all
    beams. `model` needs eager attention, whose weights and last states are read through hooks.
    """

    def __init__(self, model: Any, fused: Any, ict: Any, backbone: Backbone, source: Source, method: Method) -> None:
        """`fused` is `model` with fused attention, for the passes that need no attention weights."""
        self.model, self.fused, self.ict, self.method, self.mask_id = model, fused, ict, method, backbone.mask_id
        self.ids, self.maskable = backbone.pad([source.ids]), backbone.pad([source.maskable], 0)[0].bool()
        self.attention: list[Tensor] = []
        self.states: dict[Any, Tensor] = {}
        self.prefixes: dict[tuple[int, ...], int] = {}
        self.cache: Any = None

    @torch.inference_mode()
    def generate(self, options: Search) -> list[int]:
        crosses = [m for name, m in self.model.named_modules() if name.endswith(("EncDecAttention", "encoder_attn"))]
        hooks = [m.register_forward_hook(lambda _, __, out: self.attention.append(out[-1][0, :, -1])) for m in crosses]
        for decoder in (self.model.get_decoder(), self.fused.get_decoder()):
            hooks.append(decoder.register_forward_hook(lambda m, _, out: self.states.update({m: out[0][:, -1]})))
        hooks.append(self.model.register_forward_hook(lambda m, _, out: self.states.update({m: out.logits[:, -1]})))
        self.encoded = self.fused.get_encoder()(self.ids).last_hidden_state
        tokens: list[int] = self.model.generate(
            encoder_outputs=BaseModelOutput(self.encoded),
            logits_processor=LogitsProcessorList([self]),
            do_sample=False,
            **asdict(options),
        )[0, 1:].tolist()
        for hook in hooks:
            hook.remove()
        return tokens

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        attention, self.attention = torch.stack(self.attention).float().mean((0, 1)), []
        ict_logits = self._ict(input_ids)
        if int(scores[0].isfinite().sum()) == 1:  # a forced token
            return scores
        count = max(1, int(self.method.rho * int(self.maskable.sum()) + 1e-9))
        chosen = attention.masked_fill(~self.maskable, -1).topk(count).indices
        masked = self.fused.get_encoder()(self.ids.index_fill(1, chosen, self.mask_id)).last_hidden_state
        decoder = self.fused.get_decoder()
        decoder(input_ids, encoder_hidden_states=masked.expand(len(input_ids), -1, -1), use_cache=False)
        states, config = self.states[decoder], self.fused.config
        ecm_logits = self.fused.lm_head(
            states * config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else states
        )
        ecm_logits = ecm_logits + getattr(self.fused, "final_logits_bias", 0)
        assert self.method.predictor
        strength = dda.smooth(
            self.method.predictor.inconsistency(dda.features(self.states[self.model.get_decoder()], states))
        )
        biases = [(strength * self.method.alpha, ecm_logits.float()), (strength * self.method.beta, ict_logits.float())]
        return debias(self.states[self.model].float(), biases, "logit").masked_fill(scores.isinf(), -torch.inf)

    def _ict(self, input_ids: Tensor) -> Tensor:
        rows = [tuple(row) for row in input_ids.tolist()]
        if self.cache is not None:  # the cross-attention cache is the same for all beams, so it stays as it is
            parents = input_ids.new_tensor([self.prefixes[row[:-1]] for row in rows])
            self.cache.self_attention_cache.reorder_cache(parents)
        self.prefixes = {row: place for place, row in enumerate(rows)}
        encoded = BaseModelOutput(self.encoded.expand(len(rows), -1, -1))
        output = self.ict(encoder_outputs=encoded, decoder_input_ids=input_ids[:, -1:], past_key_values=self.cache)
        self.cache = output.past_key_values
        logits: Tensor = output.logits[:, -1]
        return logits


def ict_loss(model: Any, ids: Tensor, mask: Tensor, labels: Tensor, rho: float) -> Tensor:
    """Eq. 9 on the stock model: one encoding without gradients, and a decoder pass per stream, narrowed by hooks."""
    with torch.no_grad():
        encoded = model.get_encoder()(ids, attention_mask=mask)
    counts = (rho * mask.sum(1)).long().clamp(min=1).view(-1, 1, 1, 1)
    padding = (mask == 0)[:, None, None]

    def stream(important: bool) -> Tensor:
        def narrow(module: Any, arguments: Any, keywords: Any) -> Any:
            t5 = hasattr(module, "q")
            query, key = (module.q, module.k) if t5 else (module.q_proj, module.k_proj)
            inputs = query(arguments[0] if arguments else keywords["hidden_states"]), key(keywords["key_value_states"])
            q, k = (x.unflatten(2, (module.n_heads if t5 else module.num_heads, -1)).transpose(1, 2) for x in inputs)
            scores = (q.detach() @ k.detach().mT).float().masked_fill(padding, -torch.inf)
            top = scores.topk(int(counts.max())).values
            chosen = scores >= top.gather(3, (counts - 1).expand(*top.shape[:3], 1))
            bias = torch.zeros_like(scores).masked_fill_((chosen != important) | padding, -1e9)
            return arguments, keywords | ({"position_bias": bias, "mask": None} if t5 else {"attention_mask": bias})

        crosses = [m for name, m in model.named_modules() if name.endswith(("EncDecAttention", "encoder_attn"))]
        hooks = [module.register_forward_pre_hook(narrow, with_kwargs=True) for module in crosses]
        inputs = model.prepare_decoder_input_ids_from_labels(labels)
        logits: Tensor = model(encoder_outputs=encoded, decoder_input_ids=inputs, use_cache=False).logits
        for hook in hooks:
            hook.remove()
        return logits[labels >= 0].float().log_softmax(-1)

    log_u, log_r, gold = stream(True), stream(False), labels[labels >= 0][:, None]
    unlikelihood = -(1 - log_u.gather(1, gold).exp()).clamp(min=1e-6).log().mean()
    return unlikelihood - log_r.gather(1, gold).mean() - 0.01 * (log_u.exp() * (log_u - log_r)).sum(1).mean()
