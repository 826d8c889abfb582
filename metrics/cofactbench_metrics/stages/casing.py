"""Undoing lower-casing and tokenizing, which would hide a summary's names from the parser."""

import re
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import pairwise

from cofactbench_metrics.stages.text import sentences

_WORD = re.compile(r"[^\W_]+")
_BRACKETS = {"-lrb-": "(", "-rrb-": ")", "-lsb-": "[", "-rsb-": "]"}
_TOKENIZED = re.compile(r"\w [.,](?:\s|$)|\w (?:'s|n't)\b|-[lr][rs]b-", re.IGNORECASE)

READING = "Sentences are split by rule, and a tokenized or lower-cased summary is first restored from the source."
"""How `claims` departs from every original."""


def claims(summary: str, source: str) -> tuple[str, ...]:
    """A summary's sentences, as the metrics read them."""
    return sentences(restore_case(summary, source)) or sentences(summary)  # "-lrb-" alone leaves no word


def restore_case(summary: str, source: str) -> str:
    """The summary, detokenized and, if it was lower-cased, cased like the source. Ordinary text stays as it is."""
    plain = detokenize(summary)
    split = sentences(plain)
    if source == source.lower() or any(sentence[1:] != sentence[1:].lower() for sentence in split):
        return plain
    recased = [_recase(sentence, *_forms(source)) for sentence in split]
    changed = sum(a != b for a, b in zip(" ".join(split).split(), " ".join(recased).split(), strict=True))
    # A capital at the start only is also how a proper sentence with no name looks, so then it takes a second sign.
    return "\n".join(recased) if summary == summary.lower() or plain != summary or changed > 1 else plain


def detokenize(text: str) -> str:
    """Text without the spaces and bracket names of Penn Treebank tokens, if it has them."""
    if not _TOKENIZED.search(text):
        return text
    text = re.sub("|".join(_BRACKETS), lambda match: _BRACKETS[match[0].lower()], text, flags=re.IGNORECASE)
    text = re.sub(r"`` ?| ?''", '"', text)
    text = re.sub(r"` ([^`']*) '(?!\w)", r"'\1'", text)
    return re.sub(r"(?<=[(\[$£€]) | (?=[.,;:!?%)\]](?!\w)|(?:n't|'(?:s|re|ve|ll|d|m))\b)", "", text)


@lru_cache(maxsize=16)
def _forms(source: str) -> tuple[dict[str, str], dict[tuple[str, str], tuple[str, str]]]:
    """How the source writes each word, and each pair of neighbours. A sentence's first word says little about that."""
    from spacy.lang.en.stop_words import STOP_WORDS

    split = [_WORD.findall(sentence) for sentence in sentences(source)]
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for _, *rest in split:
        for word in rest:
            counts[word.lower()][word] += 1
    alone = {key: forms.most_common(1)[0][0] for key, forms in counts.items()}
    paired: dict[tuple[str, str], tuple[str, str]] = {}
    for first, *rest in split:
        key = first.lower()
        for left, right in pairwise([alone.setdefault(key, key if key in STOP_WORDS else first), *rest]):
            paired.setdefault((left.lower(), right.lower()), (left, right))
    return alone, paired


def _recase(sentence: str, alone: dict[str, str], paired: dict[tuple[str, str], tuple[str, str]]) -> str:
    written = _WORD.findall(sentence)
    found = [word.lower() for word in written]
    forms = [alone.get(word.lower(), word) for word in written]
    for index, pair in enumerate(pairwise(found)):
        if pair in paired:
            left, forms[index + 1] = paired[pair]
            if left != pair[0] or index == 0 or (found[index - 1], pair[0]) not in paired:
                forms[index] = left
    if forms[0].islower():
        forms[0] = forms[0][0].upper() + forms[0][1:]
    remaining = iter(forms)
    return _WORD.sub(lambda _: next(remaining), sentence)
