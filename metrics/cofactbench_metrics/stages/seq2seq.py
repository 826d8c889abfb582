"""What a PEGASUS, BART or T5 model writes, and how likely it finds given tokens."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from cofactbench import Context

if TYPE_CHECKING:
    from cofactbench import Source


def write(context: Context, model: str, prompts: Sequence[str], max_new_tokens: int) -> list[str]:
    """The greedy output for each prompt, whatever search settings the checkpoint stores."""

    def compute(new: list[str]) -> list[str]:
        from cofactbench import Search, decode

        search = Search(num_beams=1, max_new_tokens=max_new_tokens)
        return [found.texts[0] for found in decode(context.backbone(model), new, search, batch_size=context.batch_size)]

    return context.cached(("write", 1, max_new_tokens), prompts, compute, [model])


def choose(
    context: Context, model: str, prompts: Sequence[str], token_ids: Sequence[int], max_tokens: int = 2048
) -> list[list[float]]:
    """The logits of `token_ids`, such as those of "no" and "yes", at the first step. A longer prompt loses its end."""

    def compute(new: list[str]) -> list[list[float]]:
        backbone = context.backbone(model, max_source_tokens=max_tokens)

        def run(batch: "list[Source]") -> Any:
            start = backbone.pad([[backbone.special.start]] * len(batch))
            states = backbone.decoder.force(start, backbone.encode(batch))
            return backbone.decoder.logits(states)[:, 0, list(token_ids)].tolist()

        sources = backbone.sources(new)
        return context.batched(sources, [len(source.ids) for source in sources], run)

    return context.cached(("choose", 1, token_ids, max_tokens), prompts, compute, [model])


class Forced(NamedTuple):
    """A text under teacher forcing."""

    tokens: list[tuple[int, int, float]]
    """Each token's start and end in the text, and its probability."""
    cut: bool
    """Whether the prompt was longer than the limit."""


def token_probabilities(
    context: Context, model: str, pairs: Sequence[tuple[str, str]], max_tokens: int = 1024
) -> list[Forced]:
    """How likely each token of the text is, for each (prompt, text). A prompt is encoded once for all its texts."""

    def compute(new: list[tuple[str, str]]) -> list[Forced]:
        backbone = context.backbone(model, max_source_tokens=max_tokens)
        texts: dict[str, list[str]] = {}
        for prompt, text in new:
            texts.setdefault(prompt, []).append(text)

        def run(batch: "list[Source]") -> list[dict[tuple[str, str], Forced]]:
            rows = [(source, text) for source in batch for text in texts[source.document]]
            targets = backbone.targets_with_spans([text for _, text in rows], max_tokens)
            labels = [ids for ids, _ in targets]
            states = backbone.decoder.force(backbone.shifted(labels), backbone.encode(batch))
            found: dict[str, dict[tuple[str, str], Forced]] = {source.document: {} for source in batch}
            for (source, text), ids, (_, spans), row in zip(rows, labels, targets, states, strict=True):
                chances = backbone.decoder.logits(row[: len(ids)]).softmax(-1)[range(len(ids)), ids].tolist()
                tokens = [(*span, chance) for span, chance in zip(spans, chances, strict=True) if span[1] > span[0]]
                found[source.document][source.document, text] = Forced(tokens, source.cut)
            return list(found.values())

        sources = backbone.sources(list(texts))
        forced: dict[tuple[str, str], Forced] = {}
        for count in set(map(len, texts.values())):  # the decoder wants as many rows for each prompt of a batch
            group = [source for source in sources if len(texts[source.document]) == count]
            for part in context.batched(group, [len(source.ids) for source in group], run):
                forced |= part
        return [forced[prompt, text] for prompt, text in new]

    found = context.cached(("force", 2, max_tokens), pairs, compute, [model])
    return [Forced([tuple(token) for token in tokens], cut) for tokens, cut in found]
