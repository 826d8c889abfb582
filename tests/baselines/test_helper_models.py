"""The models that make CLIFF's negatives and positives, and a finished CCGS ranker."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers as tf

import cofactbench
import tiny_models
from cofactbench import CofactError, Search, Summary, decode
from cofactbench.api import planned_run
from cofactbench_baselines.ccgs import Ccgs
from cofactbench_baselines.ccgs.ranker import Ranker
from cofactbench_baselines.cliff import positives
from cofactbench_baselines.cliff.settings import CliffTuning
from cofactbench_baselines.negatives import STRATEGIES, regenerating


@pytest.mark.parametrize("strategy", [*(s for s in STRATEGIES if s != "regenrel"), "SwapEnt + syslowcon"])
def test_every_strategy_gives_negatives(strategy, flags, checkpoint):
    settings = {
        "unl.strategy": strategy,
        "unl.mask_filler": checkpoint("bart"),
        "unl.max_negatives": 2,
        "unl.samples": 3,
    }
    settings |= {"negatives.max_new_tokens": 14, "negatives.threshold": 1}
    with planned_run("unl", flags("pegasus", settings)) as plan:
        system = plan.rows[1].system
        training, _ = system.items()
        assert ("unl.mask_filler" in system.models()) == strategy.startswith("mask")
    assert max(len(item.negatives) for item in training) in (1, 2)
    assert not any(item.reference in item.negatives for item in training)


def test_regenrel_cuts_before_a_relation_and_keeps_new_ones(flags, monkeypatch):
    """A random model writes no sentence with a relation, so the continuations are written here."""
    seen = set()

    def continuations(backbone, document, openings, max_tokens, seed):
        seen.update(openings)
        return ["John Smith visited London .", "John Smith bought London ."]

    monkeypatch.setattr(regenerating, "continuations", continuations)
    with planned_run("unl", flags("pegasus", {"unl.strategy": "regenrel"})) as plan:
        training, _ = plan.rows[1].system.items()
    assert {"", "John Smith"} <= seen
    assert next(item for item in training if "John" in item.reference).negatives == ["John Smith bought London ."]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"unl.strategy": "swap"}, "choose from syslowcon"), ({"unl.strategy": "maskent"}, "must be a pretrained BART")],
)
def test_wrong_strategies_are_refused_before_any_work(settings, message, flags, checkpoint):
    with pytest.raises(CofactError, match=message):
        cofactbench.dry_run("unl", **flags("bart", settings | {"unl.mask_filler": checkpoint("t5")}))


@pytest.mark.parametrize("top_p", [0.3, 0.7, 0.99])
def test_nucleus_sampling_has_the_distribution_of_transformers(top_p):
    logits = torch.randn(1, 400, generator=torch.Generator().manual_seed(0)) * 2
    expected = tf.TopPLogitsWarper(top_p)(None, logits).softmax(-1)[0]
    draws = (torch.arange(2000) + 0.5) / 2000
    shares = regenerating.nucleus(logits.expand(2000, -1), draws, top_p).bincount(minlength=400) / 2000
    torch.testing.assert_close(shares, expected, rtol=0, atol=1 / 1999)


@pytest.mark.parametrize("family", tiny_models.FAMILIES)
def test_continuations_from_the_smallest_nucleus_are_greedy(family, monkeypatch):
    monkeypatch.setattr(regenerating, "_TOP_P", 1e-9)
    backbone, model, openings = tiny_models.backbone(family), tiny_models.model(family), ["w5 w6 w7", "w9", "w1 w2"]
    source, expected = backbone.tokenizer("w1 w2 w3", return_tensors="pt").input_ids, []
    for opening in openings:
        prefix = torch.tensor([[backbone.special.start, *backbone.targets([opening], 9)[0][:-1]]])
        ids = model.generate(source, decoder_input_ids=prefix, max_length=10, forced_eos_token_id=None)
        expected.append(backbone.text(ids[0]))
    assert regenerating.continuations(backbone, "w1 w2 w3", openings, 9, seed=0) == expected


def test_a_paraphrase_may_add_no_name_and_no_quotation(context):
    reference, *others = context.parse(
        [
            'John Smith of Scotland said "no deal" to two banks.',
            'Scottish leader John Smith told 2 banks "No deal."',
            'John Smith of Sweden said "no deal" to two banks.',
            'Peter Smith of Scotland said "no deal" to two banks.',
            'John Smith of Scotland said "no agreement" to two banks.',
        ]
    )
    assert [positives.is_faithful(other, reference) for other in others] == [True, False, False, False]


def save_translator(folder, seed):
    """A random model of the published translators' architecture, with their kind of tokenizer."""
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *(f"{letter}</w>" for letter in "abcdefgh")]
    folder.mkdir()
    for side in ("src", "tgt"):
        (folder / f"vocab-{side}.json").write_text(json.dumps({token: i for i, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("")
    (folder / "tokenizer_config.json").write_text(json.dumps({"langs": ["en", "de"]}))
    config = tf.FSMTConfig(
        src_vocab_size=len(tokens), tgt_vocab_size=len(tokens), d_model=16, encoder_layers=1, decoder_layers=1,
        encoder_attention_heads=2, decoder_attention_heads=2, encoder_ffn_dim=16, decoder_ffn_dim=16, init_std=0.7,
    )  # fmt: skip
    torch.manual_seed(seed)
    model, tokenizer = tf.FSMTForConditionalGeneration(config).eval(), tf.FSMTTokenizer.from_pretrained(folder)
    model.generation_config.suppress_tokens = [0, 1, 3]
    model.generation_config.update(min_length=4, exponential_decay_length_penalty=[2, 3.0])  # so that it ends
    model.save_pretrained(folder)

    def translate(text):
        ids = model.generate(**tokenizer(text, return_tensors="pt"), num_beams=3, max_length=10)
        assert ids.shape[1] < 10
        return tokenizer.decode(ids[0], skip_special_tokens=True)

    return translate


def test_a_paraphrase_is_translated_there_and_back(context, tmp_path, monkeypatch):
    monkeypatch.setattr(positives, "_MAX_TOKENS", 10)
    monkeypatch.setattr(positives, "is_faithful", lambda *_: True)  # spaCy takes random letters for names
    there, back = (save_translator(tmp_path / name, seed) for seed, name in enumerate(("there", "back")))
    settings = CliffTuning(paraphraser=str(tmp_path / "there"), back_translator=str(tmp_path / "back"))
    references = ["a b c d e", "h g"]
    expected = [back(there(text)) for text in references]
    assert positives.paraphrases(context, settings, references) == [[text] for text in expected]
    monkeypatch.setattr(positives, "_MAX_TOKENS", 4)
    assert positives.rewrite(context, settings.paraphraser, references) == [[], []]  # all are cut


def test_a_prompted_paraphraser_gives_its_best_beam_that_differs(context, checkpoint, monkeypatch):
    settings = CliffTuning(paraphraser=checkpoint("bart"), paraphrase_prompt="Police said ", back_translator=None)
    monkeypatch.setattr(positives, "is_faithful", lambda *_: True)
    (result,) = decode(context.backbone(checkpoint("bart")), ["Police said that he"], Search(3, max_new_tokens=128))
    ended = [text for text, beam in zip(result.texts, result.hypotheses, strict=True) if text and not beam.cut]
    assert positives.paraphrases(context, settings, ["that he"]) == [[ended[0]]]
    monkeypatch.setattr(positives, "rewrite", lambda *_: [["he said", "", "He said so.", "He spoke."]])
    assert positives.paraphrases(context, settings, ["He said."]) == [["He said so."]]


def test_a_finished_ranker_chooses_by_its_faithful_logit(flags, summaries, checkpoint, context, monkeypatch, tmp_path):
    ranker = Ranker.untrained(checkpoint("calm"), context, 0, seed=1)
    ranker.save(tmp_path / "ranker")
    drafts = ["Sarah Wilson visited London on Friday .", "Mary Jones visited Berlin .", "John Smith visited Paris ."]
    monkeypatch.setattr(
        Ccgs, "backbone_summaries", lambda _, examples: [Summary(drafts[int(e.id) - 6]) for e in examples]
    )
    items = summaries("ccgs", flags(settings={"ranker": str(tmp_path / "ranker")}))["ccgs"]
    assert not (tmp_path / "store" / "parts").exists()
    assert (items[1]["summary"], items[1]["details"]) == (drafts[1], {})
    options = [f"{name} visited Paris ." for name in ("John Smith", "David Brown", "Sarah Wilson")]
    options += [f"John Smith visited {place} ." for place in ("Madrid", "London")]
    inputs = [ranker.tokenizer(text, items[2]["document"], return_tensors="pt") for text in options]
    logits = torch.stack([ranker.model.eval()(**pair).logits[0, 1] for pair in inputs])
    assert items[2]["details"]["candidates"] == 4
    assert items[2]["summary"] == options[logits.argmax()]
    assert len(ranker.scores([("said</s> that", "he</s>"), ("said", "he")])) == 2


def test_a_classifier_with_other_classes_is_no_ranker(flags, checkpoint, tmp_path):
    folder = Path(shutil.copytree(checkpoint("calm"), tmp_path / "nli"))
    config = json.loads((folder / "config.json").read_text()) | {"id2label": {"0": "entailment", "1": "contradiction"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(CofactError, match="no CCGS ranker"):
        cofactbench.dry_run("ccgs", **flags(settings={"ranker": str(folder)}))
