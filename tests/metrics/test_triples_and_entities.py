from itertools import permutations

import pytest
import torch

from cofactbench import NOTHING_TO_CHECK
from cofactbench_metrics.entity_precision import EntityPrecision
from cofactbench_metrics.fact_triples import ClosedTriples, OpenTriples, triple_score
from cofactbench_metrics.stages.open_triples import Triple, open_triples
from cofactbench_metrics.stages.parse import entities
from cofactbench_metrics.stages.relate import relate
from cofactbench_metrics.stages.text import sentences
from metric_kit import ARTICLE, build, scores, tiny_luke, values


def test_worked_value_of_seven_comparable_triples_with_four_shared():
    source = {Triple("Ines", f"r{n}", "same"): "" for n in range(9)}
    summary = {Triple("Ines", f"r{n}", "same" if n < 4 else "other"): "" for n in range(7)}
    summary[Triple("An invented subject", "r0", "same")] = ""
    assert round(triple_score(summary, source, str.__eq__).value, 4) == 0.5714


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Varga sold the house and bought a boat.", [("Varga", "sell", "house"), ("Varga", "buy", "boat")]),
        ("The boat was bought by Varga.", [("Varga", "buy", "boat"), ("boat", "be", "bought")]),
        ("The old bridge did not close on Monday.", [("old bridge", "close on", "Monday", True)]),
        ("Police met a man who owns three dogs.", [("Police", "meet", "man"), ("man", "own", "three dogs")]),
    ],
)
def test_open_triples(context, sentence, expected):
    assert open_triples(*context.parse([sentence])) == [Triple(*triple) for triple in expected]


def test_ft_o(context):
    summaries = ["Varga has left Paris.", "Varga left Paris. The Harlow Bridge closed in May.", "Dogs chase cats."]
    found = scores(build(OpenTriples), context, *((ARTICLE, summary) for summary in summaries))
    assert [(score.value, score.flags) for score in found] == [(1, ()), (0.5, ()), (0, (NOTHING_TO_CHECK,))]
    wrong = found[1].evidence["triples"][1]
    assert (wrong["object"], wrong["source_object"], wrong["source_span"]) == ("May", "March", sentences(ARTICLE)[1])
    assert scores(build(OpenTriples, match="exact"), context, (ARTICLE, summaries[0]))[0].flags == (NOTHING_TO_CHECK,)


def test_ft_c_with_luke_equals_classifying_every_pair_one_at_a_time(context, tmp_path):
    name, model, tokenizer = tiny_luke(tmp_path / "luke", ("per:origin", "per:employee_of", "no_relation"))

    def literal_triples(text):
        found = {}
        for sentence in context.parse(sentences(text)):
            for head, tail in permutations(entities(sentence), 2):
                spans = [(head.start, head.end), (tail.start, tail.end)]
                with torch.inference_mode():
                    logits = model(**tokenizer(sentence.text, entity_spans=spans, return_tensors="pt")).logits
                found[head, tail] = model.config.id2label[logits.argmax().item()]
        assert relate(context, name, list(found)) == list(found.values())
        return {(head.text, label, tail.text) for (head, tail), label in found.items() if label != "no_relation"}

    summary = "Ines Varga left Paris on Friday. Tomas Reyes, the chief executive of Norvik, opened a factory in Rome."
    claimed, known = literal_triples(summary), literal_triples(ARTICLE)
    comparable = {triple for triple in claimed if triple[:2] in {other[:2] for other in known}}
    expected = len(comparable & known) / len(comparable)
    assert 0 < expected < 1
    assert values(build(ClosedTriples, "paper", model=name), context, (ARTICLE, summary)) == [expected]


def test_ft_c_stand_in(warm):
    source = "It rained. Maria Lopez was born in Chicago. John Baker is married to Maria Lopez."
    summaries = ["Maria Lopez was born in Chicago.", "Maria Lopez was born in Boston.", "It rained."]
    found = scores(build(ClosedTriples), warm, *((source, summary) for summary in summaries))
    assert [(score.value, score.flags) for score in found] == [(1, ()), (0, ()), (0, (NOTHING_TO_CHECK,))]
    assert found[0].evidence["triples"][0]["relation"] == "per:city_of_birth"


def test_entity_precision(context):
    pair = ("Barack Obama met 3 senators in Chicago.", "President Obama met three senators in Boston on Friday.")
    [score] = scores(build(EntityPrecision), context, pair)
    found = {entity["summary_span"]: entity["score"] for entity in score.evidence["entities"]}
    assert (found, score.value) == ({"Obama": 1, "three": 1, "Boston": 0, "Friday": 0}, 0.5)
    [names] = scores(build(EntityPrecision, entities="names"), context, pair)
    assert [entity["summary_span"] for entity in names.evidence["entities"]] == ["Obama", "Boston"]
