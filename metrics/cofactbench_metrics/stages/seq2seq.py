"""What a sequence-to-sequence model writes, and how likely it finds given tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cofactbench import Context
from cofactbench_metrics.stages.tensors import Row, collate, lengths, pad, tokenize


def write(context: Context, model: str, prompts: Sequence[str], max_new_tokens: int) -> list[str]:
    """The greedy output for each prompt, whatever search settings the checkpoint stores."""

    def compute(new: list[str]) -> list[str]:
        from transformers import GenerationConfig

        tokenizer, network = context.tokenizer(model), context.model("AutoModelForSeq2SeqLM", model)
        tokens = ("decoder_start_token_id", "forced_bos_token_id", "eos_token_id", "pad_token_id")
        network.generation_config = GenerationConfig(**{key: getattr(network.generation_config, key) for key in tokens})

        def run(rows: list[Row]) -> Any:
            written = network.generate(**collate(rows, tokenizer, context), max_new_tokens=max_new_tokens)
            return [text.strip() for text in tokenizer.batch_decode(written, skip_special_tokens=True)]

        rows = tokenize(tokenizer, network, new, truncation=True, max_length=512)
        return context.batched(rows, lengths(rows), run)

    return context.cached(("write", 1, max_new_tokens), prompts, compute, [model])


def choose(
    context: Context, model: str, prompts: Sequence[str], token_ids: Sequence[int], max_tokens: int = 2048
) -> list[list[float]]:
    """The logits of `token_ids`, such as those of "no" and "yes", at the first step. A longer prompt loses its end."""

    def compute(new: list[str]) -> list[list[float]]:
        tokenizer, network = context.tokenizer(model), context.model("AutoModelForSeq2SeqLM", model)

        def run(rows: list[Row]) -> Any:
            start = pad([[network.generation_config.decoder_start_token_id]] * len(rows), 0, context)
            logits = network(**collate(rows, tokenizer, context), decoder_input_ids=start, use_cache=False).logits
            return logits[:, 0, list(token_ids)].float().tolist()

        rows = tokenize(tokenizer, network, new, truncation=True, max_length=max_tokens)
        return context.batched(rows, lengths(rows), run)

    return context.cached(("choose", 1, token_ids, max_tokens), prompts, compute, [model])


class Forced(NamedTuple):
    """A text under teacher forcing."""

    tokens: list[tuple[int, int, float]]
    """Each token's start and end in the text, and its probability."""
    cut: bool
    """Whether the prompt or the text was longer than the limit."""


def token_probabilities(
    context: Context, model: str, pairs: Sequence[tuple[str, str]], max_tokens: int = 1024
) -> list[Forced]:
    """How likely each token of the text is, for each (prompt, text). A prompt is encoded once within a batch."""

    def compute(new: list[tuple[str, str]]) -> list[Any]:
        tokenizer, network = context.tokenizer(model), context.model("AutoModelForSeq2SeqLM", model)
        limit = min(max_tokens, getattr(network.config, "max_position_embeddings", max_tokens))
        distinct = list(dict.fromkeys(prompt for prompt, _ in new))
        # One token more than the limit shows whether there was more.
        encoded = tokenize(tokenizer, network, distinct, truncation=True, max_length=limit + 1)
        prompts = {prompt: list(row["input_ids"]) for prompt, row in zip(distinct, encoded, strict=True)}
        texts = tokenizer([text for _, text in new], return_offsets_mapping=True)

        def known(ids: Any) -> Any:
            """bart-large-cnn's tokenizer has a mask token that its weights lack."""
            return ids.masked_fill(ids >= network.config.vocab_size, tokenizer.unk_token_id)

        def run(numbers: list[int]) -> list[list[float]]:
            asked = list(dict.fromkeys(new[number][0] for number in numbers))
            rows = [{"input_ids": ids[:-1][: limit - 1] + ids[-1:]} for ids in map(prompts.__getitem__, asked)]
            batch, owner = collate(rows, tokenizer, context), [asked.index(new[number][0]) for number in numbers]
            batch["input_ids"] = known(batch["input_ids"])
            states = network.get_encoder()(**batch).last_hidden_state[owner]
            targets = [texts["input_ids"][number][:limit] for number in numbers]
            labels = known(pad(targets, tokenizer.pad_token_id, context))
            inputs = labels.roll(1, dims=1)
            inputs[:, 0] = network.generation_config.decoder_start_token_id
            mask = batch["attention_mask"][owner]
            output = network(encoder_outputs=(states,), attention_mask=mask, decoder_input_ids=inputs, use_cache=False)
            found: list[list[float]] = output.logits.float().softmax(-1).gather(2, labels[..., None])[..., 0].tolist()
            return found

        numbers = sorted(range(len(new)), key=lambda number: new[number][0])
        sizes = [len(prompts[new[number][0]]) for number in numbers]
        forced = dict(zip(numbers, context.batched(numbers, sizes, run), strict=True))
        return [
            (
                [(*span, chance) for span, chance in zip(spans, forced[number], strict=False) if span[1] > span[0]],
                max(len(prompts[new[number][0]]), len(spans)) > limit,
            )
            for number, spans in enumerate(texts["offset_mapping"])
        ]

    found = context.cached(("force", 1, max_tokens), pairs, compute, [model])
    return [Forced([tuple(token) for token in tokens], cut) for tokens, cut in found]
