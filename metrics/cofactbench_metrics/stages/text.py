"""Sentences and words, by rule."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

MAX_SENTENCE_WORDS = 120
"""Longer runs, such as unpunctuated transcripts, are cut into pieces, so no model's input grows with the text."""

_ABBREVIATIONS = """mr mrs ms dr prof sr jr st mt ft rev fr gen col lt maj capt sgt cpl pte adm det supt insp ch con
    gov sen rep pres hon rt cllr jan feb aug sept sep oct nov dec inc corp co ltd bros ave blvd vs v etc e.g i.e a.m p.m
    u.s u.k u.n e.u u.s.a d.c l.a n.y ph.d calif fla"""
_STARTERS = "the a an he she it they we i you but and however this that these there his her their in when if"
_WRAPPED = re.compile(r"(?<=[\w,;]) ?\r?\n(?=[a-z])")
_NUMBERED = re.compile(r"(?:\bno|^\d{1,2})\.$", re.IGNORECASE)
_LONG_RUN = re.compile(r"(?<!\S)\S{501,}")
_WORD = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+")


@cache
def _punkt() -> Any:
    """NLTK's splitter, with lists in place of its trained tables, which would be one more download."""
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    parameters = PunktParameters()
    parameters.abbrev_types = set(_ABBREVIATIONS.split())
    parameters.sent_starters = set(_STARTERS.split())
    return PunktSentenceTokenizer(parameters)


def line_sentences(line: str) -> list[str]:
    """The sentences of one line."""
    found: list[str] = []
    for piece in _punkt().tokenize(line):
        # "No. 10" and "1. Rain fell." are one sentence each.
        if found and _NUMBERED.search(found[-1][-4:]) and (piece[0].isdigit() or found[-1][:-1].isdigit()):
            found[-1] += f" {piece}"
        else:
            found.append(piece)
    return found


def break_runs(text: str) -> str:
    """The text with a space after every 500 characters that have none. spaCy takes time by the square of such a run."""
    return _LONG_RUN.sub(lambda run: " ".join(re.findall(".{1,500}", run[0])), text)


@lru_cache(maxsize=256)
def sentences(text: str) -> tuple[str, ...]:
    """The sentences that hold a letter or digit, with single spaces. A line's end ends one, unless it is wrapped."""
    found = []
    for line in _WRAPPED.sub(" ", break_runs(text)).splitlines():
        for sentence in line_sentences(line):
            parts = sentence.split()
            found += [" ".join(parts[i : i + MAX_SENTENCE_WORDS]) for i in range(0, len(parts), MAX_SENTENCE_WORDS)]
    return tuple(sentence for sentence in found if _WORD.search(sentence))


def words(text: str) -> list[str]:
    """Case-folded words. A number stays whole, without separators of thousands: 3.5 is not 35, and 1,000 is 1000."""
    return [re.sub(r",(?=\d{3}(?!\d))", "", word) if "," in word else word for word in _WORD.findall(text.casefold())]


@lru_cache(maxsize=2**14)
def word_set(text: str) -> frozenset[str]:
    return frozenset(words(text))


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    return lru_cache(maxsize=2**16)(PorterStemmer().stem)


def stem(word: str) -> str:
    """Porter's stem of a lower-case word of more than three letters, as in ROUGE."""
    return _stemmer()(word) if len(word) > 3 else word


def pack(pieces: Iterable[str], limit: int) -> Iterator[str]:
    """Consecutive pieces, joined into chunks of at most `limit` words. A longer piece is a chunk of its own."""
    chunk: list[str] = []
    used = 0
    for piece in pieces:
        length = len(piece.split())
        if chunk and used + length > limit:
            yield " ".join(chunk)
            chunk, used = [], 0
        chunk.append(piece)
        used += length
    if chunk:
        yield " ".join(chunk)


def opening(text: str, max_words: int) -> str:
    """The text up to the end of so many words: all that a model with a limit of so many tokens can read."""
    rest = text.split(maxsplit=max_words)[max_words:]
    return text[: len(text) - len(rest[0])].rstrip() if rest else text
