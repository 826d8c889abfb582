import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cofactbench_metrics.extractiveness import Coverage, Density, Length, fragments
from cofactbench_metrics.stages.parse import split_tokens
from metric_kit import ARTICLE, build, scores, values


def published_fragments(summary, source):
    """Figure 3 of Grusky et al., step by step."""
    found, i = [], 0
    while i < len(summary):
        best = j = 0
        while j < len(source):
            length = 0
            while i + length < len(summary) and j + length < len(source) and summary[i + length] == source[j + length]:
                length += 1
            best = max(best, length)
            j += max(length, 1)
        if best:
            found.append((i, best))
        i += max(best, 1)
    return found


@settings(derandomize=True, deadline=None)
@given(st.text("abc", max_size=12), st.text("abd", max_size=30))
def test_fragments_equal_the_published_procedure(summary, source):
    assert fragments(summary, source) == published_fragments(summary, source)


PIECES = [
    "Don't",
    "U.S.",
    "(can't)",
    "rain,",
    "Rain",
    "3km",
    ":",
    ")",
    "'",
    "s",
    "a-b",
    "£5",
    " ",
    " ",
    "  ",
    "\n",
    ".",
]


@settings(derandomize=True, deadline=None)
@given(*[st.lists(st.sampled_from(PIECES), min_size=1, max_size=20).map("".join)] * 2)
def test_the_tokens_are_plain_spacys(summary, source):
    own, theirs = ([token.lower_ for token in split_tokens(text)] for text in (summary, source))
    squares = sum(length**2 for _, length in published_fragments(own, theirs))
    assert values(build(Density), None, (source, summary)) == [squares / max(len(own), 1)]


def test_worked_density():
    assert values(build(Density), None, ("a a a b", "a a b")) == [pytest.approx(5 / 3)]


def test_a_copy_stands_out_from_a_paraphrase():
    pairs = [(ARTICLE, "Ines Varga left Paris on Monday."), (ARTICLE, "She quit PARIS on Friday"), (ARTICLE, " ")]
    assert values(build(Coverage), None, *pairs) == [1, 0.4, 0]
    assert values(build(Density), None, *pairs) == [7, 0.8, 0]
    assert scores(build(Coverage), None, pairs[1])[0].evidence == {"fragments": ["PARIS on"]}


def test_length_is_the_same_for_tokenized_text():
    assert values(build(Length), None, ("", "Rain fell, again."), ("", "rain fell , again ."), ("", ".")) == [3, 3, 0]
