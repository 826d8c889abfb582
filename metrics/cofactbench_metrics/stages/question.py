"""Writing a question whose answer is a given span."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from cofactbench import CofactError, Context
from cofactbench_metrics.stages.parse import Mention
from cofactbench_metrics.stages.seq2seq import write

PAPER_QG = "mrm8488/t5-base-finetuned-question-generation-ap"

Format: TypeAlias = Literal["auto", "answer-context", "flan", "highlight", "mixqg"]

_TEMPLATES = {
    "answer-context": "answer: {answer}  context: {sentence} </s>",
    "flan": '{sentence} Generate a question whose answer is "{answer}".',
    "highlight": "generate question: {before}<hl> {answer} <hl>{after}",
    "mixqg": "{answer} \\n {sentence}",
}
_KNOWN_FORMATS = {
    PAPER_QG: "answer-context",
    **{f"google/flan-t5-{size}": "flan" for size in ("small", "base", "large", "xl", "xxl")},
    **{f"valhalla/t5-{size}-qg-hl": "highlight" for size in ("small", "base")},
    **{f"Salesforce/mixqg-{size}": "mixqg" for size in ("base", "large", "3b")},
}
_QUESTION_WORDS = {
    "PERSON": "who",
    "DATE": "what date",
    "TIME": "what time",
    "MONEY": "how much",
    **dict.fromkeys(("GPE", "LOC", "FAC"), "what place"),
}
_MAX_NEW_TOKENS = 63
"""FactSumm's limit of 64 counts the decoder's start token."""


def template(model: str, input_format: Format) -> str:
    """The model's input, with fields to fill."""
    if input_format != "auto":
        return _TEMPLATES[input_format]
    if model not in _KNOWN_FORMATS:
        raise CofactError(
            f"The input format of the question generator {model} is not known. "
            f"Set the metric's qg_format to one of: {', '.join(_TEMPLATES)}."
        )
    return _TEMPLATES[_KNOWN_FORMATS[model]]


def ask(context: Context, model: str | None, input_format: Format, answers: Sequence[Mention]) -> list[str]:
    """One question for each span, from its sentence alone. With no model they are cloze questions."""
    if not model:
        return list(map(cloze, answers))
    form = template(model, input_format)
    prompts = [
        form.format(answer=a.text, sentence=a.sentence, before=a.sentence[: a.start], after=a.sentence[a.end :])
        for a in answers
    ]
    return [text.removeprefix("question:").strip() for text in write(context, model, prompts, _MAX_NEW_TOKENS)]


def cloze(answer: Mention) -> str:
    """The sentence with a question word in the span's place: "Ines left what place on Monday?"."""
    person = answer.text.lower() in ("he", "she", "they", "who", "him")
    question = answer.replaced("who" if person else _QUESTION_WORDS.get(answer.kind, "what")).rstrip(".!? ")
    return f"{question[0].upper()}{question[1:]}?"
