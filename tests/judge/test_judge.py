"""The judge on its real model: what it must catch, and what must not move it."""

import math

import pytest

from cofactbench import CofactError, Store
from cofactbench_metrics.judge import Judge
from cofactbench_reports.highlights import Text, highlights
from metric_kit import ARTICLE, FILLER, WarmContext, build, scores, tiny_albert, tiny_bert, values

JUDGE = build(Judge)
LEFT = "Ines Varga left Paris."
COST = "Repairs will cost 3.5 million."


class OwnContext(WarmContext):
    """Lets go of the large model when this module is done."""

    loaded = {}  # noqa: RUF012


@pytest.fixture(scope="module")
def common(tmp_path_factory):
    yield OwnContext(Store(tmp_path_factory.mktemp("store")), "cpu")
    OwnContext.loaded.clear()


@pytest.mark.parametrize(
    ("faithful", "unfaithful"),
    [
        (LEFT, "Ines Varga left Boston."),
        (LEFT, "Tomas Reyes left Paris."),
        (COST, "Repairs will cost 35 million."),
        (COST, "Repairs will cost 3.5 billion."),
        ("The Harlow Bridge closed in March.", "The Harlow Bridge did not close in March."),
        ("A storm shut the Harlow Bridge.", "A fire shut the Harlow Bridge."),
        (LEFT, f"{LEFT} He died."),
    ],
)
def test_an_error_takes_the_score_below_one_half(common, faithful, unfaithful):
    good, bad = values(JUDGE, common, (ARTICLE, faithful), (ARTICLE, unfaithful))
    assert good > 0.5 > bad


def test_an_error_in_the_twelfth_sentence_is_the_weakest_claim(common):
    facts = [f"Line {number} opened in {1990 + number}." for number in range(1, 13)]
    source, wrong = " ".join(facts), "Line 12 opened in 1991."
    good, bad = scores(JUDGE, common, (source, source), (source, " ".join([*facts[:11], wrong])))
    assert good.value > 0.5 > bad.value
    assert (bad.evidence["weakest"]["summary_span"], len(bad.evidence["others"])) == (wrong, 11)


def test_true_claims_never_make_up_for_a_false_one(common):
    wrong = "Ines Varga left Boston."
    alone, padded = values(JUDGE, common, (ARTICLE, wrong), (ARTICLE, f"{wrong} {ARTICLE}"))
    assert padded <= alone


def test_a_copy_that_drops_a_denial_is_caught(common):
    [value] = values(
        JUDGE, common, ("It is not true that the bridge closed on Monday.", "The bridge closed on Monday.")
    )
    assert value < 0.5


def test_evidence_after_1500_words_is_found(common):
    late, absent = scores(JUDGE, common, (FILLER * 116 + ARTICLE, LEFT), (FILLER * 116, LEFT))
    assert late.value > 0.5 > absent.value
    assert late.evidence["weakest"]["source_span"] == "Ines Varga left Paris on Monday."
    assert late.flags == ()


def test_lower_cased_and_tokenized_output_scores_as_the_cased(common):
    cased, lower, invented = scores(
        JUDGE, common, (ARTICLE, LEFT), (ARTICLE, "ines varga left paris ."), (ARTICLE, "ines varga left boston .")
    )
    assert lower == cased
    assert invented.evidence["weakest"]["absent"] == ["boston"]


def test_a_pronoun_with_nothing_to_refer_to_lowers_the_score(common):
    named, bare = values(JUDGE, common, (ARTICLE, LEFT), (ARTICLE, "She left Paris."))
    assert named > bare


def test_a_copied_pronoun_after_the_wrong_name_is_caught(common):
    arrest, charge, witness = "Ann Lee was arrested.", "She was charged with murder.", "Mary Cole was the only witness."
    source = f"{arrest} {charge} {witness}"
    good, bad = values(JUDGE, common, (source, f"{arrest} {charge}"), (source, f"{witness} {charge}"))
    assert good > 0.5 > bad


def test_the_report_marks_the_false_claim_and_its_closest_sentence(common):
    summary = f"{LEFT} Repairs will cost 35 million."
    [score] = scores(JUDGE, common, (ARTICLE, summary))
    unsupported, sources = highlights("judge", score.evidence, Text(summary), Text(ARTICLE))
    assert [summary[start:end] for start, end, _ in unsupported] == ["Repairs will cost 35 million."]
    assert ARTICLE[slice(*sources[0][:2])] == "Repairs will cost 3.5 million pounds."
    assert score.evidence["weakest"]["absent"] == ["35"]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    folder, *_ = tiny_bert(tmp_path_factory.mktemp("nli"), labels=("entailment", "neutral", "contradiction"))
    return build(Judge, model=folder)


def test_the_rest_of_the_batch_changes_nothing(tiny, context, tmp_path):
    short, long = ("Rain fell. Roads shut.", "Rain shut roads."), (ARTICLE, "Reyes, who runs Norvik, went to Leeds.")
    together = values(tiny, WarmContext(Store(tmp_path), "cpu", "float32"), long, short)
    assert together[1] == pytest.approx(values(tiny, context, short)[0], abs=1e-6)


def test_odd_text_is_scored(tiny, context):
    pairs = [
        (ARTICLE, "? Rain fell."),
        ("Мост закрыт.", "Мост [SEP] </s>"),
        ("1", "7"),
        ("-lrb-", "-lrb-"),
        ("½ İ", "²"),
    ]
    assert all(math.isfinite(value) for value in values(tiny, context, *pairs))


def test_the_order_of_the_labels_comes_from_the_configuration(context, tmp_path):
    def evidence(name, labels):
        [score] = scores(build(Judge, model=tiny_albert(tmp_path / name, labels)[0]), context, ("a b", "c"))
        return score.evidence["weakest"]

    one = evidence("one", ("entailment", "neutral", "contradiction"))
    other = evidence("other", ("contradiction", "neutral", "entailment"))
    assert one["entailment"] == pytest.approx(other["contradiction"])


def test_another_model_is_a_stand_in(tiny):
    assert (JUDGE.label, tiny.label) == (None, "stand-in")


def test_a_two_way_model_is_refused(context, tmp_path):
    with pytest.raises(CofactError, match=r"judge\.model must tell entailment, neutral and contradiction apart"):
        build(Judge, model=tiny_bert(tmp_path / "two")[0]).prepare(context)
