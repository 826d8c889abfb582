"""Which of TACRED's relations a sentence states between two of its entities."""

from collections.abc import Sequence
from typing import Any

from cofactbench import Context
from cofactbench_metrics.stages.entail import entail
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.parse import Mention
from cofactbench_metrics.stages.tensors import finite, lengths, read_config

NO_RELATION = "no_relation"

_MIN_ENTAILMENT = 0.05
"""Low, because news implies these relations more often than it states them: at 0.5 few summaries have any."""
_PLACES = ("GPE", "LOC", "FAC")
# The head's type, the relation, the tail's types, and the relation in words. spaCy does not tell a city from a
# country, so one name stands for the three that TACRED has for each kind of place.
_STATEMENTS = (
    ("PERSON", "per:age", ("DATE", "CARDINAL"), "The age of {head} is {tail}."),
    ("PERSON", "per:date_of_birth", ("DATE",), "{head} was born in {tail}."),
    ("PERSON", "per:date_of_death", ("DATE",), "{head} died on {tail}."),
    ("PERSON", "per:origin", ("NORP",), "{head} is {tail}."),
    ("PERSON", "per:city_of_birth", ("GPE",), "{head} was born in {tail}."),
    ("PERSON", "per:city_of_death", _PLACES, "{head} died in {tail}."),
    ("PERSON", "per:cities_of_residence", _PLACES, "{head} lives in {tail}."),
    ("PERSON", "per:employee_of", ("ORG", "GPE"), "{head} works for {tail}."),
    ("PERSON", "per:schools_attended", ("ORG",), "{head} studied at {tail}."),
    ("PERSON", "per:spouse", ("PERSON",), "{head} is married to {tail}."),
    ("PERSON", "per:children", ("PERSON",), "{head} is a parent of {tail}."),
    ("PERSON", "per:parents", ("PERSON",), "{head} is a child of {tail}."),
    ("PERSON", "per:siblings", ("PERSON",), "{head} and {tail} are siblings."),
    ("ORG", "org:top_members/employees", ("PERSON",), "{tail} is a leader of {head}."),
    ("ORG", "org:founded_by", ("PERSON",), "{head} was founded by {tail}."),
    ("ORG", "org:founded", ("DATE",), "{head} was founded in {tail}."),
    ("ORG", "org:dissolved", ("DATE",), "{head} was closed in {tail}."),
    ("ORG", "org:city_of_headquarters", _PLACES, "{head} is based in {tail}."),
    ("ORG", "org:number_of_employees/members", ("CARDINAL",), "{head} has {tail} employees."),
    ("ORG", "org:parents", ("ORG",), "{head} is part of {tail}."),
    ("ORG", "org:subsidiaries", ("ORG",), "{head} owns {tail}."),
    ("ORG", "org:alternate_names", ("ORG",), "{head} is also called {tail}."),
)


def classifies_pairs(model: str) -> bool:
    """Whether the checkpoint is LUKE, which names the relation itself. Any other must be an entailment model."""
    return read_config(model).get("model_type") == "luke"


def types_allow(head: Mention, relation: str, tail: Mention) -> bool:
    """Whether an entailment model would be asked about this relation between the two."""
    return any((head.kind, relation) == (kind, name) and tail.kind in tails for kind, name, tails, _ in _STATEMENTS)


def relate(context: Context, model: str, pairs: Sequence[tuple[Mention, Mention]]) -> list[str]:
    """The relation of each (head, tail) in their common sentence, or `NO_RELATION`."""
    return (_by_classifier if classifies_pairs(model) else _by_entailment)(context, model, pairs)


def _by_classifier(context: Context, model: str, pairs: Sequence[tuple[Mention, Mention]]) -> list[str]:
    def compute(new: list[tuple[str, list[tuple[int, int]]]]) -> list[str]:
        tokenizer, network = context.tokenizer(model), context.model("LukeForEntityPairClassification", model)

        def run(rows: list[Any]) -> list[str]:
            batch = tokenizer.pad(rows, return_tensors="pt").to(context.device)
            labels = finite(network(**batch).logits, model).argmax(-1)
            return [network.config.id2label[label] for label in labels.tolist()]

        rows = [dict(tokenizer(sentence, entity_spans=spans)) for sentence, spans in new]
        fitting = [row for row in rows if len(row["input_ids"]) <= 512]
        relations = iter(context.batched(fitting, lengths(fitting), run))
        return [next(relations) if len(row["input_ids"]) <= 512 else NO_RELATION for row in rows]

    inputs = [(head.sentence, [(head.start, head.end), (tail.start, tail.end)]) for head, tail in pairs]
    return context.cached(("relate", 1), inputs, compute, [model])


def _by_entailment(context: Context, model: str, pairs: Sequence[tuple[Mention, Mention]]) -> list[str]:
    """Sainz et al. 2021: of the relations that the types allow, the one whose statement the sentence best entails."""
    candidates = [
        {
            relation: (head.sentence, statement.format(head=head.text, tail=tail.text))
            for head_kind, relation, tail_kinds, statement in _STATEMENTS
            if head.kind == head_kind and tail.kind in tail_kinds
        }
        for head, tail in pairs
    ]
    verdicts = grouped(lambda flat: entail(context, model, flat), [list(found.values()) for found in candidates])
    return [
        max([(_MIN_ENTAILMENT, NO_RELATION), *zip((verdict.entailment for verdict in group), names, strict=True)])[1]
        for names, group in zip(candidates, verdicts, strict=True)
    ]
