"""The judge's passages, its arithmetic and its fit, without the large model."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit, logsumexp

from cofactbench import Example
from cofactbench_metrics.judge import edits, fitting
from cofactbench_metrics.judge.combination import WEIGHTS, probability, soft_minimum
from cofactbench_metrics.judge.passages import passage
from metric_kit import ARTICLE, FILLER, tiny_bert


def test_a_passage_gathers_a_claims_words_from_all_over_the_source():
    source = f"Ines Varga is 24. {FILLER * 50}Varga teaches maths at a high school in the north of Leeds. {FILLER * 50}"
    found = passage(source, "Ines Varga, 24, teaches maths at a high school in the north of Leeds.")
    assert "Ines Varga is 24." in found.text
    assert found.support == "Varga teaches maths at a high school in the north of Leeds."


def test_a_passage_does_not_grow_with_the_source():
    claim = "Walkers saw Varga leave."
    assert passage(FILLER * 2000 + ARTICLE, claim) == passage(FILLER * 100 + ARTICLE, claim)


@pytest.mark.parametrize(
    ("claim", "verbatim"),
    [
        ("it cost $ 5 .", True),
        ("It cost £5.", False),
        ("It cost $5?", False),
        ("It cost.", False),
        ("It fell 5.", False),
    ],
)
def test_only_a_whole_sentence_with_its_signs_is_verbatim(claim, verbatim):
    assert passage("It cost $5. It fell -5.", claim).verbatim is verbatim


@pytest.mark.parametrize("odds", [[0.3], [2.0, -1.0, 2.5], [-900.0, 900.0]])
def test_the_soft_minimum_and_the_probability_equal_scipys(odds):
    assert soft_minimum(odds) == pytest.approx(-0.25 * logsumexp(-4 * np.array(odds)))
    assert probability(odds[0]) == pytest.approx(expit(odds[0]))


def test_the_fit_finds_known_weights_and_halves_synthetic_claims():
    random = np.random.default_rng(0)
    x = random.normal(size=6000)
    labels = random.random(6000) < expit(1.5 * x - 1)
    drawn = [({"x": value}, int(label)) for value, label in zip(x, labels, strict=True)]
    assert fitting.fit(drawn, []) == pytest.approx({"x": 1.5, "intercept": -1}, abs=0.1)
    assert fitting.fit(drawn[:50], drawn[50:99] * 2) == pytest.approx(fitting.fit(drawn[:99], []), abs=2e-3)


def test_the_shipped_weights_reward_support_and_punish_what_is_new():
    weights = json.loads(WEIGHTS.read_text())["weights"]
    assert all((weight > 0) == (name == "margin") for name, weight in weights.items() if name != "intercept")


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (edits.swap_entity, "Tomas Reyes has left Paris."),
        (edits.swap_word, "Maria Lopez has opened Paris."),
        (edits.negate, "Maria Lopez has not left Paris."),
        (edits.hide_subject, "She has left Paris."),
    ],
)
def test_edits(context, edit, expected):
    claim, *source = context.parse(["Maria Lopez has left Paris.", "Tomas Reyes has opened a factory."])
    made = edit(claim, source)
    assert expected in made
    assert claim.text not in made


def test_synthetic_pairs_depend_on_their_own_example_alone(context):
    one, other = Example("1", ARTICLE, "Ines Varga has left Paris."), Example("2", FILLER, "Walkers are resting.")
    alone = list(edits.synthetic([one], context))
    assert (alone[0][0].text, alone[0][1], alone[1][1], alone[-1][1]) == (one.reference, 1, 0, 0)
    assert list(edits.synthetic([other, one], context))[-len(alone) :] == alone


def test_rebuilding_leaves_out_every_article_that_is_evaluated(context, tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    rows = [
        {
            "document": f"Line {n} opened today.",
            "summary": f"Line {n + n % 2} opened.",
            "label": 1 - n % 2,
            "split": "train",
        }
        for n in range(8)
    ]
    labels = write("labels.jsonl", [*rows, rows[0] | {"split": "test"}])
    corpus = write("corpus.jsonl", [{"document": d, "reference": "Varga has left."} for d in (ARTICLE, FILLER)])
    others = write("others.jsonl", [{"article": "line 1 opened today ."}, {"article": FILLER.upper()}])

    people, made = fitting.training_claims(labels, corpus, [others], 100, 100, context)
    assert {claim.document for claim, _ in people} == {row["document"] for row in rows[2:]}
    assert {claim.document for claim, _ in made} == {ARTICLE}

    model, *_ = tiny_bert(tmp_path / "nli", labels=("entailment", "neutral", "contradiction"))
    fitting.rebuild(labels, corpus, [others], model=model, store=tmp_path / "store", output=tmp_path / "weights.json")
    written = json.loads((tmp_path / "weights.json").read_text())
    assert written["weights"].keys() == json.loads(WEIGHTS.read_text())["weights"].keys()
    assert (written["labelled"], all(map(math.isfinite, written["weights"].values()))) == (6, True)


def test_importing_the_judge_loads_no_heavy_library():
    heavy = "{'torch', 'transformers', 'spacy', 'nltk', 'sklearn', 'numpy'}"
    code = f"import sys, cofactbench_metrics.judge\nprint(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
