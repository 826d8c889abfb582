"""The rules that make and keep edited summaries. Entities are marked in the text, as [Paris|GPE]."""

import re
from random import Random

import pytest
from spacy.lang.en import English

import tiny_models
from cofactbench_baselines.ccgs.candidates import candidates, flagged, negatives
from cofactbench_baselines.corr.corruptions import corruptions
from cofactbench_baselines.negatives.masking import masked
from cofactbench_baselines.negatives.novelty import fact_spans, with_new_facts
from cofactbench_baselines.negatives.swapping import swapped
from cofactbench_baselines.passages import passage
from cofactbench_baselines.spancopy.mentions import copy_labels, mentions_in

NLP = English()
MARK = re.compile(r"\[(.+?)\|(\w+)\]")


def doc(marked):
    parsed = NLP(MARK.sub(r"\1", marked))
    starts = [(len(MARK.sub(r"\1", marked[: mark.start()])), *mark.groups()) for mark in MARK.finditer(marked)]
    parsed.ents = [parsed.char_span(start, start + len(text), label) for start, text, label in starts]
    for token in parsed:
        token.pos_ = "ADP" if token.text in ("on", "in") else "X"
    return parsed


SOURCE = doc(
    "[Ann Lee|PERSON] met [Bob Ray|PERSON] and [Lee|PERSON] in [Paris|GPE] on [Monday|DATE]. "
    "They had [three|CARDINAL] talks in [May|DATE] and [40|CARDINAL] calls on [Friday|DATE] for [£5|MONEY]."
)


def every(draw):
    return {text for seed in range(60) for text in draw(Random(seed))}


def test_swapent_keeps_the_type_and_the_preposition_and_shares_no_token():
    reference = doc("[Ann Lee|PERSON] was in [Paris|GPE] on [Monday|DATE].")
    assert every(lambda rng: swapped(SOURCE, reference, rng)) == {
        "Bob Ray was in Paris on Monday.",
        "Ann Lee was in Paris on Friday.",
    }


def test_corruptions_stay_in_their_pool_and_class():
    reference = doc("Her aide [Ann Lee|PERSON] had [three|CARDINAL] US talks in [May|DATE].")
    found = {
        kind: every(lambda r, kind=kind: [corruptions(SOURCE, reference, r)[kind]])
        for kind in ("entity", "number", "date", "pronoun")
    }
    assert found["entity"] == {f"Her aide {name} had three US talks in May." for name in ("Bob Ray", "Paris")}
    assert found["number"] == {f"Her aide Ann Lee had {number} US talks in May." for number in ("40", "£5")}
    assert found["date"] == {f"Her aide Ann Lee had three US talks in {day}." for day in ("Monday", "Friday")}
    assert {text.split()[0] for text in found["pronoun"]} == {"My", "Your", "His", "Its", "Our", "Their"}
    assert corruptions(SOURCE, doc("Talks ended."), Random(0)) == {}


def test_ccgs_replaces_only_flagged_entities():
    summary = doc("[Ann Ray|PERSON] met [Tom Lee|PERSON] in [Paris|ORG] for a [first|ORDINAL] time on [Monday|DATE].")
    assert [entity.text for entity in flagged(SOURCE, summary)] == ["Tom Lee", "Paris", "first"]
    assert candidates(SOURCE, summary, Random(0)) == [
        f"Ann Ray met {name} in Paris for a first time on Monday." for name in ("Ann Lee", "Bob Ray", "Lee")
    ]
    assert candidates(doc("[Bob Ray|PERSON] " + "spoke " * 2000), summary, Random(0)) == []
    crowd = doc(" and ".join(f"[P{number}|PERSON]" for number in range(30)))
    assert len(set(candidates(crowd, summary, Random(0)))) == 10


def test_ccgs_trains_only_on_supported_references():
    source = doc("[3|CARDINAL] or [three|CARDINAL] of [40|CARDINAL] met [Ann Lee|PERSON] and [Lee|PERSON].")
    assert negatives(source, doc("[Ann Lee|PERSON] met [3|CARDINAL]."), Random(0)) == ["Ann Lee met 40."]
    assert negatives(source, doc("[Tom Lee|PERSON] met [3|CARDINAL]."), Random(0)) == []


def test_a_new_entity_is_new_by_the_rule_of_its_type():
    texts = ["[Tom Lee|PERSON]", "[Paris Opera|ORG]", "[the Rome Opera|ORG]", "[last Monday|DATE]", "[MONDAY|DATE]"]
    assert with_new_facts([doc(text) for text in texts], [SOURCE], False) == [
        "Tom Lee",
        "the Rome Opera",
        "last Monday",
    ]


def test_relations_are_masked_and_compared_by_role_and_lemma(context):
    known, *others = context.parse(
        ["John Smith visited London.", "John Smith visits London.", "John Smith left London.", "It rained."]
    )
    assert with_new_facts(others, [known], True) == ["John Smith left London."]
    assert [masked(known.text, spans) for spans in fact_spans(known, True)] == ["<mask> London.", "John Smith <mask>."]
    assert masked("a b c", [(0, 1), (4, 5)]) == "<mask> b <mask>"


def test_a_passage_has_the_closest_sentences_in_order():
    document = "The cat sat. The bridge shut.\nThe dog ran. Repairs cost £2m."
    assert passage(document, "Repairs to the bridge cost much.", 6) == "The bridge shut. Repairs cost £2m."
    assert passage(document, "Nothing.", 1) == "The cat sat."
    assert passage(document, "Nothing.", 0) == document
    assert passage("", "Nothing.", 5) == ""


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_copies_come_from_the_source_as_it_is_cut(family):
    backbone = tiny_models.backbone(family, prompt="w1 ", max_source_tokens=6 + (family == "bart"))
    (source,) = backbone.sources(["w10 w11 w12 w13 w14"])
    mentions = mentions_in(backbone, source, [(0, 7), (8, 11), (12, 19)])
    assert [mention.text for mention in mentions] == ["w10 w11", "w12"]
    assert all([source.ids[place] for place in mention.positions] == mention.ids for mention in mentions)
    labels = copy_labels(backbone, "The w12 w13 W10 w11", [(0, 7), (8, 11), (12, 19)], mentions, 64)
    size = backbone.config.vocab_size
    assert labels[-4:] == [size + 1, backbone.tokenizer.convert_tokens_to_ids("w13"), size, backbone.special.eos]
