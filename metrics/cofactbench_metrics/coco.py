"""CoCo: how much less likely the summary's key words become once the source hides them."""

from bisect import bisect_right
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Literal, TypeAlias

from cofactbench import NOTHING_TO_CHECK, SOURCE_CUT, Context, Label, Metric, ModelName, Sample, Score, Scores, Settings
from cofactbench_metrics.stages.casing import READING, claims
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.parse import Mention, parse, split_tokens
from cofactbench_metrics.stages.seq2seq import Forced, token_probabilities
from cofactbench_metrics.stages.tensors import read_config
from cofactbench_metrics.stages.text import opening, sentences

BART = "facebook/bart-large-cnn"

Mask: TypeAlias = Literal["token", "span", "sentence", "document"]

_KEY_TAGS = {"ADJ", "ADP", "ADV", "AUX", "INTJ", "NOUN", "NUM", "PRON", "PROPN", "VERB", "X"}
_MAX_TOKENS = 1024


class CoCoSettings(Settings):
    model: ModelName = BART
    """A summarization model."""
    mask: Mask = "token"
    """What to hide: each key word, the five words around it, its sentence, or the whole source."""
    prefix: str | None = None
    """What precedes the source. By default, the summarization prefix in the checkpoint's configuration, if any."""


def masked(source: Sequence[str], keys: Collection[str], mask: Mask, mask_token: str) -> str:
    """The source's sentences as tokens between spaces, with one mask for each hidden token. `keys` are lower case."""
    tokens: list[str] = []
    hidden: set[int] = set()
    for sentence in source:
        start = len(tokens)
        tokens += [token.text for token in split_tokens(sentence)]
        matches = [place for place in range(start, len(tokens)) if tokens[place].lower() in keys]
        if mask == "document" or (mask == "sentence" and matches):
            hidden.update(range(start, len(tokens)))
        reach = 2 if mask == "span" else 0
        hidden.update(place + step for place in matches for step in range(-reach, reach + 1))
    return " ".join(mask_token if place in hidden else token for place, token in enumerate(tokens))


class CoCo(Metric[CoCoSettings]):
    """Mean fall in the probability of the summary's key words when they are masked in the source."""

    title = "CoCo"
    settings_type = CoCoSettings
    source = "Xie et al. 2021, Factual Consistency Evaluation for Text Summarization via Counterfactual Estimation"
    departures = (
        "A key word counts even with punctuation attached; the original drops those. "
        "A checkpoint with no weights for a mask, as bart-large-cnn is, hides words with its unknown token. "
        f"{READING}"
    )
    bounds = (-1.0, 1.0)
    factuality = True
    needs_parser = True

    @property
    def label(self) -> Label:
        return "original weights" if self.settings.model == BART else "stand-in"

    def score(self, samples: list[Sample], context: Context) -> Scores:
        model, prefix = self.settings.model, self.settings.prefix
        if prefix is None:
            prefix = (read_config(model).get("task_specific_params") or {}).get("summarization", {}).get("prefix", "")
        tokenizer = context.tokenizer(model)
        mask_token = tokenizer.mask_token or tokenizer.unk_token
        keys, pairs = [], []
        for sample, parsed in zip(
            samples, parse(context, [claims(s.summary, s.document) for s in samples]), strict=True
        ):
            summary, offset, found = " ".join(sentence.text for sentence in parsed), 0, []
            for sentence in parsed:
                starts = [(offset + token.idx, len(token)) for token in sentence if token.pos_ in _KEY_TAGS]
                found += [Mention(summary, start, start + length) for start, length in starts]
                offset += len(sentence.text) + 1
            source = sentences(opening(sample.document, _MAX_TOKENS))
            counterfactual = masked(source, {key.text.lower() for key in found}, self.settings.mask, mask_token)
            keys.append(found)
            pairs.append([(prefix + " ".join(source), summary), (prefix + counterfactual, summary)] if found else [])
        return list(
            map(_score, keys, grouped(lambda flat: token_probabilities(context, model, flat, _MAX_TOKENS), pairs))
        )


def _score(keys: list[Mention], forced: list[Forced]) -> Score:
    """Each word stands by its first token."""
    if not keys:
        return Score(0.0, {"words": []}, (NOTHING_TO_CHECK,))
    whole, hidden = forced
    ends = [end for _, end, _ in whole.tokens]
    firsts = [(key, place) for key in keys if (place := bisect_right(ends, key.start)) < len(ends)]
    falls = [whole.tokens[place][2] - hidden.tokens[place][2] for _, place in firsts]
    evidence = [
        {"summary_span": key.text, "probability": whole.tokens[place][2], "score": fall}
        for (key, place), fall in zip(firsts, falls, strict=True)
    ]
    return Score(fmean(falls or [0.0]), {"words": evidence}, (SOURCE_CUT,) if whole.cut else ())
