"""Answering a question with a span of a text, or finding that the text has no answer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

from cofactbench import Context, digest
from cofactbench_metrics.stages.tensors import forward, has_segments

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

QA_MODEL = "deepset/roberta-base-squad2"

Rule: TypeAlias = Literal["probabilities", "logits"]
"""How spans are ranked: as by transformers' former pipeline, which FactSumm calls, or as by the SQuAD script."""

_CLASS = "AutoModelForQuestionAnswering"
_WINDOW = 384
_OVERLAP = 128
_MAX_QUESTION = 64
_MAX_SPAN = {"probabilities": 15, "logits": 30}
_WINDOWS_AT_ONCE = 4096


class _Window(NamedTuple):
    pair: int
    row: dict[str, list[int]]
    first: int
    """Where the text's tokens begin in the row."""
    offset: int
    """How many of the text's tokens come before this window."""
    size: int


def answer(context: Context, model: str, pairs: Sequence[tuple[str, str]], rule: Rule) -> list[str]:
    """The answer to each (question, text), or "" for none. One pass of the model serves both rules."""
    keys = {text: digest(text) for text in {text for _, text in pairs}}
    texts = {key: text for text, key in keys.items()}

    def compute(new: list[tuple[str, str]]) -> list[dict[str, str]]:
        return _Reader(context, model).read([(question, texts[key]) for question, key in new])

    inputs = [(question, keys[text]) for question, text in pairs]
    return [found[rule] for found in context.cached(("answer", 1), inputs, compute, [model])]


class _Reader:
    def __init__(self, context: Context, model: str) -> None:
        self.context = context
        self.tokenizer = context.tokenizer(model)
        self.logits = forward(context, _CLASS, model)
        # Where this tokenizer puts its special tokens, read off a pair of one token each.
        example = self.tokenizer("a", "a", return_token_type_ids=True)
        self.slots = [example.sequence_ids().index(side) for side in (0, 1)]
        keys = ("input_ids", "token_type_ids")[: 1 + has_segments(context.model(_CLASS, model))]
        self.example = {key: example[key] for key in keys}

    def read(self, pairs: list[tuple[str, str]]) -> list[dict[str, str]]:
        """Each text is tokenized once, and only so many windows are in memory at a time."""
        distinct = list(dict.fromkeys(text for _, text in pairs))
        encoded = dict(zip(distinct, self.tokenizer(distinct, add_special_tokens=False).encodings, strict=True))
        ids = {text: encoding.ids for text, encoding in encoded.items()}
        questions = self.tokenizer([question for question, _ in pairs], add_special_tokens=False)["input_ids"]
        spans: list[list[dict[str, Any]]] = [[] for _ in pairs]
        pending: list[_Window] = []
        for number, (_, text) in enumerate(pairs):
            pending += self._windows(number, questions[number][:_MAX_QUESTION], ids[text])
            if len(pending) >= _WINDOWS_AT_ONCE or number == len(pairs) - 1:
                sizes = [len(window.row["input_ids"]) for window in pending]
                for window, best in zip(pending, self.context.batched(pending, sizes, self._run), strict=True):
                    spans[window.pair].append(best)
                pending = []
        return [
            {rule: _best_answer([window[rule] for window in found], text, encoded[text]) for rule in _MAX_SPAN}
            for found, (_, text) in zip(spans, pairs, strict=True)
        ]

    def _windows(self, pair: int, question: list[int], text: list[int]) -> list[_Window]:
        room = _WINDOW - len(question) - (len(self.example["input_ids"]) - 2)
        left, right = self.slots
        windows = []
        for offset in range(0, max(len(text) - _OVERLAP, min(len(text), 1)), room - _OVERLAP):
            piece = text[offset : offset + room]
            row = {}
            for key, frame in self.example.items():
                one, two = question, piece
                if key == "token_type_ids":
                    one, two = [frame[left]] * len(question), [frame[right]] * len(piece)
                row[key] = [*frame[:left], *one, *frame[left + 1 : right], *two, *frame[right + 1 :]]
            windows.append(_Window(pair, row, right - 1 + len(question), offset, len(piece)))
        return windows

    def _run(self, windows: list[_Window]) -> list[dict[str, Any]]:
        import numpy as np

        logits = self.logits([window.row for window in windows]).mT.cpu().numpy()
        found = []
        for window, both in zip(windows, logits, strict=True):
            kept = both[:, [0, *range(window.first, window.first + window.size)]]  # [2, 1 + size]: no answer, the text
            log_probabilities = kept - np.logaddexp.reduce(kept, axis=1, keepdims=True)
            scores = {"probabilities": log_probabilities, "logits": kept}
            found.append({rule: _best_span(scores[rule], most, window.offset) for rule, most in _MAX_SPAN.items()})
        return found


def _best_span(scores: NDArray[np.float32], most: int, offset: int) -> tuple[float, float, int, int]:
    """The score of no answer, and the best span's score, first token and last token."""
    import numpy as np

    starts, ends = scores[:, 1:]
    ahead = np.lib.stride_tricks.sliding_window_view(np.pad(ends, (0, most - 1), constant_values=-np.inf), most)
    sums = starts[:, None] + ahead  # [first token, length - 1]
    first, more = divmod(int(sums.argmax()), most)
    return float(scores[:, 0].sum()), float(sums[first, more]), offset + first, offset + first + more


def _best_answer(windows: list[tuple[float, float, int, int]], text: str, encoding: Any) -> str:
    """The best span of any window, widened to whole words, if it beats the lowest score of no answer."""
    if not windows:
        return ""
    _, score, first, last = max(windows, key=lambda window: window[1])
    if score <= min(window[0] for window in windows):
        return ""
    start, end = (encoding.word_to_chars(encoding.token_to_word(token)) for token in (first, last))
    return text[start[0] : end[1]].strip()
