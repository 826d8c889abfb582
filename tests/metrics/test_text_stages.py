import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cofactbench_metrics.stages import retrieve
from cofactbench_metrics.stages.casing import claims, restore_case
from cofactbench_metrics.stages.overlap import token_f1
from cofactbench_metrics.stages.text import MAX_SENTENCE_WORDS, opening, pack, sentences, words
from metric_kit import ARTICLE, FILLER


@pytest.mark.parametrize(
    "expected",
    [
        ["Mr. Reyes paid $3.5m in 2015.", "He left."],
        ["J. K. Varga said “no.”", "Nobody minded!", "Why?"],
        ["She lives at No. 10 in the U.S. capital.", "It rained."],
        ["She moved to the U.S.", "The rest stayed."],
        ["rain fell .", "roads shut ."],
    ],
)
@pytest.mark.parametrize("gap", [" ", "\n", "\r\n\r\n"])
def test_sentences(expected, gap):
    assert list(sentences(gap.join(expected))) == expected


def test_line_breaks_end_highlights_but_not_wrapped_sentences():
    assert sentences("Rain fell\nRoads shut") == ("Rain fell", "Roads shut")
    assert sentences("Rain fell and the\nroads shut.") == ("Rain fell and the roads shut.",)


def test_text_without_stops_is_cut_into_pieces():
    assert [len(piece.split()) for piece in sentences("rain " * 250)] == [MAX_SENTENCE_WORDS, MAX_SENTENCE_WORDS, 10]


def test_text_without_spaces_is_cut_into_pieces():
    assert [len(word) for word in sentences(f"a {'(' * 1100}b")[0].split()] == [1, 500, 500, 101]


ODD_TEXT = st.lists(st.sampled_from([*".?,'` \n_İßǆ²3", "no", "Mr", "rain", "Paris", "-lrb-", "n't", " . "])).map(
    "".join
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(ODD_TEXT, ODD_TEXT)
def test_no_letter_is_lost_and_any_summary_has_a_claim(summary, source):
    assert [c for c in "".join(sentences(summary)) if c.isalnum()] == [c for c in summary if c.isalnum()]
    assert bool(claims(summary, source)) == any(map(str.isalnum, summary))


def test_numbers_are_not_merged():
    assert words("3.5 million, 35 and 1,000") == ["3.5", "million", "35", "and", "1000"]
    assert token_f1("3.5", "35") == token_f1("2-1", "21") == 0
    assert token_f1("3.5 million", "35 million") == 0.5
    assert token_f1("The 1,000 U.S. troops.", "1000 us troops") == token_f1("the", "a") == 1


@pytest.mark.parametrize(
    ("summary", "source", "expected"),
    [
        ("ines left paris .", ARTICLE, "Ines left Paris."),
        ("Then ines varga left paris.", ARTICLE, "Then Ines Varga left Paris."),
        ("-lrb- norvik -rrb- did n't pay $ 5 .", ARTICLE, "(Norvik) didn't pay $5."),
        ("a new mayor for new york", "He is new. She is new. We left New York.", "A new mayor for New York"),
        ("The reading was low.", "They beat Reading.", "The reading was low."),
        ("Varga left for paris and Leeds.", ARTICLE, "Varga left for paris and Leeds."),
    ],
)
def test_case_is_restored_only_where_it_was_lost(summary, source, expected):
    assert restore_case(summary, source) == expected


def test_retrieval_finds_both_halves_of_a_fused_claim():
    index = retrieve.index(f"{FILLER * 120}{ARTICLE} Ines Varga left Paris.")
    passage = index.passage("Ines Varga left Paris on Monday as repairs cost millions.", 12)
    assert passage == "Ines Varga left Paris on Monday. Repairs will cost 3.5 million pounds."
    assert len(index.closest("Nothing matches", 1)) == 1


def test_chunks_and_openings():
    assert list(pack(["a b c d", "e", "f g", "h"], 3)) == ["a b c d", "e f g", "h"]
    assert [opening("a\nb  c", most) for most in (2, 3, 4)] == ["a\nb", "a\nb  c", "a\nb  c"]
